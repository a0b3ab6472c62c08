// Axes and frames for the plots.

import { svg } from "./dom.js";

/** @typedef {{ at: number, label: string }} Tick */
/** @typedef {{ width: number, height: number, left: number, right: number, top: number, bottom: number }} Frame */

/** The least of 1, 2 and 5 times a power of ten that is no less than `rough`. @param {number} rough */
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/** @param {number} width @param {number} height @returns {Frame} */
export function frameOf(width, height) {
  return { width, height, left: 68, right: width - 20, top: 14, bottom: height - 48 };
}

/**
 * @param {Frame} frame
 * @param {{ title: string, ticks: Tick[] }} x
 * @param {{ title: string, ticks: Tick[] }} y
 * @param {import("./dom.js").Child[]} marks
 */
export function plot({ width, height, left, right, top, bottom }, x, y, marks) {
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: "plot", role: "img", "aria-label": `${y.title} by ${x.title}` },
    y.ticks.flatMap(({ at, label }) => [
      svg("line", { x1: left, x2: right, y1: at, y2: at, class: "grid" }),
      svg("text", { x: left - 8, y: at + 4, class: "tick end" }, label),
    ]),
    x.ticks.flatMap(({ at, label }) => [
      svg("line", { x1: at, x2: at, y1: top, y2: bottom, class: "grid" }),
      svg("text", { x: at, y: bottom + 18, class: "tick middle" }, label),
    ]),
    svg("text", { x: (left + right) / 2, y: height - 8, class: "axis middle" }, x.title),
    svg("text", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, class: "axis middle" }, y.title),
    marks,
  );
}
