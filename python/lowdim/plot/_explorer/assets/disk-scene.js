// The scene of the Poincaré disk. The camera is fixed, and the positions move in three steps: the
// radii are multiplied by `centeringScale` (see _centering.py), an isometry moves the center, and
// the distances from it are multiplied by `radiusScale / centeringScale`.

import { clamp } from "./dom.js";
import {
  findTranslation,
  getRadialFactor,
  Isometry,
  MAX_NORM,
  parameterizeGeodesic,
  scaleRadius,
} from "./mobius.js";

const DISK_MARGIN_PIXELS = 14;
// The largest distance from a geodesic to its line segments, relative to the radius of the disk.
const ARC_TOLERANCE = 0.0007;
const MAX_POINTER_NORM = 0.97;
const RADIUS_SCALE_LIMITS = [0.02, 50];

export class DiskScene {
  isDisk = true;
  zoomLevel = 0;
  view = new deck.OrthographicView({ id: "disk", flipY: false });

  constructor(embedding, centerIndex) {
    this.embedding = embedding;
    this.centerIndex = centerIndex;
    this.reset();
  }

  reset() {
    const { embedding, centerIndex } = this;
    this.radiusScale = embedding.radiusScale;
    this.#setCenteringScale(
      embedding.centeringScales[centerIndex] ?? embedding.typicalCenteringScale,
    );
    this.setIsometry(new Isometry(centerIndex === null ? [0, 0] : this.#getPoint(centerIndex)));
  }

  #setCenteringScale(scale) {
    if (scale === this.centeringScale) return;
    const { coordinates } = this.embedding;
    this.centeringScale = scale;
    this.coordinates = new Float64Array(coordinates.length);
    for (let offset = 0; offset < coordinates.length; offset += 2) {
      const factor = getRadialFactor(
        Math.sqrt(coordinates[offset] ** 2 + coordinates[offset + 1] ** 2),
        scale,
      );
      this.coordinates[offset] = factor * coordinates[offset];
      this.coordinates[offset + 1] = factor * coordinates[offset + 1];
    }
  }

  get #distanceScale() {
    return this.radiusScale / this.centeringScale;
  }

  #getPoint(index) {
    return [...this.coordinates.subarray(2 * index, 2 * index + 2)];
  }

  /** Computes `scaleRadius(isometry.apply(z))` for each sample, without allocating in the loop. */
  setIsometry(isometry) {
    const { coordinates } = this;
    const distanceScale = this.#distanceScale;
    const [centerX, centerY] = isometry.center;
    const [cosine, sine] = isometry.rotation;
    const sampleCount = coordinates.length / 2;
    const positions = new Float32Array(3 * sampleCount);
    const distances = new Float32Array(sampleCount);
    for (let index = 0; index < sampleCount; index++) {
      const x = coordinates[2 * index] - centerX;
      const y = coordinates[2 * index + 1] - centerY;
      const real = 1 - centerX * coordinates[2 * index] - centerY * coordinates[2 * index + 1];
      const imaginary = centerY * x - centerX * y;
      const u = x * real + y * imaginary;
      const v = y * real - x * imaginary;
      const length = Math.sqrt(u * u + v * v);
      if (length === 0) continue;
      const halfDistance = Math.atanh(
        Math.min(length / (real * real + imaginary * imaginary), MAX_NORM),
      );
      const factor = Math.tanh(distanceScale * halfDistance) / length;
      positions[3 * index] = factor * (cosine * u - sine * v);
      positions[3 * index + 1] = factor * (sine * u + cosine * v);
      distances[index] = 2 * halfDistance;
    }
    Object.assign(this, { isometry, positions, distances });
  }

  getRadiusPixels(width, height) {
    return Math.max(Math.min(width, height) / 2 - DISK_MARGIN_PIXELS, 1);
  }

  getViewState(width, height) {
    return { target: [0, 0, 0], zoom: Math.log2(this.getRadiusPixels(width, height)) };
  }

  getController() {
    return false;
  }

  zoomBy(levels) {
    this.radiusScale = clamp(this.radiusScale * 2 ** (levels / 2), ...RADIUS_SCALE_LIMITS);
    this.setIsometry(this.isometry);
  }

  /** Returns the function that moves the center by a fraction of the way to sample `index`. */
  beginCentering(index) {
    const { isometry, centeringScale } = this;
    return (fraction) => {
      const ratio = (this.embedding.centeringScales[index] / centeringScale) ** fraction;
      this.#setCenteringScale(ratio * centeringScale);
      const start = new Isometry(scaleRadius(isometry.center, ratio), isometry.rotation);
      this.setIsometry(start.translate(scaleRadius(start.apply(this.#getPoint(index)), -fraction)));
    };
  }

  /** Returns the function that moves whatever is drawn at `source` to another position. */
  beginDrag(source) {
    const { isometry } = this;
    const unscale = (z) => {
      const factor = Math.min(1, MAX_POINTER_NORM / Math.hypot(...z));
      return scaleRadius([z[0] * factor, z[1] * factor], 1 / this.#distanceScale);
    };
    return (target) =>
      this.setIsometry(isometry.translate(findTranslation(unscale(source), unscale(target))));
  }

  /** XYZ for both ends of each line segment of the geodesics between the drawn positions. */
  traceEdges(edges) {
    const { positions } = this;
    const vertices = [];
    for (let offset = 0; offset < edges.length; offset += 2) {
      let [x, y] = [positions[3 * edges[offset]], positions[3 * edges[offset] + 1]];
      const [endX, endY] = [positions[3 * edges[offset + 1]], positions[3 * edges[offset + 1] + 1]];
      // An arc at angle a to its chord deviates by length * a / 4, and n segments by 1 / n² of that.
      const angle = Math.abs(Math.atan2(x * endY - y * endX, 1 - x * endX - y * endY));
      const deviation = (Math.sqrt((endX - x) ** 2 + (endY - y) ** 2) * angle) / 4;
      const segmentCount = Math.ceil(Math.sqrt(deviation / ARC_TOLERANCE));
      const getPoint = segmentCount > 1 && parameterizeGeodesic([x, y], [endX, endY]);
      for (let segment = 1; segment < segmentCount; segment++) {
        const point = getPoint(segment / segmentCount);
        vertices.push(x, y, 0, point[0], point[1], 0);
        [x, y] = point;
      }
      vertices.push(x, y, 0, endX, endY, 0);
    }
    return new Float32Array(vertices);
  }
}
