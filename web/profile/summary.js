// The headline figures, the advice, and where the cycles went.

import { card, div, figure, html, section, span, table } from "../dom.js";
import { bytes, compact, count, counted, fixed, percent } from "../format.js";
import { causeList, familyKey, meter, stallBar } from "../stalls.js";

/** @import { Advice, Launch, Legend } from "../types" */

/** @type {Record<string, string>} */
const LIMITS = {
  warps_per_sm: "warp slots",
  groups_per_sm: "group slots",
  local_memory_bytes: "local memory",
  vector_registers: "vector registers",
  scalar_registers: "scalar registers",
};

/** @param {Launch} launch @param {Legend} legend @param {(advice: Advice) => void} showCode */
export function summarySection(launch, legend, showCode) {
  const { occupancy, memory, branch } = launch;
  const figures = [
    figure(
      "Cycles",
      (launch.cycles_are_estimate ? "~" : "") + count(launch.cycles),
      counted(launch.warp_instructions, "warp instruction"),
    ),
    figure("IPC", fixed(launch.ipc), "over the whole chip"),
    figure(
      "Lane use",
      percent(launch.lane_use),
      `${compact(branch.divergent)} of ${compact(branch.executed)} branches split`,
    ),
    figure("Occupancy", percent(occupancy.achieved), `limited by ${occupancy.limit_in_words}`),
    figure("L1 hit rate", percent(memory.l1_hit_rate), `${fixed(memory.requests_per_access, 1)} requests per access`),
    figure(
      "DRAM traffic",
      bytes(memory.dram_read_bytes + memory.dram_written_bytes),
      `L2 hit rate ${percent(memory.l2_hit_rate)}`,
    ),
  ];
  const advice = launch.advice.map((item, index) => adviceItem(item, index, showCode));
  const bar = div("whole-bar", stallBar(legend, launch.stalls, launch.warp_cycles));
  const went = card(
    "Where the cycles went",
    counted(launch.warp_cycles, "warp cycle"),
    bar,
    familyKey(legend),
    causeList(legend, launch.stalls, 8),
  );
  const summary = section(
    "Summary",
    "",
    div("figures", figures),
    div(
      "pair",
      card("Advice", null, advice.length ? advice : html("p", { class: "quiet" }, "No one cause stands out.")),
      went,
    ),
  );
  summary.classList.add("untitled");
  return summary;
}

/** @param {Advice} advice @param {number} index @param {(advice: Advice) => void} showCode */
function adviceItem(advice, index, showCode) {
  const { title, evidence, remedy, pc, line } = advice;
  const link =
    (pc || line !== null) &&
    html("button", { class: "link", click: () => showCode(advice) }, line ? `line ${line} →` : `${pc} →`);
  const text = div(
    "",
    div("advice-head", html("h4", {}, title), link),
    html("p", {}, evidence.replace(/^line/, "Line")),
    html("p", { class: "remedy" }, remedy),
  );
  return div("advice", span("rank", String(index + 1)), text);
}

/** @param {Launch} launch */
export function unitsSection({ units, occupancy }) {
  const rows = units.flatMap(({ label, operations, busy }) => [
    span("", label),
    meter(busy, "accent"),
    span("number strong", percent(busy)),
    span("number quiet", count(operations)),
  ]);
  const limits = occupancy.limits.map(({ key, capacity, per_group, groups }) => {
    const amount = key === "local_memory_bytes" ? bytes : count;
    const name = span(
      key === occupancy.limit ? "strong" : "",
      LIMITS[key] ?? "groups in the launch",
      key === occupancy.limit && span("tag", "the limit"),
    );
    return [name, amount(capacity), key in LIMITS ? amount(per_group) : "", compact(groups)];
  });
  const resident = `${fixed(occupancy.mean_warps_per_sm, 1)} of ${occupancy.warps_per_sm} warps per SM on average`;
  return section(
    "Units",
    "What was busy, and how many warps there were to keep it so.",
    div(
      "pair",
      card("Unit use", "share of cycles, and operations", div("meters", rows)),
      card("Occupancy", resident, table(["Resource", "Available", "Per group", "Groups per SM"], limits)),
    ),
  );
}
