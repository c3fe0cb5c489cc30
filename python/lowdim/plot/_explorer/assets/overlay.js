// Draws the disk's boundary, and marks the clicked sample, its neighbors and the hovered sample.

import { getCssColor, getElement } from "./dom.js";

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export class Overlay {
  #hoverIndex = -1;

  constructor(state, plot) {
    Object.assign(this, { state, plot });
    plot.drawListeners.push(() => this.#draw());
    // These changes remove the table row that may be hovered.
    state.subscribe(["focus", "results"], () => this.setHover(-1));
  }

  setHover(index) {
    this.#hoverIndex = index;
    this.#draw();
  }

  #createMarker(index, radius) {
    const { colorColumn, data } = this.state;
    const [cx, cy] = this.plot.getPixel(index);
    const fill = colorColumn?.getColor(index) ?? getCssColor(data.defaultColors, 0);
    const circle = document.createElementNS(getElement("overlay").namespaceURI, "circle");
    return setAttributes(circle, { cx, cy, r: radius, fill });
  }

  #draw() {
    const { state, plot } = this;
    const { width, height, scene } = plot;
    const radius = scene.isDisk ? scene.getRadiusPixels(width, height) : 0;
    setAttributes(getElement("boundary"), { cx: width / 2, cy: height / 2, r: radius });
    const neighbors = state.getNeighbors(state.focusIndex);
    const lines = neighbors.map(
      (index) => `M${plot.getPixel(state.focusIndex)}L${plot.getPixel(index)}`,
    );
    getElement("neighbor-lines").setAttribute("d", lines.join(""));
    getElement("markers").replaceChildren(
      ...neighbors.map((index) => this.#createMarker(index, 4)),
      ...[state.focusIndex, this.#hoverIndex]
        .filter((index) => index >= 0)
        .map((index) => this.#createMarker(index, 6.5)),
    );
  }
}
