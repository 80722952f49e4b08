// Turns the codes that heat_map.cpp writes into values, and values into colours.
"use strict";
/* exported CODE, codeAt, cellValue, palette, cssColour, readable */

/**
 * @typedef {object} Measure
 * @property {string} id the element that holds its cells, two characters each, row by row
 * @property {string} unit
 * @property {number} best the value of the first value code; a higher code is always worse
 * @property {number} worst the value of the last
 * @property {number} reference what colours are relative to
 * @property {string} referenceName
 * @property {number} calm up to this many times worse than the reference, a value looks normal
 * @property {number} hot at this many times worse, it has the strongest colour
 * @property {number[]} histogram pairs in equal ranges of codes, best first
 *
 * @typedef {[number, number, number]} Colour
 * @typedef {{colours: Colour[], pixels: Uint32Array, diagonal: number}} Palette
 */

const CODE = { unmeasured: 0, first: 1, last: 4092, corrupt: 4093, stalled: 4094, unreachable: 4095 };

// Blue against orange, with lightness changing in one direction, so hue is never the only cue.
/** @type {Record<"light" | "dark", {better: Colour, worse: Colour[], failed: Colour, diagonal: Colour}>} */
const RAMPS = {
  light: {
    better: [160, 198, 232],
    worse: [[205, 223, 238], [252, 205, 108], [238, 132, 42], [178, 48, 18]],
    failed: [27, 35, 46],
    diagonal: [255, 255, 255],
  },
  dark: {
    better: [28, 58, 102],
    worse: [[44, 66, 92], [214, 116, 36], [250, 160, 44], [255, 214, 80]],
    failed: [228, 233, 240],
    diagonal: [24, 30, 39],
  },
};

/** @type {(cells: string, index: number) => number} */
function codeAt(cells, index) {
  return ((cells.charCodeAt(2 * index) - 63) << 6) | (cells.charCodeAt(2 * index + 1) - 63);
}

/** @type {(measure: Measure, code: number) => number} */
function cellValue(measure, code) {
  const share = (code - CODE.first) / (CODE.last - CODE.first);
  return measure.best * Math.pow(measure.worst / measure.best, share);
}

/** @type {(from: Colour, to: Colour, share: number) => Colour} */
function blend(from, to, share) {
  const channel = (/** @type {number} */ i) => Math.round(from[i] + (to[i] - from[i]) * share);
  return [channel(0), channel(1), channel(2)];
}

/** @type {(measure: Measure, value: number, ramp: typeof RAMPS.light) => Colour} */
function colourOf(measure, value, ramp) {
  const worse = Math.log(value / measure.reference) * Math.sign(measure.worst - measure.best);
  if (worse <= 0) return blend(ramp.worse[0], ramp.better, Math.min(1, -worse / Math.LN2));
  const calm = Math.log(measure.calm);
  // A hint of the first warm colour keeps some texture within the normal range.
  const hint = 0.12;
  const last = ramp.worse.length - 1;
  const place = worse < calm
    ? hint * worse / calm
    : Math.min(last, hint + (last - hint) * (worse - calm) / (Math.log(measure.hot) - calm));
  const stop = Math.min(Math.floor(place), last - 1);
  return blend(ramp.worse[stop], ramp.worse[stop + 1], place - stop);
}

/** The colour of every code. Unmeasured cells stay transparent.
 * @type {(measure: Measure, dark: boolean) => Palette} */
function palette(measure, dark) {
  const ramp = dark ? RAMPS.dark : RAMPS.light;
  const colours = [ramp.diagonal];
  const bytes = new Uint8Array(4 * (CODE.unreachable + 2));
  for (let code = CODE.first; code <= CODE.unreachable + 1; code++) {
    if (code <= CODE.last) colours.push(colourOf(measure, cellValue(measure, code), ramp));
    else colours.push(code <= CODE.unreachable ? ramp.failed : ramp.diagonal);
    bytes.set(colours[code], 4 * code);
    bytes[4 * code + 3] = 255;
  }
  const pixels = new Uint32Array(bytes.buffer);
  return { colours, pixels, diagonal: pixels[CODE.unreachable + 1] };
}

/** @type {(colour: Colour) => string} */
function cssColour(colour) {
  return `rgb(${colour.join(" ")})`;
}

/** Three significant digits, which is what a code holds.
 * @type {(value: number) => string} */
function readable(value) {
  if (value < 100) return value.toPrecision(3);
  return String(Math.round(Number(value.toPrecision(3)))).replace(/\B(?=(\d{3})+$)/g, ",");
}
