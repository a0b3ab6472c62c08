// The memory hierarchy with its traffic, and the same for each buffer.

import { card, div, section, span, svg, table } from "../dom.js";
import { bytes, compact, count, counted, fixed, percent } from "../format.js";

/** @import { Launch, Setting } from "../types" */

const BOX = { width: 150, height: 74 };
const COLUMNS = [0, 360, 720, 1080];
const ROWS = [6, 100, 194];

/** @param {number} column @param {number[]} rows @param {string} name @param {string} size @param {string} fact */
function memoryBox(column, [first, last = first], name, size, fact) {
  const [x, top] = [COLUMNS[column], ROWS[first]];
  const height = ROWS[last] + BOX.height - top;
  const text = (/** @type {string} */ style, /** @type {number} */ offset, /** @type {string} */ words) =>
    svg("text", { x: x + BOX.width / 2, y: top + height / 2 + offset, class: `middle ${style}` }, words);
  const box = svg("rect", { x: x + 1, y: top, width: BOX.width - 2, height, rx: 8, class: "box" });
  return svg("g", {}, box, text("name", -13, name), text("tick", 5, size), text("fact", 23, fact));
}

/** @param {number} column The one on its left. @param {number} y @param {number} weight From 0 to 1. @param {string} above @param {string} below */
function wire(column, y, weight, above, below) {
  const [left, right] = [COLUMNS[column] + BOX.width - 1, COLUMNS[column + 1] + 1];
  const thickness = weight > 0 ? 2 + 20 * Math.sqrt(weight) : 1;
  const x = (left + right) / 2;
  return svg(
    "g",
    {},
    svg("rect", {
      x: left,
      y: y - thickness / 2,
      width: right - left,
      height: thickness,
      class: weight > 0 ? "wire" : "wire idle",
    }),
    svg("text", { x, y: y - thickness / 2 - 7, class: "middle strong" }, above),
    svg("text", { x, y: y + thickness / 2 + 15, class: "middle tick" }, below),
  );
}

/** @param {Launch} launch @param {Record<string, Setting>} machine */
function hierarchy({ memory, warp_instructions }, machine) {
  const line = Number(machine.line_bytes);
  const sized = (/** @type {string} */ cache) =>
    bytes(Number(machine[`${cache}_sets`]) * Number(machine[`${cache}_ways`]) * line);
  const hits = (/** @type {number | null} */ rate) => (rate === null ? "unused" : `${percent(rate)} hits`);
  const dataLines = memory.l2_hits + memory.l2_misses - memory.code_lines_from_l2;
  const [readLines, writtenLines] = [memory.dram_read_bytes / line, memory.dram_written_bytes / line];
  const fetchBytes = memory.fetches * 4 * Number(machine.fetch_width);
  const most = Math.max(memory.requests, memory.local.passes, dataLines, readLines, writtenLines, fetchBytes / line, 1);
  const [local, data, code] = ROWS.map((top) => top + BOX.height / 2);
  const conflicts = memory.local.accesses ? `${compact(memory.local.bank_conflicts)} bank conflicts` : "unused";
  return svg(
    "svg",
    {
      viewBox: `0 0 ${COLUMNS[3] + BOX.width} 274`,
      class: "plot hierarchy",
      role: "img",
      "aria-label": "The memory hierarchy",
    },
    wire(
      0,
      local,
      memory.local.passes / most,
      counted(memory.local.passes, "pass", "passes"),
      counted(memory.local.accesses, "access", "accesses"),
    ),
    wire(
      0,
      data,
      memory.requests / most,
      counted(memory.requests, "request"),
      `${bytes(memory.read_bytes)} read, ${bytes(memory.written_bytes)} written`,
    ),
    wire(0, code, fetchBytes / line / most, counted(memory.fetches, "fetch", "fetches"), bytes(fetchBytes)),
    wire(1, data, dataLines / most, bytes(dataLines * line), counted(dataLines, "line")),
    wire(
      1,
      code,
      memory.code_lines_from_l2 / most,
      bytes(memory.code_lines_from_l2 * line),
      counted(memory.code_lines_from_l2, "line"),
    ),
    wire(2, data, readLines / most, `← ${bytes(memory.dram_read_bytes)}`, "read"),
    wire(2, code, writtenLines / most, `${bytes(memory.dram_written_bytes)} →`, "written"),
    memoryBox(
      0,
      [0, 2],
      "Warps",
      `on ${counted(Number(machine.sms), "SM")}`,
      `${compact(warp_instructions)} instructions`,
    ),
    memoryBox(1, [0], "Local memory", `${bytes(Number(machine.local_memory_bytes))} per SM`, conflicts),
    memoryBox(1, [1], "L1 data cache", `${sized("l1d")} per SM`, hits(memory.l1_hit_rate)),
    memoryBox(1, [2], "Instruction cache", `${sized("l1i")} per SM`, hits(memory.l1i_hit_rate)),
    memoryBox(
      2,
      [1, 2],
      "L2",
      `${sized("l2")}, ${counted(memory.flushes, "flush", "flushes")}`,
      hits(memory.l2_hit_rate),
    ),
    memoryBox(
      3,
      [1, 2],
      "DRAM",
      `latency ${counted(Number(machine.memory_latency), "cycle")}`,
      bytes(memory.dram_read_bytes + memory.dram_written_bytes),
    ),
  );
}

/** @param {Launch} launch @param {Record<string, Setting>} machine */
export function memorySection(launch, machine) {
  const rows = launch.buffers
    .toSorted((a, b) => b.requests - a.requests)
    .map((buffer) => [
      span("mono", buffer.name),
      bytes(buffer.bytes),
      count(buffer.accesses),
      span(buffer.requests > 2 * buffer.fewest_requests ? "worse" : "", fixed(buffer.requests_per_access, 1)),
      bytes(buffer.read_bytes),
      bytes(buffer.written_bytes),
      percent(buffer.l1_hit_rate),
      percent(buffer.l2_hit_rate),
      bytes(buffer.dram_read_bytes),
      bytes(buffer.dram_written_bytes),
    ]);
  const headings = [
    "Buffer",
    "Size",
    "Accesses",
    "Requests per access",
    "Read",
    "Written",
    "L1 hits",
    "L2 hits",
    "From DRAM",
    "To DRAM",
  ];
  return section(
    "Memory",
    "The traffic between the levels. A thicker wire carried more.",
    div("card", div("scrolls", hierarchy(launch, machine))),
    card("Buffers", null, table(headings, rows)),
  );
}
