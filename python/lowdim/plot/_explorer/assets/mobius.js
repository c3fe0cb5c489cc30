// Isometries of the Poincaré disk. A complex number is [real, imaginary].

const multiplyComplex = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c];
const conjugateComplex = ([a, b]) => [a, -b];
const addComplex = ([a, b], [c, d]) => [a + c, b + d];
const scaleComplex = ([a, b], factor) => [a * factor, b * factor];
const getSquaredNorm = ([a, b]) => a * a + b * b;
const divideComplex = (z, w) =>
  scaleComplex(multiplyComplex(z, conjugateComplex(w)), 1 / getSquaredNorm(w));

/** Larger norms are indistinguishable from 1 in float64. */
export const MAX_NORM = 1 - 1e-15;

/** Möbius addition: the image of `z` under the translation that maps the origin to `offset`. */
function addMobius(offset, z) {
  return divideComplex(
    addComplex(offset, z),
    addComplex([1, 0], multiplyComplex(conjugateComplex(offset), z)),
  );
}

/** The factor of a point's coordinates that multiplies its distance from the origin by `scale`. */
export function getRadialFactor(norm, scale) {
  return norm ? Math.tanh(scale * Math.atanh(Math.min(norm, MAX_NORM))) / norm : scale;
}

export const scaleRadius = (z, scale) => scaleComplex(z, getRadialFactor(Math.hypot(...z), scale));

/** The offset of the translation that maps `source` to `target`. */
export function findTranslation(source, target) {
  const [sourceNorm, targetNorm] = [source, target].map(getSquaredNorm);
  const numerator = addComplex(
    scaleComplex(target, 1 - sourceNorm),
    scaleComplex(source, targetNorm - 1),
  );
  return scaleComplex(numerator, 1 / (1 - sourceNorm * targetNorm));
}

/** The isometry z -> rotation (z - center) / (1 - conj(center) z). */
export class Isometry {
  constructor(center = [0, 0], rotation = [1, 0]) {
    this.center = center;
    this.rotation = rotation;
  }

  apply(z) {
    return multiplyComplex(this.rotation, addMobius(scaleComplex(this.center, -1), z));
  }

  /** This isometry, followed by the translation that maps the origin to `offset`. */
  translate(offset) {
    const step = scaleComplex(divideComplex(offset, this.rotation), -1);
    const center = addMobius(this.center, step);
    if (!(Math.hypot(...center) < MAX_NORM)) return this;
    // Two translations compose to a translation and a rotation, which is their gyration.
    const factor = addComplex([1, 0], multiplyComplex(conjugateComplex(this.center), step));
    return new Isometry(
      center,
      multiplyComplex(this.rotation, divideComplex(factor, conjugateComplex(factor))),
    );
  }
}

/** Returns the function from [0, 1] to the geodesic arc from `source` to `target`. */
export function parameterizeGeodesic(source, target) {
  const chord = addComplex(target, scaleComplex(source, -1));
  // Its argument is the angle between the chord and the arc.
  const turn = addComplex(
    [1, 0],
    multiplyComplex(scaleComplex(source, -1), conjugateComplex(target)),
  );
  const unitTurn = scaleComplex(turn, 1 / (Math.hypot(...turn) || 1));
  return (t) => {
    const weight = scaleComplex(unitTurn, t);
    return addComplex(
      source,
      multiplyComplex(chord, divideComplex(weight, addComplex([1 - t, 0], weight))),
    );
  };
}
