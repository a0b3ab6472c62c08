// What changed since the baseline.

import { card, div, html, section, span, table } from "../dom.js";
import { bytes, count, fixed, greatest, percent } from "../format.js";
import { meter } from "../stalls.js";

/** @import { Change, Comparison } from "../types" */

/** @type {Record<string, (value: number) => string>} */
const FIGURE_FORMATS = {
  IPC: fixed,
  "lane use": percent,
  occupancy: percent,
  "requests per access": fixed,
  "L1 hit rate": percent,
  "DRAM bytes read": bytes,
  "DRAM bytes written": bytes,
};

/** @param {Change<number>} change @param {boolean} moreIsBetter */
function delta({ before, after }, moreIsBetter) {
  if (before === after) return span("quiet", "same");
  const text = before === 0 ? "new" : (after > before ? "+" : "−") + percent(Math.abs(after / before - 1));
  return span(after > before === moreIsBetter ? "better" : "worse", text);
}

/** @param {string} title @param {Change<number>[]} changes @param {string} style The names' class. */
function cycleChanges(title, changes, style) {
  const most = greatest(changes.flatMap(({ before, after }) => [before, after]));
  const rows = changes
    .slice(0, 8)
    .map((change) => [
      html("span", { class: `clipped ${style}`, title: change.name }, change.name),
      div("twin", meter(change.before / most, "not_chosen"), meter(change.after / most, "accent")),
      count(change.before),
      count(change.after),
    ]);
  return rows.length > 0 && card(title, "warp cycles", table(["", "", "Before", "Now"], rows, 2));
}

/** @param {Comparison} comparison */
export function changesSection({ file, kernel, speedup, machine, figures, stalls, lines }) {
  const factor = `${fixed(Math.max(speedup, 1 / speedup))}× as ${speedup > 1 ? "fast" : "slow"}`;
  const verdict =
    speedup === 1 ? span("verdict", "The same cycles") : span(`verdict ${speedup > 1 ? "better" : "worse"}`, factor);
  const rows = figures.map((change) => {
    const format = FIGURE_FORMATS[change.name] ?? count;
    return [change.name, format(change.before), format(change.after), delta(change, change.more_is_better)];
  });
  const settings = machine.map(({ name, before, after }) => [
    html("code", {}, name),
    String(before),
    String(after),
    "",
  ]);
  return section(
    "Changes",
    `Since ${kernel} in ${file}.`,
    div(
      "pair",
      card("Figures", verdict, table(["", "Before", "Now", "Change"], [...rows, ...settings])),
      div("stack", cycleChanges("By cause", stalls, ""), cycleChanges("By line", lines, "mono")),
    ),
  );
}
