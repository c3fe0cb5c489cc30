// The panel of the selected or matching samples: their count, composition and table.

import { CategoricalColumn, countCodes } from "./columns.js";
import { downloadCsv } from "./csv.js";
import {
  createElement,
  createLinkButton,
  formatCount,
  formatNumber,
  getCssColor,
  getElement,
  scrollToInspector,
} from "./dom.js";
import { createSampleTable } from "./table.js";

const MAX_COMPOSITION_ROWS = 6;

function createClassComposition(column, indices) {
  const counts = countCodes(column, indices);
  const codes = [...counts.keys()]
    .filter((code) => counts[code])
    .sort((a, b) => counts[b] - counts[a]);
  const rows = codes.map((code) => ({
    name: column.getClassName(code),
    count: counts[code],
    color: getCssColor(column.palette, code),
  }));
  if (rows.length > MAX_COMPOSITION_ROWS) {
    const others = rows.splice(MAX_COMPOSITION_ROWS - 1);
    const count = others.reduce((sum, row) => sum + row.count, 0);
    rows.push({ name: `${formatCount(others.length)} others`, count, color: "var(--border)" });
  }
  const cells = rows.flatMap(({ name, count, color }) => {
    const percentage = (100 * count) / indices.length;
    return [
      createElement("span", { className: "truncated", title: name }, name),
      createElement("span", {
        className: "bar",
        style: `width: ${percentage}%; background: ${color}`,
      }),
      createElement("span", { className: "number muted" }, formatCount(count)),
      createElement(
        "span",
        { className: "number" },
        percentage < 1 ? "<1%" : `${Math.round(percentage)}%`,
      ),
    ];
  });
  return createElement("div", { className: "composition" }, ...cells);
}

function describeValues(values, indices) {
  let [count, sum, min, max] = [0, 0, Infinity, -Infinity];
  for (const index of indices) {
    const value = values[index];
    if (Number.isNaN(value)) continue;
    count++;
    sum += value;
    min = Math.min(min, value);
    max = Math.max(max, value);
  }
  return count
    ? `mean ${formatNumber(sum / count)}, from ${formatNumber(min)} to ${formatNumber(max)}`
    : "missing";
}

function createValueSummary({ values }, indices) {
  return createElement(
    "dl",
    {},
    createElement("dt", {}, "These"),
    createElement("dd", {}, describeValues(values, indices)),
    createElement("dt", {}, "All"),
    createElement("dd", {}, describeValues(values, values.keys())),
  );
}

function describeResults({ resultIndices, selectionMask, matchMask }) {
  const matches = resultIndices.length === 1 ? "match" : "matches";
  const noun = matchMask ? `${matches}${selectionMask ? " in the selection" : ""}` : "selected";
  return `${formatCount(resultIndices.length)} ${noun}`;
}

/** Lists first the samples whose id is the whole query. */
function rankResults({ resultIndices, searchTerms, idColumn }) {
  if (!searchTerms.length) return resultIndices;
  const query = searchTerms.join(" ");
  const groups = Object.groupBy(
    resultIndices,
    (index) => idColumn.getText(index).toLowerCase() === query,
  );
  return (groups.true ?? []).concat(groups.false ?? []);
}

export function setUpResultsPanel(state, actions) {
  const panel = getElement("results");
  state.subscribe(["selection", "query"], scrollToInspector);
  state.subscribe(["results", "color"], () => {
    const { resultIndices: indices, colorColumn } = state;
    panel.hidden = !indices;
    panel.replaceChildren();
    if (!indices) return;
    const downloadButton = createLinkButton("Download CSV", () =>
      downloadCsv(state.columns, indices),
    );
    downloadButton.hidden = !indices.length;
    const heading = createElement("h2", {}, describeResults(state));
    const clearButton = createLinkButton("Clear", () => state.clearResults());
    panel.append(
      createElement("div", { className: "heading" }, heading, downloadButton, clearButton),
    );
    if (!indices.length) return;
    if (colorColumn) {
      const summarize =
        colorColumn instanceof CategoricalColumn ? createClassComposition : createValueSummary;
      panel.append(createElement("h3", {}, colorColumn.name), summarize(colorColumn, indices));
    }
    panel.append(createSampleTable(state, rankResults(state), actions));
  });
}
