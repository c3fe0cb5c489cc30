// The fields of one sample: all of them in a panel, and the main ones in the tooltip.

import {
  clamp,
  createElement,
  createLinkButton,
  createSwatch,
  getElement,
  scrollToInspector,
  truncateText,
} from "./dom.js";
import { createSampleTable } from "./table.js";

const MAX_TOOLTIP_FIELDS = 5;
const MAX_TOOLTIP_LENGTH = 240;
const TOOLTIP_OFFSET = 14;
const TOOLTIP_MARGIN = 8;

function createFieldList(state, columns, index, getText) {
  const entries = columns.flatMap((column) => [
    createElement("dt", {}, column.name),
    createElement(
      "dd",
      {},
      column === state.colorColumn ? createSwatch(column.getColor(index)) : "",
      getText(column),
    ),
  ]);
  return createElement("dl", {}, ...entries);
}

/** Shows the tooltip beside sample `index` and inside the plot, or hides it for -1. */
export function showTooltip(state, plot, index) {
  const tooltip = getElement("tooltip");
  tooltip.hidden = index < 0;
  if (index < 0) return;
  const columns = state.prioritizedColumns.slice(0, MAX_TOOLTIP_FIELDS);
  const getText = (column) => truncateText(column.getShortText(index), MAX_TOOLTIP_LENGTH);
  tooltip.replaceChildren(createFieldList(state, columns, index, getText));
  const placeAlongAxis = (anchor, size, limit) => {
    const fitsAfter = anchor + TOOLTIP_OFFSET + size <= limit - TOOLTIP_MARGIN;
    const start = fitsAfter ? anchor + TOOLTIP_OFFSET : anchor - TOOLTIP_OFFSET - size;
    return `${clamp(start, TOOLTIP_MARGIN, limit - TOOLTIP_MARGIN - size)}px`;
  };
  const [x, y] = plot.getPixel(index);
  tooltip.style.left = placeAlongAxis(x, tooltip.offsetWidth, plot.width);
  tooltip.style.top = placeAlongAxis(y, tooltip.offsetHeight, plot.height);
}

export function setUpSamplePanel(state, actions) {
  const panel = getElement("sample");
  state.subscribe(["focus", "color", "query"], () => {
    const index = state.focusIndex;
    panel.hidden = index < 0;
    panel.replaceChildren();
    if (index < 0) return;
    const [idColumn, ...columns] = state.columns;
    const heading = createElement(
      "h2",
      {},
      state.data.ids ? idColumn.getText(index) : `Sample ${index}`,
    );
    const closeButton = createLinkButton("Close", () => state.setFocus(-1));
    panel.append(
      createElement("div", { className: "heading" }, heading, closeButton),
      createFieldList(state, columns, index, (column) => column.getText(index)),
    );
    const relatedSamples = {
      "Linked nodes": state.getLinkedNodes(index),
      "Nearest neighbors in the input": state.getNeighbors(index),
    };
    for (const [title, indices] of Object.entries(relatedSamples)) {
      if (indices.length)
        panel.append(createElement("h3", {}, title), createSampleTable(state, indices, actions));
    }
  });
  state.subscribe(["focus"], scrollToInspector);
}
