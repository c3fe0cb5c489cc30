// Writes names on the plot. Candidates are placed greedily by priority, and never overlap.

import { CategoricalColumn } from "./columns.js";
import { clamp, createElement, getElement, truncateText } from "./dom.js";

// These match `#labels span` in page.css.
const LABEL_FONT = "600 12px system-ui, sans-serif";
const LINE_HEIGHT = 16;
const LABEL_PADDING = 4;
// The directions from a sample to its label, and the gap between them in pixels.
const CENTER = [0, 0];
const ABOVE = [0, -1];
const BELOW = [0, 1];
const RIGHT = [1, 0];
const LEFT = [-1, 0];
const LABEL_GAP = 5;
const MAX_LABEL_LENGTH = 32;
const MAX_NODE_CANDIDATES = 400;
const PIXELS_PER_LABEL = 7000;
const MIN_LABEL_LIMIT = 24;
// The plot size in pixels that the coarsest level of term names fills.
const COARSEST_LEVEL_PIXELS = 700;

function selectLevel(levels, { width, height, scene }) {
  const level = scene.zoomLevel + Math.log2(Math.sqrt(width * height) / COARSEST_LEVEL_PIXELS);
  return levels[clamp(Math.round(level), 0, levels.length - 1)] ?? [];
}

/** The disk magnifies its center, so fine names are preferred there, and coarse ones elsewhere. */
function rankByDistance(levels, distances) {
  return levels
    .flatMap((names, level) => names.map((name) => ({ name, cost: distances[name[1]] + level })))
    .sort((a, b) => a.cost - b.cost)
    .map(({ name }) => name);
}

/**
 * A source of names has a `title`, the `sides` to try, and `getCandidates`, which returns
 * [text, sample index] pairs by descending priority.
 */
function createTermSource(state, plot) {
  return {
    title: `terms of ${state.data.textName}`,
    sides: [CENTER],
    getCandidates() {
      const levels = state.embedding.termNames;
      const names = plot.scene.isDisk
        ? rankByDistance(levels, plot.scene.distances)
        : selectLevel(levels, plot);
      // The first term is on a line of its own.
      return names.map(([text, index]) => [text.replace(", ", "\n"), index]);
    },
  };
}

function createClassSource(state, column) {
  return {
    title: column.name,
    // A centered name would cover a small class.
    sides: [ABOVE, BELOW],
    column,
    getCandidates: () => state.embedding.classNames[column.name],
  };
}

/** Prefers the nodes that have many edges, and in the disk those that are near the center. */
function createNodeSource(state, plot) {
  const degrees = new Float32Array(state.data.sampleCount);
  for (const index of state.data.edges) degrees[index]++;
  const importances = degrees.map((degree) => 1.5 * Math.log1p(degree));
  return {
    title: "nodes",
    sides: [ABOVE, BELOW, RIGHT, LEFT],
    getCandidates() {
      const { distances } = plot.scene;
      const costs = importances.map((importance, index) => {
        if (!state.isResult(index)) return Infinity;
        if (index === state.focusIndex) return -Infinity;
        if (distances) return distances[index] - importance;
        return plot.containsPixel(plot.getPixel(index)) ? -importance : Infinity;
      });
      const maxCost = costs.toSorted()[Math.min(MAX_NODE_CANDIDATES, costs.length - 1)];
      const indices = [];
      costs.forEach((cost, index) => {
        if (cost <= maxCost && cost < Infinity) indices.push(index);
      });
      indices.sort((a, b) => costs[a] - costs[b]);
      return indices
        .slice(0, MAX_NODE_CANDIDATES)
        .map((index) => [state.idColumn.getText(index), index]);
    },
  };
}

function listNameSources(state, plot) {
  const { edges, embeddings } = state.data;
  const namedColumns = state.metadataColumns.filter(
    (column) =>
      column instanceof CategoricalColumn &&
      embeddings.some(({ classNames }) => classNames[column.name].length),
  );
  return [
    ...(edges ? [createNodeSource(state, plot)] : []),
    ...(embeddings.some(({ termNames }) => termNames.flat().length)
      ? [createTermSource(state, plot)]
      : []),
    ...namedColumns.map((column) => createClassSource(state, column)),
    { title: "none", getCandidates: () => [] },
  ];
}

function areOverlapping(a, b) {
  return (
    a.left < b.left + b.width + LABEL_PADDING &&
    b.left < a.left + a.width + LABEL_PADDING &&
    a.top < b.top + b.height + LABEL_PADDING &&
    b.top < a.top + a.height + LABEL_PADDING
  );
}

function placeLabels(source, state, plot, context) {
  const { width: plotWidth, height: plotHeight } = plot;
  const obstacles = [
    ...getElement("toolbar").children,
    getElement("caption"),
    getElement("clear-filters"),
  ];
  const origin = plot.element.getBoundingClientRect();
  const boxes = obstacles.map((element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return { left: left - origin.left, top: top - origin.top, width, height };
  });
  for (const [name, index] of source.getCandidates()) {
    if (boxes.length > Math.max((plotWidth * plotHeight) / PIXELS_PER_LABEL, MIN_LABEL_LIMIT))
      break;
    const [x, y] = plot.getPixel(index);
    if (!state.visibleMask[index] || !plot.containsPixel([x, y])) continue;
    const lines = name
      .split(/[\n\r]/, 2)
      .map((line) => truncateText(line.replace(/\s/g, " "), MAX_LABEL_LENGTH));
    const width = Math.max(...lines.map((line) => context.measureText(line).width)) + LABEL_PADDING;
    const height = lines.length * LINE_HEIGHT;
    const box = source.sides
      .map(([dx, dy]) => ({
        left: clamp(x + dx * (width / 2 + LABEL_GAP) - width / 2, 0, plotWidth - width),
        top: clamp(y + dy * (height / 2 + LABEL_GAP) - height / 2, 0, plotHeight - height),
        width,
        height,
      }))
      .find((candidate) => !boxes.some((other) => areOverlapping(candidate, other)));
    if (box) boxes.push({ ...box, text: lines.join("\n") });
  }
  return boxes.slice(obstacles.length);
}

export function setUpLabels(state, plot) {
  const sources = listNameSources(state, plot);
  const menu = getElement("names");
  const context = Object.assign(createElement("canvas").getContext("2d"), { font: LABEL_FONT });
  const drawLabels = () => {
    const labels = placeLabels(sources[menu.selectedIndex], state, plot, context).map(
      ({ text, left, top, width }) =>
        createElement("span", { style: `left: ${left}px; top: ${top}px; width: ${width}px` }, text),
    );
    getElement("labels").replaceChildren(...labels);
  };
  menu.append(...sources.map(({ title }) => new Option(title)));
  menu.parentElement.hidden = sources.length === 1;
  menu.onchange = drawLabels;
  plot.drawListeners.push(drawLabels);
  // Class names follow the color, and remain when the color is continuous.
  state.subscribe(["color"], () => {
    const index = sources.findIndex(({ column }) => column && column === state.colorColumn);
    if (index >= 0 && sources[menu.selectedIndex].column) menu.selectedIndex = index;
  });
}
