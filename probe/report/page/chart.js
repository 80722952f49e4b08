// Draws one heat map and its distribution. Cells go on a canvas; all else is SVG, which the style
// sheet colours and a printer keeps sharp.
"use strict";
/* global CODE, codeAt, cellValue, cssColour, readable */
/* exported PLOT, drawCells, drawAxes, drawMarks, drawReadings, drawHistogram, pixelSpan, worstIn */

/**
 * @typedef {object} Layout what both maps share. A line is a row and the column of the same number
 * @property {string[]} names of each line
 * @property {boolean} pooled a line stands for several nodes
 * @property {{name: string, first: number}[]} switches
 * @property {{name: string, line: number}[]} blamedLines
 * @property {[number, number][]} blamedCells
 * @property {Measure[]} measures
 *
 * @typedef {{row: number, column: number, size: number}} View the square of cells on show
 */

const PLOT = { width: 520, height: 518, left: 74, top: 24, side: 432 };
// Fewer than the screen gives the map, or scaling would drop some.
const MOST_PIXELS = 256;
const MOST_NAMED_LINES = 36;

/** @type {(parent: Element, tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/** The end of a name is what tells it from its neighbours.
 * @type {(name: string, most: number) => string} */
function shortened(name, most) {
  return name.length <= most ? name : "\u2026" + name.slice(1 - most);
}

/** @type {(view: View, column: number) => number} */
const xOf = (view, column) => PLOT.left + (column - view.column) * PLOT.side / view.size;
/** @type {(view: View, row: number) => number} */
const yOf = (view, row) => PLOT.top + (row - view.row) * PLOT.side / view.size;
/** @type {(line: number, first: number, view: View) => boolean} */
const onShow = (line, first, view) => line >= first && line < first + view.size;

/** How many cells, each way, share one pixel of the canvas.
 * @type {(view: View) => number} */
function pixelSpan(view) {
  return Math.ceil(view.size / MOST_PIXELS);
}

/** The index of the worst cell in a square.
 * @type {(cells: string, lines: number, row: number, column: number, span: number) => number} */
function worstIn(cells, lines, row, column, span) {
  const rowEnd = Math.min(lines, row + span);
  const width = Math.min(lines - column, span);
  let worst = row * lines + column;
  let worstCode = 0;
  for (let r = row; r < rowEnd; r++) {
    for (let index = r * lines + column, end = index + width; index < end; index++) {
      const code = codeAt(cells, index);
      if (code > worstCode) {
        worst = index;
        worstCode = code;
      }
    }
  }
  return worst;
}

/** A pixel shows the worst of its cells, so that one bad pair in a million stays visible.
 * @type {(canvas: HTMLCanvasElement, cells: string, lines: number, view: View, colours: Palette) => void} */
function drawCells(canvas, cells, lines, view, colours) {
  const span = pixelSpan(view);
  const side = Math.ceil(view.size / span);
  const image = new ImageData(side, side);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < side; y++) {
    const row = view.row + y * span;
    for (let x = 0; x < side; x++) {
      const column = view.column + x * span;
      const code = codeAt(cells, worstIn(cells, lines, row, column, span));
      const isSelf = row === column && code === CODE.unmeasured;
      pixels[y * side + x] = isSelf ? colours.diagonal : colours.pixels[code];
    }
  }
  canvas.width = canvas.height = side;
  const context = canvas.getContext("2d");
  if (context) context.putImageData(image, 0, 0);
}

