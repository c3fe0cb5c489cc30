// Finds the samples inside a polygon.

/** Returns a mask of the `pixels` inside `polygon`, by the even-odd rule. */
export function findPixelsInPolygon(pixels, polygon) {
  // Each row of pixels lists the polygon's edges that reach it, so a sample tests only a few.
  const edgesByRow = new Map();
  polygon.forEach((start, offset) => {
    const end = polygon.at(offset - 1);
    const lastRow = Math.max(start[1], end[1]);
    for (let row = Math.floor(Math.min(start[1], end[1])); row <= lastRow; row++) {
      if (!edgesByRow.has(row)) edgesByRow.set(row, []);
      edgesByRow.get(row).push({ x0: start[0], y0: start[1], x1: end[0], y1: end[1] });
    }
  });
  const mask = new Uint8Array(pixels.length / 2);
  for (let index = 0; index < mask.length; index++) {
    const x = pixels[2 * index];
    const y = pixels[2 * index + 1];
    for (const { x0, y0, x1, y1 } of edgesByRow.get(Math.floor(y)) ?? []) {
      if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) mask[index] ^= 1;
    }
  }
  return mask;
}
