// The launch's arithmetic against what the machine's units and each level of its memory allow.

import { frameOf, plot } from "../chart.js";
import { card, div, html, section, span, svg, table } from "../dom.js";
import { bytes, compact, counted, percent } from "../format.js";
import { swatch } from "../stalls.js";

/** @import { Launch } from "../types" */

const LEVEL_COLOURS = ["issued", "memory", "busy", "control"];

/** Whole powers of ten around some values. @param {number[]} values @param {number} start @param {number} end */
function logAxis(values, start, end) {
  const [low, high] = [
    Math.floor(Math.log10(Math.min(...values) / 2)),
    Math.ceil(Math.log10(Math.max(...values) * 1.5)),
  ];
  const at = (/** @type {number} */ value) => start + ((Math.log10(value) - low) / (high - low)) * (end - start);
  const powers = Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step));
  return { at, least: 10 ** low, ticks: powers.map((power) => ({ at: at(power), label: compact(power) })) };
}

/** @param {Launch["roofline"]} roofline */
function rooflinePlot({ arithmetic, operations_per_cycle: rate, peak_operations_per_cycle: peak, levels }) {
  const frame = frameOf(620, 360);
  const x = logAxis(
    levels.flatMap((level) => [peak / level.peak_bytes_per_cycle, level.operations_per_byte ?? 1]),
    frame.left,
    frame.right,
  );
  const y = logAxis([rate, peak], frame.bottom, frame.top);
  const roofs = levels.map(({ peak_bytes_per_cycle: bandwidth, bytes }, index) => {
    if (bytes === 0) return null;
    const start = Math.max(x.least, y.least / bandwidth);
    const ends = { x1: x.at(start), y1: y.at(start * bandwidth), x2: x.at(peak / bandwidth), y2: y.at(peak) };
    // Two levels may have one roof, and the dashes let both show.
    return svg("line", {
      ...ends,
      class: "line",
      stroke: `var(--${LEVEL_COLOURS[index]})`,
      "stroke-dasharray": index >= 2 ? "6 6" : undefined,
    });
  });
  const ridge = peak / Math.max(...levels.map((level) => level.peak_bytes_per_cycle));
  const dots = levels.map(({ level, operations_per_byte: intensity }, index) => {
    if (intensity === null) return null;
    const place = { cx: x.at(intensity), cy: y.at(rate), r: 8.5 - index * 1.3 };
    return svg("circle", { ...place, class: "dot", fill: `var(--${LEVEL_COLOURS[index]})` }, svg("title", {}, level));
  });
  return plot(
    frame,
    { title: "operations per byte", ticks: x.ticks },
    { title: `${arithmetic} operations per cycle`, ticks: y.ticks },
    [
      ...roofs,
      svg("line", {
        x1: x.at(ridge),
        x2: frame.right,
        y1: y.at(peak),
        y2: y.at(peak),
        class: "line",
        stroke: "var(--ink)",
      }),
      svg("text", { x: frame.right - 4, y: y.at(peak) - 8, class: "end strong" }, `peak ${compact(peak)}`),
      ...dots,
    ],
  );
}

/** @param {Launch} launch */
export function rooflineSection({ roofline, cycles }) {
  const { arithmetic, operations, operations_per_cycle: rate, peak_operations_per_cycle: peak, levels } = roofline;
  if (rate === 0) return section("Roofline", "The launch does no vector arithmetic.");
  const used = levels.map((level) => level.bytes / cycles / level.peak_bytes_per_cycle);
  const rows = levels.map((level, index) => [
    span("", swatch(LEVEL_COLOURS[index]), level.level),
    bytes(level.bytes),
    compact(level.operations_per_byte),
    percent(used[index]),
  ]);
  const nearest = Math.max(rate / peak, ...used);
  const roof = nearest === rate / peak ? "arithmetic" : `${levels[used.indexOf(nearest)].level} bandwidth`;
  const verdict = `The nearest roof is ${roof}, and the launch reaches ${percent(nearest)} of it.`;
  const done = `It does ${counted(operations, `${arithmetic} operation`)}: ${compact(rate)} in a cycle, of a possible ${compact(peak)}.`;
  return section(
    "Roofline",
    "Each dot lies under the roof of its colour. One that is far below is held back by waiting, not by throughput.",
    div(
      "pair",
      div("card", rooflinePlot(roofline)),
      card(
        "Against the roofs",
        null,
        html("p", {}, `${done} ${verdict}`),
        table(["Level", "Traffic", "Operations per byte", "Bandwidth used"], rows),
      ),
    ),
  );
}
