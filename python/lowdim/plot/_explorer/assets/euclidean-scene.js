// A scene has the positions to draw and a camera. Here the positions are fixed, and deck.gl's
// controllers move the camera.

import { clamp } from "./dom.js";
import { gatherPositions } from "./layer-data.js";

const MARGIN_PIXELS = 30;
const MIN_ZOOM_LEVEL = -2;
const MAX_ZOOM_LEVEL = 16;

export class EuclideanScene {
  constructor({ coordinates, dimensionCount }) {
    this.is3d = dimensionCount === 3;
    this.view = this.is3d
      ? new deck.OrbitView({ id: "orbit", orbitAxis: "Y", orthographic: true })
      : new deck.OrthographicView({ id: "plane", flipY: false });
    const sampleCount = coordinates.length / dimensionCount;
    /** XYZ for each sample. */
    this.positions = new Float32Array(3 * sampleCount);
    this.halfExtents = [0.1, 0.1, 0.1];
    for (let index = 0; index < sampleCount; index++) {
      for (let axis = 0; axis < dimensionCount; axis++) {
        const value = coordinates[index * dimensionCount + axis];
        this.positions[3 * index + axis] = value;
        this.halfExtents[axis] = Math.max(this.halfExtents[axis], Math.abs(value));
      }
    }
    this.reset();
  }

  reset() {
    /** The base-2 logarithm of the magnification, relative to the view that fits all samples. */
    this.zoomLevel = 0;
    this.camera = { target: [0, 0, 0], ...(this.is3d && { rotationX: 20, rotationOrbit: -25 }) };
  }

  #getFittedZoom(width, height) {
    const [halfWidth, halfHeight] = this.is3d ? [1.2, 1.2] : this.halfExtents;
    const scale = Math.min(
      (width / 2 - MARGIN_PIXELS) / halfWidth,
      (height / 2 - MARGIN_PIXELS) / halfHeight,
    );
    return Math.log2(Math.max(scale, 1));
  }

  getViewState(width, height) {
    const zoom = this.#getFittedZoom(width, height);
    const limits = { minZoom: zoom + MIN_ZOOM_LEVEL, maxZoom: zoom + MAX_ZOOM_LEVEL };
    return { ...this.camera, ...limits, zoom: zoom + this.zoomLevel };
  }

  setViewState({ target, rotationX, rotationOrbit, zoom, zoomX }, width, height) {
    this.camera = { target, ...(this.is3d && { rotationX, rotationOrbit }) };
    this.zoomLevel = (zoomX ?? zoom) - this.#getFittedZoom(width, height);
  }

  getController(isMovable) {
    return {
      dragPan: isMovable,
      dragRotate: isMovable && this.is3d,
      doubleClickZoom: false,
      keyboard: false,
    };
  }

  zoomBy(levels) {
    this.zoomLevel = clamp(this.zoomLevel + levels, MIN_ZOOM_LEVEL, MAX_ZOOM_LEVEL);
  }

  centerOn(index) {
    this.camera = {
      ...this.camera,
      target: [...this.positions.subarray(3 * index, 3 * index + 3)],
    };
  }

  /** XYZ for both ends of each line segment. */
  traceEdges(edges) {
    return gatherPositions(this.positions, edges);
  }
}
