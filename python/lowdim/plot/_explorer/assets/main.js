// Loads the page and connects its parts.

import { createElement, formatSampleCount, getElement } from "./dom.js";
import { setUpGestures } from "./gestures.js";
import { setUpLabels } from "./labels.js";
import { setUpLegend } from "./legend.js";
import { Overlay } from "./overlay.js";
import { loadLibrary, loadPayload } from "./payload.js";
import { Plot } from "./plot.js";
import { setUpResultsPanel } from "./results-panel.js";
import { setUpSamplePanel, showTooltip } from "./sample-panel.js";
import { State } from "./state.js";

function setUpHeader(state) {
  const { title, sampleCount, embeddings } = state.data;
  const search = getElement("search");
  const buttons = embeddings.map((embedding) =>
    createElement(
      "button",
      { type: "button", onclick: () => state.setEmbedding(embedding) },
      embedding.name,
    ),
  );
  Object.assign(getElement("title"), { textContent: title, hidden: !title });
  getElement("sample-count").textContent = formatSampleCount(sampleCount);
  getElement("embeddings").append(...buttons);
  getElement("embeddings").hidden = embeddings.length === 1;
  search.oninput = () => {
    state.setFocus(-1);
    state.setQuery(search.value);
  };
  state.subscribe(["query"], () => {
    if (!state.searchTerms.length) search.value = "";
  });
  state.subscribe(["embedding"], () => {
    for (const [index, button] of buttons.entries())
      button.ariaPressed = embeddings[index] === state.embedding;
    getElement("caption").textContent = state.embedding.caption;
  });
}

function setUpHelp(state, plot) {
  const help = getElement("help");
  state.subscribe(["embedding", "results", "focus"], () => {
    const { isDisk, is3d } = plot.scene;
    const hints = [
      [
        "Click",
        `a point to see its fields${state.data.neighbors ? " and its nearest neighbors in the input" : ""}.`,
      ],
      isDisk
        ? [
            "Drag",
            "or click to move the center of the disk. Scroll to rescale the distances from it.",
          ]
        : ["Drag", `to ${is3d ? "rotate" : "pan"}, and scroll to zoom.`],
      ["Select", "with the lasso or the box to list and download samples. Hold Shift to add more."],
      ["Filter", "the samples in the legend."],
      ["Escape", "clears the selection and the search."],
    ];
    help.hidden = Boolean(state.resultIndices) || state.focusIndex >= 0;
    help.replaceChildren(
      ...hints.map(([verb, text]) =>
        createElement("p", {}, createElement("b", {}, verb), ` ${text}`),
      ),
    );
  });
}

function showError(error) {
  getElement("caption").textContent =
    `The plot cannot be drawn. It requires WebGL 2. ${error.message}`;
  console.error(error);
}

async function startExplorer() {
  const [payload] = await Promise.all([loadPayload(), loadLibrary()]);
  const state = new State(payload);
  const plot = new Plot(state, () => document.body.removeAttribute("aria-busy"), showError);
  const overlay = new Overlay(state, plot);
  const actions = {
    hoverSample: (index) => overlay.setHover(index),
    openSample(index) {
      state.setFocus(index);
      plot.revealSample(index);
    },
  };
  setUpHeader(state);
  setUpHelp(state, plot);
  setUpLegend(state);
  setUpLabels(state, plot);
  setUpSamplePanel(state, actions);
  setUpResultsPanel(state, actions);
  setUpGestures(state, plot, (index) => {
    overlay.setHover(index);
    showTooltip(state, plot, index);
  });
  getElement("point-size").oninput = ({ target }) => {
    plot.sizeFactor = 2 ** target.valueAsNumber;
    plot.requestDraw();
  };
  // For the browser's console, and for tests.
  globalThis.explorer = { state, plot };
}

startExplorer().catch(showError);