/** @type {(svg: Element, layout: Layout, view: View) => void} */
function drawSwitches(svg, layout, view) {
  let rules = "";
  let labelledTo = 0;
  // Rules closer than a few pixels would hide the cells.
  const step = Math.ceil(layout.switches.length * view.size / layout.names.length / 48);
  layout.switches.forEach(({ name, first }, i) => {
    if (i % step !== 0) return;
    if (onShow(first - 1, view.column, view)) rules += `M${xOf(view, first)} ${PLOT.top - 5}v${PLOT.side + 5}`;
    if (onShow(first - 1, view.row, view)) rules += `M${PLOT.left} ${yOf(view, first)}h${PLOT.side}`;
    const end = i + 1 < layout.switches.length ? layout.switches[i + 1].first : layout.names.length;
    const x = xOf(view, Math.max(first, view.column)) + 2;
    const label = shortened(name, 14);
    const labelEnd = x + 6 * label.length;
    if (end <= view.column || first >= view.column + view.size || x < labelledTo || labelEnd > PLOT.width) return;
    addShape(svg, "text", { x, y: PLOT.top - 8 }, label);
    labelledTo = labelEnd + 10;
  });
  addShape(svg, "path", { class: "rule", d: rules, opacity: view.size > MOST_PIXELS ? 0.3 : 0.9 });
}

/** The blamed lines, then as many others as fit between them.
 * @type {(layout: Layout, first: number, view: View) => number[]} */
function linesToName(layout, first, view) {
  const gap = view.size / MOST_NAMED_LINES;
  const step = gap <= 1 ? 1 : 2 ** Math.ceil(Math.log2(view.size / 16));
  const candidates = layout.blamedLines.map(({ line }) => line).filter((line) => onShow(line, first, view));
  for (let line = first; line < first + view.size; line += step) candidates.push(line);
  /** @type {number[]} */
  const named = [];
  for (const line of candidates) {
    if (named.every((other) => Math.abs(other - line) >= gap)) named.push(line);
  }
  return named;
}

/** @type {(svg: Element, layout: Layout, view: View) => void} */
function drawAxes(svg, layout, view) {
  if (view.size <= 64) {
    let d = "";
    for (let i = 1; i < view.size; i++) {
      d += `M${xOf(view, view.column + i)} ${PLOT.top}v${PLOT.side}`;
      d += `M${PLOT.left} ${yOf(view, view.row + i)}h${PLOT.side}`;
    }
    addShape(svg, "path", { class: "grid", d });
  }
  addShape(svg, "rect", { class: "frame", x: PLOT.left, y: PLOT.top, width: PLOT.side, height: PLOT.side });
  drawSwitches(svg, layout, view);
  /** @type {(line: number, x: number, y: number, turn: number, anchor: string) => void} */
  const addName = (line, x, y, turn, anchor) => {
    const blamed = layout.blamedLines.find((one) => one.line === line);
    addShape(svg, "text", {
      class: blamed ? "name blamed" : "name",
      "text-anchor": anchor,
      transform: `translate(${x} ${y}) rotate(${turn})`,
    }, shortened(blamed ? blamed.name : layout.names[line].split(" ")[0], 10));
  };
  for (const row of linesToName(layout, view.row, view)) {
    addName(row, PLOT.left - 9, yOf(view, row + 0.5) + 4, 0, "end");
  }
  for (const column of linesToName(layout, view.column, view)) {
    const x = xOf(view, column + 0.5);
    if (view.size <= 6) addName(column, x, PLOT.top + PLOT.side + 20, 0, "middle");
    else addName(column, x + 4, PLOT.top + PLOT.side + 14, -45, "end");
  }
}

/** @type {(svg: Element, layout: Layout, view: View) => void} */
function drawMarks(svg, layout, view) {
  const cell = PLOT.side / view.size;
  const length = Math.max(cell, 3);
  for (const { line } of layout.blamedLines) {
    if (onShow(line, view.row, view)) {
      const y = yOf(view, line + 0.5) - length / 2;
      addShape(svg, "rect", { class: "blamed", x: PLOT.left - 6, y, width: 4, height: length });
    }
    if (onShow(line, view.column, view)) {
      const x = xOf(view, line + 0.5) - length / 2;
      addShape(svg, "rect", { class: "blamed", x, y: PLOT.top + PLOT.side + 2, width: length, height: 4 });
    }
  }
  for (const [row, column] of layout.blamedCells) {
    if (!onShow(row, view.row, view) || !onShow(column, view.column, view)) continue;
    const side = Math.max(cell + 4, 13);
    const [x, y] = [xOf(view, column + 0.5) - side / 2, yOf(view, row + 0.5) - side / 2];
    addShape(svg, "rect", { class: "mark", x, y, width: side, height: side, rx: 6.5 });
  }
}

