// Draws the samples and edges with deck.gl, and converts between samples and pixels.

import { DiskScene } from "./disk-scene.js";
import { clamp, getElement } from "./dom.js";
import { EuclideanScene } from "./euclidean-scene.js";
import { definePrimitiveLayer } from "./layer.js";
import { buildLayerData, groupSamples, makeDrawOrder } from "./layer-data.js";

// Only edges need multisampling, which is slow without a GPU. Points are smoothed by their shader.
const MAX_ANTIALIASED_EDGES = 20_000;
const PICK_RADIUS_PIXELS = 12;
const CENTERING_MILLISECONDS = 450;

/** The marker diameter in pixels at which `count` samples cover part of `area`. */
const chooseDiameter = (count, area) => clamp(0.42 * (area / count) ** 0.4 + 1, 1.2, 9);

export class Plot {
  element = getElement("plot");
  /** Called after each redraw. */
  drawListeners = [];
  sizeFactor = 1;
  isMovable = true;
  #scenes = new Map();
  #Layer = definePrimitiveLayer();
  #isFrameRequested = false;
  #animation = null;
  #pixels = null;
  #groups = null;
  #layerData = null;

  constructor(state, onLoad, onError) {
    this.state = state;
    this.drawOrder = makeDrawOrder(state.data.sampleCount);
    this.deck = new deck.Deck({
      canvas: getElement("canvas"),
      deviceProps: { webgl: { antialias: state.data.edges?.length <= 2 * MAX_ANTIALIASED_EDGES } },
      parameters: { depthCompare: "always" },
      _pickable: false,
      getCursor: () => "inherit",
      onViewStateChange: ({ viewState }) => {
        this.scene.setViewState(viewState, this.width, this.height);
        this.requestDraw();
      },
      onLoad,
      onError,
    });
    state.subscribe(["embedding", "color", "results"], () => {
      this.#groups = null;
      this.requestDraw();
    });
    new ResizeObserver(() => this.requestDraw()).observe(this.element);
  }

  get width() {
    return Math.max(this.element.clientWidth, 1);
  }

  get height() {
    return Math.max(this.element.clientHeight, 1);
  }

  /** Each embedding keeps its own view. */
  get scene() {
    const { embedding, data } = this.state;
    if (!this.#scenes.has(embedding)) {
      const Scene = embedding.geometry === "disk" ? DiskScene : EuclideanScene;
      this.#scenes.set(embedding, new Scene(embedding, data.centerIndex));
    }
    return this.#scenes.get(embedding);
  }

  requestDraw() {
    this.#pixels = null;
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    requestAnimationFrame(() => {
      this.#isFrameRequested = false;
      this.#animation?.();
      this.#draw();
      for (const listener of this.drawListeners) listener();
    });
  }

  /** Applies `change` to the scene, in place of any running animation. */
  changeScene(change) {
    this.#animation = null;
    change(this.scene);
    this.requestDraw();
  }

  /** Centers the disk on a sample, or pans to it if it is out of view. */
  revealSample(index) {
    if (!this.scene.isDisk) {
      if (!this.containsPixel(this.getPixel(index)))
        this.changeScene((scene) => scene.centerOn(index));
      return;
    }
    const moveCenter = this.scene.beginCentering(index);
    const startTime = performance.now();
    this.#animation = () => {
      const time = Math.min((performance.now() - startTime) / CENTERING_MILLISECONDS, 1);
      moveCenter(time * time * (3 - 2 * time));
      if (time === 1) this.#animation = null;
      this.requestDraw();
    };
    this.requestDraw();
  }

  /** X and y in CSS pixels for each sample. All views are orthographic, so the map is affine. */
  get pixels() {
    if (!this.#pixels) {
      const { width, height, scene } = this;
      const viewState = scene.getViewState(width, height);
      const matrix = scene.view.makeViewport({ width, height, viewState }).pixelProjectionMatrix;
      const { positions } = scene;
      const pixels = new Float32Array((2 * positions.length) / 3);
      for (let axis = 0; axis < 2; axis++) {
        const [x, y, z, offset] = [0, 4, 8, 12].map((column) => matrix[column + axis] / matrix[15]);
        for (let source = 0, target = axis; source < positions.length; source += 3, target += 2) {
          pixels[target] =
            x * positions[source] + y * positions[source + 1] + z * positions[source + 2] + offset;
        }
      }
      this.#pixels = pixels;
    }
    return this.#pixels;
  }

  getPixel(index) {
    return [this.pixels[2 * index], this.pixels[2 * index + 1]];
  }

  containsPixel([x, y]) {
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  /** The visible sample nearest to a pixel, or -1. A highlighted sample is preferred. */
  pickSample([x, y]) {
    const { pixels, state } = this;
    let nearestIndex = -1;
    let minCost = Infinity;
    for (let index = 0; index < state.data.sampleCount; index++) {
      const squaredDistance = (pixels[2 * index] - x) ** 2 + (pixels[2 * index + 1] - y) ** 2;
      if (squaredDistance > PICK_RADIUS_PIXELS ** 2 || !state.visibleMask[index]) continue;
      const cost = squaredDistance + (state.isResult(index) ? 0 : PICK_RADIUS_PIXELS ** 2);
      if (cost < minCost) [nearestIndex, minCost] = [index, cost];
    }
    return nearestIndex;
  }

  #draw() {
    const { scene, width, height } = this;
    this.#groups ??= groupSamples(this.state, this.drawOrder);
    if (this.#layerData?.groups !== this.#groups || this.#layerData.positions !== scene.positions) {
      this.#layerData = {
        groups: this.#groups,
        positions: scene.positions,
        ...buildLayerData(this.state, scene, this.#groups),
      };
    }
    const { dimmed, highlighted, lines } = this.#layerData;
    const area = width * height * 3 ** scene.zoomLevel;
    const diameter = chooseDiameter(this.state.visibleCount, area);
    // A few results among many samples are enlarged, so that they can be found.
    const resultDiameter = clamp(
      chooseDiameter(highlighted.length, area),
      diameter,
      diameter + 2.5,
    );
    const layers = [
      { id: "edges", data: lines, topology: "line-list" },
      { id: "dimmed", data: dimmed, diameter: diameter * this.sizeFactor },
      { id: "highlighted", data: highlighted, diameter: resultDiameter * this.sizeFactor },
    ];
    this.deck.setProps({
      views: scene.view.clone({ controller: scene.getController(this.isMovable) }),
      viewState: scene.getViewState(width, height),
      layers: layers
        .filter(({ data }) => data.length)
        .map((properties) => new this.#Layer(properties)),
    });
  }
}
