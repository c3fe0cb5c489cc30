// The legend of the color column, which also filters the samples.

import { CategoricalColumn, countCodes } from "./columns.js";
import {
  createElement,
  createLinkButton,
  createSwatch,
  formatCount,
  formatNumber,
  getCssColor,
  getElement,
} from "./dom.js";

const MAX_LEGEND_ENTRIES = 200;
const HISTOGRAM_BIN_COUNT = 32;
const SLIDER_STEP_COUNT = 100;

/** A legend has `elements`, and `showFilter`, which updates them from the column's filter. */
function createClassLegend(state, column) {
  const { isClassHidden, palette } = column;
  const counts = countCodes(column);
  const codes = [...counts.keys()].filter((code) => counts[code]);
  const omittedCount = codes.length - MAX_LEGEND_ENTRIES;
  if (omittedCount > 0) codes.sort((a, b) => counts[b] - counts[a]).splice(MAX_LEGEND_ENTRIES);

  const toggleClass = (code) => {
    isClassHidden[code] ^= 1;
    state.updateFilters();
  };
  const isolateClass = (code) => {
    const isIsolated = isClassHidden.every(
      (isHidden, other) => Boolean(isHidden) === (other !== code),
    );
    isClassHidden.fill(isIsolated ? 0 : 1)[code] = 0;
    state.updateFilters();
  };
  const toggles = codes.map((code) =>
    createElement(
      "button",
      {
        type: "button",
        className: "toggle",
        title: column.getClassName(code),
        onclick: () => toggleClass(code),
      },
      createSwatch(getCssColor(palette, code)),
      createElement("span", { className: "truncated" }, column.getClassName(code)),
      createElement("span", { className: "muted" }, formatCount(counts[code])),
    ),
  );
  const elements = codes.map((code, row) =>
    createElement(
      "div",
      { className: "legend-entry" },
      toggles[row],
      createLinkButton("only", () => isolateClass(code)),
    ),
  );
  if (omittedCount > 0) {
    const note = `${formatCount(omittedCount)} smaller classes are not listed. Search finds them.`;
    elements.push(createElement("p", { className: "muted" }, note));
  }
  const showFilter = () => {
    for (const [row, code] of codes.entries()) toggles[row].ariaPressed = !isClassHidden[code];
  };
  return { elements, showFilter };
}

/** Heights are square roots of counts, so that a peak at 0 leaves the other bins visible. */
function createHistogram({ palette, missingCode }, counts) {
  const binWidth = missingCode / HISTOGRAM_BIN_COUNT;
  const binCounts = new Array(HISTOGRAM_BIN_COUNT).fill(0);
  for (let code = 0; code < missingCode; code++)
    binCounts[Math.floor(code / binWidth)] += counts[code];
  const bars = binCounts.map((count, bin) => {
    const color = getCssColor(palette, Math.floor((bin + 0.5) * binWidth));
    const height = count && `max(1px, ${100 * Math.sqrt(count / Math.max(...binCounts))}%)`;
    return createElement("div", { style: `height: ${height}; background: ${color}` });
  });
  return createElement("div", { className: "histogram" }, ...bars);
}

function createRangeLegend(state, column) {
  const { domain, palette, missingCode, values } = column;
  const [low, high] = domain;
  const counts = countCodes(column);
  const isSaturated = [values.some((value) => value < low), values.some((value) => value > high)];
  // A slider at its end of the domain sets no limit.
  const applySliders = () => {
    const steps = sliders.map((slider) => slider.valueAsNumber).sort((a, b) => a - b);
    const limits = values.constructor.from(
      steps,
      (step) => low + ((high - low) * step) / SLIDER_STEP_COUNT,
    );
    column.range = [
      steps[0] > 0 ? limits[0] : -Infinity,
      steps[1] < SLIDER_STEP_COUNT ? limits[1] : Infinity,
    ];
    state.updateFilters();
  };
  const sliders = ["Minimum", "Maximum"].map((ariaLabel) =>
    createElement("input", {
      type: "range",
      max: SLIDER_STEP_COUNT,
      ariaLabel,
      oninput: applySliders,
    }),
  );
  const limitLabels = sliders.map(() => createElement("span"));
  const stops = Array.from({ length: missingCode }, (_, code) => getCssColor(palette, code));
  const elements = [
    createHistogram(column, counts),
    createElement(
      "div",
      { className: "range", style: `background: linear-gradient(to right, ${stops})` },
      ...sliders,
    ),
    createElement("div", { className: "range-limits" }, ...limitLabels),
  ];
  if (counts[missingCode]) {
    const swatch = createSwatch(getCssColor(palette, missingCode));
    elements.push(
      createElement(
        "p",
        { className: "muted" },
        swatch,
        `${formatCount(counts[missingCode])} missing`,
      ),
    );
  }
  if (column === state.embedding.recallColumn) {
    const note = `The fraction of a sample's ${state.getNeighbors(0).length} nearest neighbors in the input that are also its nearest in this embedding.`;
    elements.push(createElement("p", { className: "muted" }, note));
  }
  const showFilter = () => {
    column.range.forEach((limit, side) => {
      const isLimited = Number.isFinite(limit);
      const prefix = !isLimited && isSaturated[side] ? ["≤ ", "≥ "][side] : "";
      sliders[side].value = SLIDER_STEP_COUNT * (isLimited ? (limit - low) / (high - low) : side);
      limitLabels[side].textContent = prefix + formatNumber(isLimited ? limit : domain[side]);
    });
  };
  return { elements, showFilter };
}

export function setUpLegend(state) {
  const menu = getElement("color");
  const clearButton = getElement("clear-filters");
  const listChoices = () => [...state.columns.filter((column) => column.palette), null];
  let legend = null;
  menu.append(...listChoices().map((column) => new Option(column?.name ?? "none")));
  menu.parentElement.hidden = menu.length === 1;
  menu.onchange = () => state.setColorColumn(listChoices()[menu.selectedIndex]);
  clearButton.onclick = () => state.clearFilters();
  state.subscribe(["color"], () => {
    const column = state.colorColumn;
    const createLegend =
      column instanceof CategoricalColumn ? createClassLegend : createRangeLegend;
    legend = column && createLegend(state, column);
    menu.selectedIndex = listChoices().indexOf(column);
    getElement("legend").replaceChildren(...(legend?.elements ?? []));
  });
  state.subscribe(["color", "filter"], () => {
    const hiddenCount = state.data.sampleCount - state.visibleCount;
    legend?.showFilter();
    clearButton.hidden = hiddenCount === 0;
    clearButton.textContent = `Show ${formatCount(hiddenCount)} hidden`;
  });
}