/** Where cells are large enough: a cross on each failed one, and on the largest their values.
 * @type {(svg: Element, cells: string, lines: number, view: View, measure: Measure, colours: Palette) => void} */
function drawReadings(svg, cells, lines, view, measure, colours) {
  if (view.size > 64) return;
  const arm = Math.min(12, 0.22 * PLOT.side / view.size);
  let crosses = "";
  for (let row = view.row; row < view.row + view.size; row++) {
    for (let column = view.column; column < view.column + view.size; column++) {
      const code = codeAt(cells, row * lines + column);
      const [x, y] = [xOf(view, column + 0.5), yOf(view, row + 0.5)];
      if (code > CODE.last) {
        crosses += `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;
      } else if (code !== CODE.unmeasured && view.size <= 8) {
        const [red, green, blue] = colours.colours[code];
        const fill = 0.3 * red + 0.6 * green + 0.1 * blue > 135 ? "#111" : "#fff";
        const size = Math.min(24, 100 / view.size);
        const look = { class: "reading", fill, "font-size": size, "text-anchor": "middle" };
        addShape(svg, "text", { x, y: y + size / 3, ...look },
          readable(cellValue(measure, code)) + (view.size === 2 ? ` ${measure.unit}` : ""));
      }
    }
  }
  addShape(svg, "path", { class: "cross", d: crosses });
}

/** The distribution stands on the colour scale, so it is the legend too. Heights are logarithmic:
 * one pair shows beside a million.
 * @type {(svg: Element, measure: Measure, colours: Palette) => void} */
function drawHistogram(svg, measure, colours) {
  const [base, tallest] = [64, 46];
  const bins = measure.histogram.length;
  const width = PLOT.side / bins;
  const low = Math.min(measure.best, measure.worst);
  const range = Math.log(Math.max(measure.best, measure.worst) / low);
  const most = Math.max(...measure.histogram);
  measure.histogram.forEach((count, bin) => {
    const x = PLOT.left + width * (measure.best === low ? bin : bins - 1 - bin);
    const code = Math.round(CODE.first + (bin + 0.5) / bins * (CODE.last - CODE.first));
    const fill = cssColour(colours.colours[code]);
    addShape(svg, "rect", { x, y: base + 3, width: width + 0.6, height: 8, fill });
    if (count === 0) return;
    const height = tallest * (0.6 + Math.log(count)) / (0.6 + Math.log(most));
    const bar = addShape(svg, "rect", { class: "bar", x: x + 0.5, y: base - height, width: width - 1, height, fill });
    addShape(bar, "title", {}, `${count} near ${readable(cellValue(measure, code))} ${measure.unit}`);
  });
  for (let tick = 0; tick <= 4; tick++) {
    const anchor = tick === 0 ? "start" : tick === 4 ? "end" : "middle";
    addShape(svg, "text", { x: PLOT.left + PLOT.side * tick / 4, y: base + 25, "text-anchor": anchor },
      readable(low * Math.exp(range * tick / 4)));
  }
  addShape(svg, "text", { x: PLOT.left - 9, y: base - 4, "text-anchor": "end" }, "pairs (log)");
  addShape(svg, "text", { x: PLOT.left - 9, y: base + 25, "text-anchor": "end" }, measure.unit);
  const x = PLOT.left + PLOT.side * Math.log(measure.reference / low) / range;
  addShape(svg, "path", { class: "median", d: `M${x} 13V${base}` });
  addShape(svg, "text", { x: Math.min(x, PLOT.width - 26), y: 10, "text-anchor": "middle" }, measure.referenceName);
}
