// Handles the toolbar, and the pointer on the plot: hovering, clicking, selecting and dragging.

import { getElement } from "./dom.js";
import { findPixelsInPolygon } from "./selection.js";

const MIN_DRAG_PIXELS = 4;
const ZOOM_LEVELS_PER_WHEEL_PIXEL = 0.003;

/** A drag has `move`, which takes a pixel, and optionally `finish`. */
function beginSelection(state, plot, start, isBox, isAdditive) {
  const outline = getElement("outline");
  let polygon = [start];
  return {
    move(pixel) {
      polygon = isBox
        ? [start, [pixel[0], start[1]], pixel, [start[0], pixel[1]]]
        : [...polygon, pixel];
      outline.setAttribute("d", `M${polygon.join("L")}Z`);
    },
    finish() {
      const previous = isAdditive ? state.selectionMask : null;
      const mask = findPixelsInPolygon(plot.pixels, polygon);
      state.setFocus(-1);
      state.setSelection(
        mask.map((isInside, index) => (isInside & state.visibleMask[index]) | previous?.[index]),
      );
    },
  };
}

function beginDiskDrag(plot, start) {
  const { width, height, scene } = plot;
  const radius = scene.getRadiusPixels(width, height);
  const convertToDisk = ([x, y]) => [(x - width / 2) / radius, (height / 2 - y) / radius];
  const dragTo = scene.beginDrag(convertToDisk(start));
  return { move: (pixel) => plot.changeScene(() => dragTo(convertToDisk(pixel))) };
}

export function setUpGestures(state, plot, showHover) {
  const { element } = plot;
  const toolButtons = [...getElement("tools").children];
  let tool;
  let press = null;

  const selectTool = (name) => {
    tool = name;
    for (const button of toolButtons) button.ariaPressed = button.value === name;
    element.style.cursor = name === "move" ? "default" : "crosshair";
    plot.isMovable = name === "move";
    plot.requestDraw();
  };
  const getPointerPixel = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const beginDrag = (start, event) => {
    if (tool !== "move") return beginSelection(state, plot, start, tool === "box", event.shiftKey);
    // Otherwise deck.gl's controller moves the camera.
    return plot.scene.isDisk ? beginDiskDrag(plot, start) : { move() {} };
  };
  const cancelPress = () => {
    press = null;
    getElement("outline").removeAttribute("d");
  };

  selectTool("move");
  for (const button of toolButtons) button.onclick = () => selectTool(button.value);
  getElement("zoom-in").onclick = () => plot.changeScene((scene) => scene.zoomBy(1));
  getElement("zoom-out").onclick = () => plot.changeScene((scene) => scene.zoomBy(-1));
  getElement("reset-view").onclick = () => plot.changeScene((scene) => scene.reset());

  element.onpointerdown = (event) => {
    cancelPress();
    // A second finger starts a pinch, which is not a click or a selection.
    if (event.button !== 0 || !event.isPrimary) return;
    press = { start: getPointerPixel(event), drag: null };
    event.target.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    const pixel = getPointerPixel(event);
    if (
      press &&
      Math.hypot(pixel[0] - press.start[0], pixel[1] - press.start[1]) >= MIN_DRAG_PIXELS
    ) {
      press.drag ??= beginDrag(press.start, event);
    }
    press?.drag?.move(pixel);
    showHover(event.buttons ? -1 : plot.pickSample(pixel));
  };
  element.onpointerup = () => {
    if (press?.drag) {
      press.drag.finish?.();
    } else if (press) {
      const index = plot.pickSample(press.start);
      showHover(-1);
      state.setFocus(index);
      if (index >= 0) plot.revealSample(index);
    }
    cancelPress();
  };
  element.onpointercancel = cancelPress;
  element.onpointerleave = () => showHover(-1);
  element.addEventListener(
    "wheel",
    (event) => {
      showHover(-1);
      if (!plot.scene.isDisk) return;
      event.preventDefault();
      plot.changeScene((scene) => scene.zoomBy(-event.deltaY * ZOOM_LEVELS_PER_WHEEL_PIXEL));
    },
    { passive: false, capture: true },
  );
  document.onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    cancelPress();
    state.setFocus(-1);
    state.clearResults();
  };
}
