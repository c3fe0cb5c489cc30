// A table of samples, which loads more rows as it is scrolled.

import { createElement, createSwatch, truncateText } from "./dom.js";

const ROWS_PER_PAGE = 50;
const MAX_TABLE_COLUMNS = 30;
const MAX_CELL_LENGTH = 200;
const MAX_UNWRAPPED_LENGTH = 32;
const EXCERPT_CONTEXT_LENGTH = 40;

/** Returns the nodes of an excerpt of `text` that includes the first match, with matches marked. */
function markTerms(text, terms) {
  if (!terms.length) return [truncateText(text, MAX_CELL_LENGTH)];
  const alternatives = terms.map((term) => term.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = new RegExp(`(${alternatives.join("|")})`, "i");
  const start = text.length > MAX_CELL_LENGTH ? text.search(pattern) - EXCERPT_CONTEXT_LENGTH : 0;
  const excerpt = truncateText(start > 0 ? `…${text.slice(start)}` : text, MAX_CELL_LENGTH);
  return excerpt
    .split(pattern)
    .map((part, offset) => (offset % 2 ? createElement("mark", {}, part) : part));
}

/** `actions` has `hoverSample` and `openSample`, which take a sample index. */
export function createSampleTable(state, indices, actions) {
  const { textColumn, colorColumn, prioritizedColumns } = state;
  // The text comes first, since the panel has room for little else.
  const columns = [...new Set([textColumn ?? state.idColumn, ...prioritizedColumns])].slice(
    0,
    MAX_TABLE_COLUMNS,
  );
  const createCell = (column, index) => {
    const text = column.getShortText(index);
    const swatches =
      column === columns[0] && colorColumn ? [createSwatch(colorColumn.getColor(index))] : [];
    const className = text.length > MAX_UNWRAPPED_LENGTH ? "wrapped" : "";
    return createElement(
      "td",
      { className },
      ...swatches,
      ...markTerms(text, column.kind === "continuous" ? [] : state.searchTerms),
    );
  };
  const createRow = (index) =>
    createElement(
      "tr",
      {
        tabIndex: 0,
        onclick: () => actions.openSample(index),
        onkeydown: ({ key }) => {
          if (key === "Enter") actions.openSample(index);
        },
        onpointerenter: () => actions.hoverSample(index),
        onpointerleave: () => actions.hoverSample(-1),
      },
      ...columns.map((column) => createCell(column, index)),
    );
  const header = createElement(
    "tr",
    {},
    ...columns.map(({ name }) => createElement("th", {}, name)),
  );
  const body = createElement("tbody");
  const table = createElement("table", {}, createElement("thead", {}, header), body);
  const container = createElement("div", { className: "table-container" }, table);
  const appendPage = () =>
    body.append(
      ...indices.slice(body.rows.length, body.rows.length + ROWS_PER_PAGE).map(createRow),
    );
  container.onscroll = () => {
    if (container.scrollTop + 2 * container.clientHeight > container.scrollHeight) appendPage();
  };
  appendPage();
  return container;
}
