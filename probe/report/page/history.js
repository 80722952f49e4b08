// Draws the history's trends, and shows the part that is chosen in the picture of the cluster.
"use strict";

/** @typedef {{time: number, MBps: number}} TrendPoint */

/** @param {HTMLElement} holder @returns {TrendPoint[]} */
function trendIn(holder) {
  let minutes = 0;
  return (holder.dataset.trend || "").split(" ").filter(Boolean).map((word) => {
    const [step, MBps] = word.split(":").map(Number);
    minutes += step;
    return {time: minutes * 60000, MBps};
  });
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/** @param {TrendPoint} point */
function dayOf(point) {
  return new Date(point.time).toISOString().slice(0, 10);
}

/**
 * The points are evenly spaced: the last jobs, which matter most, would otherwise fall on one spot.
 * The scale starts at zero, so that noise looks small.
 * @param {Element} parent
 * @param {TrendPoint[]} points
 * @param {boolean} isLarge
 */
function drawTrend(parent, points, isLarge) {
  if (points.length === 0) return;
  const [width, height, left, below] = isLarge ? [720, 120, 90, 20] : [160, 36, 3, 3];
  const top = Math.max(...points.map((point) => point.MBps));
  const floor = height - below;
  const places = points.map((point, index) => ({
    cx: left + (width - left - 4) * (points.length > 1 ? index / (points.length - 1) : 1),
    cy: floor - (floor - 8) * point.MBps / top,
  }));
  const last = points[points.length - 1];
  const chart = addShape(parent, "svg", {
    class: "trend", width, viewBox: `0 0 ${width} ${height}`, role: "img",
    "aria-label": `from ${points[0].MBps} MB/s on ${dayOf(points[0])} to ${last.MBps} MB/s on ${dayOf(last)}`,
  });
  addShape(chart, "line", {x1: left, x2: width, y1: floor, y2: floor});
  addShape(chart, "polyline", {points: places.map(({cx, cy}) => `${cx},${cy}`).join(" ")});
  points.forEach((point, index) => {
    if (!isLarge && point !== last) return;
    addShape(addShape(chart, "circle", {...places[index], r: 2.5}), "title", {}, `${dayOf(point)}: ${point.MBps} MB/s`);
  });
  if (!isLarge) return;
  addShape(chart, "text", {x: left - 8, y: 12, "text-anchor": "end"}, `${top.toLocaleString("en")} MB/s`);
  addShape(chart, "text", {x: left - 8, y: floor, "text-anchor": "end"}, "0");
  addShape(chart, "text", {x: left, y: height - 4}, dayOf(points[0]));
  addShape(chart, "text", {x: width, y: height - 4, "text-anchor": "end"}, dayOf(last));
}

/** @param {string} selector @returns {HTMLElement[]} */
function allOf(selector) {
  return Array.from(document.querySelectorAll(selector));
}

/** @param {HTMLElement} cell */
function describePart(cell) {
  const section = document.createElement("section");
  section.className = cell.classList[1];
  section.appendChild(document.createElement("h3")).textContent = `${cell.title}: ${section.className}`;
  section.appendChild(document.createElement("p")).textContent = cell.dataset.words || "";
  drawTrend(section, trendIn(cell), true);
  return section;
}

function startHistory() {
  for (const holder of allOf(".spark")) drawTrend(holder, trendIn(holder), false);
  const [panel] = allOf("#chosen");
  if (!panel) return;
  const cells = allOf("#cluster .cell");
  const adapters = allOf("#adapters .cell");

  /** @param {HTMLElement | null | undefined} part an adapter stands for its node */
  const choose = (part) => {
    if (!part || !part.classList.contains("cell")) return;
    const cell = adapters.includes(part) ? cells.find((one) => part.title.startsWith(`${one.title}/`)) : part;
    if (!cell) return;
    for (const before of allOf(".cell.chosen")) before.classList.remove("chosen");
    cell.classList.add("chosen");
    panel.textContent = "";
    panel.append(...[cell, ...adapters.filter((one) => one.title.startsWith(`${cell.title}/`))].map(describePart));
    panel.hidden = false;
    if (part !== cell) cell.scrollIntoView();
  };

  allOf("#cluster")[0].addEventListener("click", (event) => {
    event.preventDefault();
    choose(/** @type {HTMLElement} */ (event.target));
  });
  const follow = () => choose(document.getElementById(location.hash.slice(1)));
  window.addEventListener("hashchange", follow);
  follow();
  const find = /** @type {HTMLInputElement} */ (allOf("#find")[0]);
  find.hidden = false;
  find.addEventListener("input", () => choose([...cells, ...adapters].find((one) => one.title === find.value.trim())));
}

startHistory();
