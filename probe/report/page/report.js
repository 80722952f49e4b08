// Brings report.html to life: the maps with their hover and zoom, and the search box.
"use strict";
/* global CODE, PLOT, codeAt, cellValue, palette, readable, pixelSpan, worstIn */
/* global drawCells, drawAxes, drawMarks, drawReadings, drawHistogram */

const SMALLEST_VIEW = 32;

/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
function element(selector, within = document) {
  const found = within.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (found);
}

/** @type {(measure: Measure, code: number) => string} */
function describeCell(measure, code) {
  if (code === CODE.unmeasured) return "not measured";
  if (code === CODE.unreachable) return "unreachable";
  if (code === CODE.stalled) return "stalled: only small messages passed";
  if (code === CODE.corrupt) return "the data arrived changed";
  const value = cellValue(measure, code);
  const percent = Math.round(100 * value / measure.reference);
  return `${readable(value)} ${measure.unit} (${percent}% of ${measure.referenceName})`;
}

/** The cell that the pixel under the pointer shows.
 * @type {(event: MouseEvent, canvas: Element, cells: string, lines: number, view: View) => [number, number] | null} */
function cellUnder(event, canvas, cells, lines, view) {
  const box = canvas.getBoundingClientRect();
  const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  if (x < 0 || x >= 1 || y < 0 || y >= 1) return null;
  const span = pixelSpan(view);
  const offset = (/** @type {number} */ share) => span * Math.floor(share * Math.ceil(view.size / span));
  const index = worstIn(cells, lines, view.row + offset(y), view.column + offset(x), span);
  return [Math.floor(index / lines), index % lines];
}

/** @type {(event: MouseEvent, text: string) => void} */
function showTooltip(event, text) {
  const tooltip = element(".tooltip");
  tooltip.hidden = text === "";
  tooltip.textContent = text;
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, room))}px`;
  tooltip.style.top = `${Math.max(0, event.clientY - tooltip.offsetHeight - 10)}px`;
}

/** @type {(measure: Measure) => {measure: Measure, cells: string, figure: HTMLElement, canvas: HTMLCanvasElement}} */
function findMap(measure) {
  const figure = element(`#${measure.id}`);
  const canvas = /** @type {HTMLCanvasElement} */ (element("canvas", figure));
  canvas.style.left = `${100 * PLOT.left / PLOT.width}%`;
  canvas.style.top = `${100 * PLOT.top / PLOT.height}%`;
  canvas.style.width = `${100 * PLOT.side / PLOT.width}%`;
  canvas.style.height = `${100 * PLOT.side / PLOT.height}%`;
  element(".overlay", figure).setAttribute("viewBox", `0 0 ${PLOT.width} ${PLOT.height}`);
  element(".histogram", figure).setAttribute("viewBox", `0 0 ${PLOT.width} 94`);
  return { measure, cells: element(`#${measure.id}-cells`).textContent || "", figure, canvas };
}

/** @type {(layout: Layout) => void} */
function startMaps(layout) {
  const lines = layout.names.length;
  const maps = layout.measures.map(findMap);
  const whole = { row: 0, column: 0, size: lines };
  const darkScreen = matchMedia("screen and (prefers-color-scheme: dark)");
  let view = whole;

  const draw = (dark = darkScreen.matches) => {
    for (const { measure, cells, figure, canvas } of maps) {
      const [overlay, histogram] = [element(".overlay", figure), element(".histogram", figure)];
      const colours = palette(measure, dark);
      overlay.textContent = histogram.textContent = "";
      drawCells(canvas, cells, lines, view, colours);
      drawAxes(overlay, layout, view);
      drawReadings(overlay, cells, lines, view, measure, colours);
      drawMarks(overlay, layout, view);
      drawHistogram(histogram, measure, colours);
      overlay.classList.toggle("zoomable", view.size > SMALLEST_VIEW);
      element("button", figure).hidden = view === whole;
    }
  };

  /** @type {(cell: [number, number]) => string} */
  const describe = ([row, column]) => {
    if (row === column && !layout.pooled) return "";
    const readings = maps.map((map) => describeCell(map.measure, codeAt(map.cells, row * lines + column)));
    const title = `${layout.names[row]} \u2192 ${layout.names[column]}${layout.pooled ? ", the worst pair" : ""}`;
    return [title, ...new Set(readings)].join("\n");
  };

  for (const { cells, figure, canvas } of maps) {
    const overlay = element(".overlay", figure);
    overlay.addEventListener("mousemove", (event) => {
      const cell = cellUnder(event, canvas, cells, lines, view);
      showTooltip(event, cell ? describe(cell) : "");
    });
    overlay.addEventListener("mouseleave", (event) => showTooltip(event, ""));
    overlay.addEventListener("click", (event) => {
      const cell = cellUnder(event, canvas, cells, lines, view);
      if (!cell || view.size <= SMALLEST_VIEW) return;
      const size = Math.max(SMALLEST_VIEW, Math.ceil(view.size / 8));
      const [row, column] = cell.map((line) => Math.max(0, Math.min(lines - size, line - (size >> 1))));
      view = { row, column, size };
      draw();
    });
    element("button", figure).addEventListener("click", () => {
      view = whole;
      draw();
    });
  }
  darkScreen.addEventListener("change", () => draw());
  addEventListener("beforeprint", () => draw(false));
  addEventListener("afterprint", () => draw());
  element("#maps").hidden = false;
  draw();
}

/** @type {(input: HTMLInputElement) => void} */
function startSearch(input) {
  const rows = Array.from(element("#environment").querySelectorAll("tr"));
  input.hidden = false;
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/[\s=]+/);
    for (const row of rows) {
      const text = (row.textContent || "").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    element("#matches").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  });
}

if (document.querySelector("#layout")) startMaps(JSON.parse(element("#layout").textContent || ""));
if (document.querySelector("#search")) startSearch(/** @type {HTMLInputElement} */ (element("#search")));
