// Builds the vertex arrays of the samples and edges.

import { clamp } from "./dom.js";

const DIMMED_COLOR = [208, 213, 220, 170];
const EDGE_COLOR = [110, 120, 135];

/** A seeded Fisher-Yates permutation, so that no class is drawn on top of another. */
export function makeDrawOrder(count) {
  const order = new Uint32Array(count);
  for (let index = 0, seed = 1; index < count; index++) {
    seed = (seed * 48271) % 2147483647;
    const other = seed % (index + 1);
    order[index] = order[other];
    order[other] = index;
  }
  return order;
}

function repeatColor(rgba, count) {
  const [packed] = new Uint32Array(Uint8Array.from(rgba).buffer);
  return new Uint8Array(new Uint32Array(count).fill(packed).buffer);
}

/** The `data` of a layer, from XYZ floats and RGBA bytes. */
function createLayerData(positions, colors) {
  return {
    length: positions.length / 3,
    attributes: {
      getPosition: { value: positions, size: 3 },
      getColor: { value: colors, size: 4, normalized: true },
    },
  };
}

/** Splits the visible samples into the dimmed and the highlighted, each with its colors. */
export function groupSamples(state, drawOrder) {
  const { visibleMask, colorColumn, resultIndices } = state;
  const resultCount = resultIndices?.length ?? state.visibleCount;
  const dimmed = new Uint32Array(state.visibleCount - resultCount);
  const highlighted = new Uint32Array(resultCount);
  const colors = repeatColor([0, 0, 0, resultCount > 20_000 ? 180 : 230], resultCount);
  const palette = colorColumn?.palette ?? state.data.defaultColors;
  const codes = colorColumn?.codes;
  // Samples with a missing value are drawn first, below the others.
  const missingCode = palette.length / 3 - 1;
  let [dimmedCount, front, back] = [0, 0, resultCount];
  for (const index of drawOrder) {
    if (!visibleMask[index]) continue;
    if (resultIndices && !state.isResult(index)) {
      dimmed[dimmedCount++] = index;
      continue;
    }
    const code = codes ? codes[index] : 0;
    const slot = code === missingCode ? front++ : --back;
    highlighted[slot] = index;
    for (let channel = 0; channel < 3; channel++)
      colors[4 * slot + channel] = palette[3 * code + channel];
  }
  return [
    { indices: dimmed, colors: repeatColor(DIMMED_COLOR, dimmedCount) },
    { indices: highlighted, colors },
  ];
}

function buildEdgeData({ data, visibleMask }, scene) {
  // An offset and that offset ^ 1 are the two ends of one edge.
  const isVisible = (index, offset) => visibleMask[index] && visibleMask[data.edges[offset ^ 1]];
  const edges = data.edges?.filter(isVisible) ?? [];
  const vertices = scene.traceEdges(edges);
  const opacity = clamp(5000 / Math.sqrt(edges.length), 25, 150);
  return createLayerData(vertices, repeatColor([...EDGE_COLOR, opacity], vertices.length / 3));
}

export function buildLayerData(state, scene, groups) {
  const [dimmed, highlighted] = groups.map(({ indices, colors }) =>
    createLayerData(gatherPositions(scene.positions, indices), colors),
  );
  return { dimmed, highlighted, lines: buildEdgeData(state, scene) };
}

/** XYZ of the samples at `indices`. */
export function gatherPositions(positions, indices) {
  const vertices = new Float32Array(3 * indices.length);
  for (let slot = 0; slot < indices.length; slot++) {
    for (let axis = 0; axis < 3; axis++)
      vertices[3 * slot + axis] = positions[3 * indices[slot] + axis];
  }
  return vertices;
}
