// Builds elements and formats values. Strings always become text nodes, never markup.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createLinkButton(text, onclick) {
  return createElement("button", { type: "button", className: "link-button", onclick }, text);
}

export function createSwatch(color) {
  return createElement("span", { className: "swatch", style: `background: ${color}` });
}

/** The inspector scrolls by itself on wide screens, and with the legend on narrow ones. */
export function scrollToInspector() {
  const inspector = getElement("inspector");
  for (const element of [inspector, inspector.parentElement]) element.scrollTop = 0;
}

/** The CSS color at `index` in a palette of RGB bytes. */
export function getCssColor(palette, index) {
  return `rgb(${palette.subarray(3 * index, 3 * index + 3).join(" ")})`;
}

export const formatCount = (count) => count.toLocaleString("en-US");

export function formatSampleCount(count) {
  return `${formatCount(count)} ${count === 1 ? "sample" : "samples"}`;
}

/** Rounds a fraction to 4 significant digits, but keeps all digits before the decimal point. */
export function formatNumber(value) {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

export function truncateText(text, maxLength) {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;
}

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
