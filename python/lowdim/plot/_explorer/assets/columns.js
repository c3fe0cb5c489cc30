// The kinds of columns. All have `getText` and `markMatches`. Those that can color the samples also
// have a `palette` of RGB bytes, each sample's index in it as `codes`, and a filter.

import { clamp, formatNumber, getCssColor } from "./dom.js";

class Column {
  constructor(description) {
    Object.assign(this, description);
  }

  /** The value for a table cell, which may be rounded. */
  getShortText(index) {
    return this.getText(index);
  }

  getColor(index) {
    return getCssColor(this.palette, this.codes[index]);
  }

  /** Sets `mask` to 1 for each sample that matches the lowercase `term`. */
  markMatches(_term, _mask) {}
}

export class IndexColumn extends Column {
  getText(index) {
    return String(index);
  }

  markMatches(term, mask) {
    if (/^\d+$/.test(term)) mask[Number(term)] = 1;
  }
}

export class TextColumn extends Column {
  getText(index) {
    return this.values[index];
  }

  markMatches(term, mask) {
    this.lowercaseValues ??= this.values.map((value) => value.toLowerCase());
    for (let index = 0; index < mask.length; index++) {
      if (this.lowercaseValues[index].includes(term)) mask[index] = 1;
    }
  }
}

export class CategoricalColumn extends Column {
  isClassHidden = new Uint8Array(this.classNames.length);

  getText(index) {
    return this.classNames[this.codes[index]];
  }

  getClassName(code) {
    return this.classNames[code] || (code === this.classNames.length - 1 ? "(missing)" : "(empty)");
  }

  markMatches(term, mask) {
    const isMatch = this.classNames.map((name) => name.toLowerCase().includes(term));
    if (!isMatch.includes(true)) return;
    for (let index = 0; index < mask.length; index++) {
      if (isMatch[this.codes[index]]) mask[index] = 1;
    }
  }

  /** Sets `mask` to 0 for each sample that the filter hides. */
  applyFilter(mask) {
    if (!this.isClassHidden.includes(1)) return;
    for (let index = 0; index < mask.length; index++) {
      if (this.isClassHidden[this.codes[index]]) mask[index] = 0;
    }
  }

  clearFilter() {
    this.isClassHidden.fill(0);
  }
}

export class ContinuousColumn extends Column {
  range = [-Infinity, Infinity];
  #codes;

  /** The last entry of the palette is for missing values. */
  get missingCode() {
    return this.palette.length / 3 - 1;
  }

  get codes() {
    if (!this.#codes) {
      const { values, missingCode } = this;
      const [low, high] = this.domain;
      this.#codes = new Uint8Array(values.length);
      for (let index = 0; index < values.length; index++) {
        const fraction = clamp((values[index] - low) / (high - low || 1), 0, 1);
        this.#codes[index] = Number.isNaN(fraction)
          ? missingCode
          : Math.round(fraction * (missingCode - 1));
      }
    }
    return this.#codes;
  }

  getText(index) {
    const value = this.values[index];
    if (Number.isNaN(value)) return "";
    if (this.values instanceof Float64Array || Number.isInteger(value)) return String(value);
    // As a float64, the float32 nearest to 0.1 would print as 0.10000000149011612.
    const rounded = Number(value.toPrecision(7));
    return String(Math.fround(rounded) === value ? rounded : Number(value.toPrecision(9)));
  }

  getShortText(index) {
    return Number.isNaN(this.values[index]) ? "" : formatNumber(this.values[index]);
  }

  applyFilter(mask) {
    const [low, high] = this.range;
    if (low === -Infinity && high === Infinity) return;
    for (let index = 0; index < mask.length; index++) {
      if (!(this.values[index] >= low && this.values[index] <= high)) mask[index] = 0;
    }
  }

  clearFilter() {
    this.range = [-Infinity, Infinity];
  }
}

/** How many of the samples at `indices`, or of all samples, have each entry of the palette. */
export function countCodes({ codes, palette }, indices) {
  const counts = new Uint32Array(palette.length / 3);
  if (indices) for (const index of indices) counts[codes[index]]++;
  else for (const code of codes) counts[code]++;
  return counts;
}
