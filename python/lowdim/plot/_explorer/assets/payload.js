// Decodes what payload.py and page.py put in the page.

import { createElement, getElement } from "./dom.js";

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

function inflateBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

async function decodeBuffer({ dtype, deflated }) {
  if (dtype === "json") return inflateBase64(deflated).json();
  const shuffled = new Uint8Array(await inflateBase64(deflated).arrayBuffer());
  const itemSize = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  const bytes = new Uint8Array(shuffled.length);
  for (let byte = 0, source = 0; byte < itemSize; byte++) {
    for (let target = byte; target < bytes.length; target += itemSize) {
      bytes[target] = shuffled[source++];
    }
  }
  return new ARRAY_TYPES[dtype](bytes.buffer);
}

async function decodeBuffers(record) {
  for (const [key, value] of Object.entries(record)) {
    if (typeof value?.deflated === "string") record[key] = await decodeBuffer(value);
  }
}

/** Removes a data element, to free its memory, and returns its text. */
function takeText(id) {
  const element = getElement(id);
  element.remove();
  return element.textContent;
}

export async function loadPayload() {
  const payload = JSON.parse(takeText("payload"));
  await Promise.all([payload, ...payload.columns, ...payload.embeddings].map(decodeBuffers));
  return payload;
}

/** Defines the globals `deck` and `luma`. */
export async function loadLibrary() {
  const source = await inflateBase64(takeText("library")).text();
  document.head.append(createElement("script", {}, source));
}
