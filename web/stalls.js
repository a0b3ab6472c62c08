// Warp cycles by cause, as bars and lists.

import { div, html, span } from "./dom.js";
import { count, percent, sum } from "./format.js";

/** @import { Legend, Stalls } from "./types" */

/** @param {Stalls} stalls */
export function total(stalls) {
  return sum(Object.values(stalls));
}

/** @param {string} family */
export function swatch(family) {
  return html("i", { class: "swatch", style: `background: var(--${family})` });
}

/** @param {Legend} legend @param {Stalls} stalls */
export function byFamily(legend, stalls) {
  return legend.families.map(({ key, label }) => {
    const causes = legend.causes.filter((cause) => cause.family === key);
    return { key, label, cycles: sum(causes.map((cause) => stalls[cause.key] ?? 0)) };
  });
}

/**
 * One element, because a page may have tens of thousands.
 * @param {Legend} legend @param {Stalls} stalls @param {number} full The cycles that would fill its width.
 */
export function stallBar(legend, stalls, full) {
  let reached = 0;
  const families = byFamily(legend, stalls).filter(({ cycles }) => cycles > 0);
  const stops = families.map(({ key, cycles }) => `var(--${key}) 0 ${(100 * (reached += cycles)) / full}%`);
  const title = families.map(({ label, cycles }) => `${label}: ${percent(cycles / reached)}`).join("\n");
  const style = `background: linear-gradient(90deg, ${[...stops, "transparent 0 100%"].join(", ")})`;
  return html("span", { class: "stall-bar", style, title });
}

/** @param {Legend} legend */
export function familyKey(legend) {
  return div(
    "key",
    legend.families.map(({ key, label }) => span("", swatch(key), label)),
  );
}

/** @param {number} share @param {string} colour The name of a CSS variable. */
export function meter(share, colour) {
  return span("meter", html("i", { style: `width: ${100 * Math.min(share, 1)}%; background: var(--${colour})` }));
}

/** @param {Legend} legend @param {Stalls} stalls @param {number} most How many causes to list. */
export function causeList(legend, stalls, most) {
  const whole = total(stalls);
  const causes = legend.causes.map((cause) => ({ ...cause, cycles: stalls[cause.key] ?? 0 }));
  const ranked = causes.filter(({ cycles }) => cycles > 0).sort((a, b) => b.cycles - a.cycles);
  const rows = ranked
    .slice(0, most)
    .flatMap(({ label, family, cycles }) => [
      span("", label),
      meter(cycles / ranked[0].cycles, family),
      span("number strong", percent(cycles / whole)),
      span("number quiet", count(cycles)),
    ]);
  return div("meters", rows);
}
