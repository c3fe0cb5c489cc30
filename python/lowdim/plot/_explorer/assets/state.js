// The data and the reader's choices. Each change notifies the views that depend on it.

import { CategoricalColumn, ContinuousColumn, IndexColumn, TextColumn } from "./columns.js";

const COLUMN_TYPES = {
  text: TextColumn,
  categorical: CategoricalColumn,
  continuous: ContinuousColumn,
};

export class State {
  #listeners = [];
  searchTerms = [];
  /** Masks with one byte per sample. Null means no restriction. */
  matchMask = null;
  selectionMask = null;
  /** The visible samples that are selected and match the search, or null if there is neither. */
  resultIndices = null;
  /** The clicked sample, or -1. */
  focusIndex = -1;

  constructor(payload) {
    const { sampleCount, ids, colormap } = payload;
    const usedNames = new Set(payload.columns.map((column) => column.name));
    const makeUniqueName = (name) => (usedNames.has(name) ? makeUniqueName(`${name}_`) : name);
    this.data = payload;
    this.idColumn = ids
      ? new TextColumn({ name: makeUniqueName("id"), values: ids })
      : new IndexColumn({ name: makeUniqueName("index") });
    this.metadataColumns = payload.columns.map(
      (column) =>
        new COLUMN_TYPES[column.kind]({
          palette: column.kind === "text" ? null : colormap,
          ...column,
        }),
    );
    this.embedding = payload.embeddings[0];
    for (const embedding of payload.embeddings) {
      embedding.recallColumn =
        embedding.recall &&
        new ContinuousColumn({
          name: makeUniqueName("neighbor recall"),
          values: embedding.recall,
          domain: [0, 1],
          palette: colormap,
        });
    }
    this.colorColumn = this.findColumn(payload.colorName) ?? this.embedding.recallColumn;
    this.textColumn = this.findColumn(payload.textName);
    this.visibleMask = new Uint8Array(sampleCount).fill(1);
    this.visibleCount = sampleCount;
  }

  get columns() {
    return [this.idColumn, ...this.metadataColumns, this.embedding.recallColumn].filter(Boolean);
  }

  /** The columns in the order for a narrow view: the id, the text, the color and the others. */
  get prioritizedColumns() {
    return [...new Set([this.idColumn, this.textColumn, this.colorColumn, ...this.columns])].filter(
      Boolean,
    );
  }

  findColumn(name) {
    return this.metadataColumns.find((column) => column.name === name);
  }

  /** The nearest neighbors of a sample in the input. */
  getNeighbors(index) {
    const { neighbors, sampleCount } = this.data;
    if (!neighbors || index < 0) return [];
    const count = neighbors.length / sampleCount;
    return [...neighbors.subarray(index * count, (index + 1) * count)];
  }

  /** The other ends of a sample's edges. */
  getLinkedNodes(index) {
    const edges = this.data.edges ?? [];
    return [...new Set(edges.filter((_, offset) => edges[offset ^ 1] === index))];
  }

  /** Calls `listener` now, and after each change to one of `topics`. */
  subscribe(topics, listener) {
    this.#listeners.push({ topics, listener });
    listener();
  }

  #notify(...changedTopics) {
    for (const { topics, listener } of this.#listeners) {
      if (topics.some((topic) => changedTopics.includes(topic))) listener();
    }
  }

  setEmbedding(embedding) {
    const { recallColumn } = this.embedding;
    if (recallColumn && this.colorColumn === recallColumn)
      this.colorColumn = embedding.recallColumn;
    this.embedding = embedding;
    this.#notify("embedding", "color");
  }

  setColorColumn(column) {
    this.colorColumn = column;
    this.#notify("color");
  }

  setFocus(index) {
    this.focusIndex = index;
    this.#notify("focus");
  }

  /** A sample matches if each word of `query` occurs in one of its columns. */
  setQuery(query) {
    this.searchTerms = query.toLowerCase().split(/\s+/).filter(Boolean);
    this.matchMask = null;
    for (const term of this.searchTerms) {
      const mask = new Uint8Array(this.data.sampleCount);
      for (const column of this.columns) column.markMatches(term, mask);
      this.matchMask = this.matchMask?.map((isMatch, index) => isMatch & mask[index]) ?? mask;
    }
    this.#updateResults("query");
  }

  setSelection(mask) {
    this.selectionMask = mask;
    this.#updateResults("selection");
  }

  /** The filter of each column stays in effect while another is the color. */
  get #filterableColumns() {
    const recallColumns = this.data.embeddings.map((embedding) => embedding.recallColumn);
    return [...this.metadataColumns, ...recallColumns].filter((column) => column?.palette);
  }

  updateFilters() {
    this.visibleMask.fill(1);
    for (const column of this.#filterableColumns) column.applyFilter(this.visibleMask);
    this.visibleCount = this.visibleMask.reduce((sum, isVisible) => sum + isVisible, 0);
    this.#updateResults("filter");
  }

  clearFilters() {
    for (const column of this.#filterableColumns) column.clearFilter();
    this.updateFilters();
  }

  clearResults() {
    this.selectionMask = null;
    this.setQuery("");
  }

  isResult(index) {
    return (
      this.visibleMask[index] && this.matchMask?.[index] !== 0 && this.selectionMask?.[index] !== 0
    );
  }

  #updateResults(...otherTopics) {
    this.resultIndices = null;
    if (this.matchMask || this.selectionMask) {
      this.resultIndices = [];
      for (let index = 0; index < this.data.sampleCount; index++) {
        if (this.isResult(index)) this.resultIndices.push(index);
      }
    }
    this.#notify("results", ...otherTopics);
  }
}
