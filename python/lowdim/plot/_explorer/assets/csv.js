// Downloads samples as CSV.

import { createElement } from "./dom.js";

const FORMULA_PATTERN = /^\s*[-=+@]\s*\S/;
const SIGNED_NUMBER_PATTERN = /^[-+](\d+[.,]?\d*|[.,]\d+|Infinity)([eE][-+]?\d+)?$/;
// Spreadsheets need the byte order mark to recognize UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

/** Prefixes an apostrophe to text that a spreadsheet would evaluate, as the commands do. */
function formatCsvField(text) {
  const isFormula = FORMULA_PATTERN.test(text) && !SIGNED_NUMBER_PATTERN.test(text);
  const field = isFormula ? `'${text}` : text;
  // Some locales split at semicolons or tabs, which could start a formula within a field.
  return /[",;\t\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field;
}

export function downloadCsv(columns, indices) {
  const formatLine = (getText) =>
    `${columns.map((column) => formatCsvField(getText(column))).join(",")}\r\n`;
  const lines = indices.map((index) => formatLine((column) => column.getText(index)));
  const parts = [BYTE_ORDER_MARK, formatLine((column) => column.name), lines.join("")];
  const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  createElement("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
