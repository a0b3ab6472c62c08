// The source beside its instructions, each row with its heat and its stalls.

import { card, div, html, menu, section, span, table } from "../dom.js";
import { bytes, count, fixed, greatest, percent } from "../format.js";
import { causeList, familyKey, stallBar, total } from "../stalls.js";

/** @import { Advice, Launch, Legend, PcRow, Place, Tally } from "../types" */

/** The browser lays out a block of rows only when it scrolls into view. */
const BLOCK_ROWS = 100;

/** @param {Place} place */
function keyOf({ file, line }) {
  return `${line}:${file}`;
}

/** @param {Place} place */
export function placeName({ file, line }) {
  return file === null ? "" : `${file.split("/").at(-1)}:${line}`;
}

/** @param {string} title @param {string[]} headings @param {HTMLElement[]} rows */
function pane(title, headings, rows) {
  const blocks = [];
  for (let first = 0; first < rows.length; first += BLOCK_ROWS) {
    const block = rows.slice(first, first + BLOCK_ROWS);
    blocks.push(html("div", { class: "block", style: `--rows: ${block.length}` }, block));
  }
  return div(
    `pane ${title}`,
    div(
      "row heading",
      headings.map((heading) => span("", heading)),
    ),
    div("rows", blocks),
  );
}

/** Scrolls its pane, and not the page. @param {HTMLElement | undefined} row */
function reveal(row) {
  const rows = row?.closest(".rows");
  if (!row || !rows) return;
  const offset = row.getBoundingClientRect().top - rows.getBoundingClientRect().top;
  if (offset < 0 || offset > rows.clientHeight - row.offsetHeight) rows.scrollTop += offset - rows.clientHeight / 3;
}

/** @param {Tally} tally @param {PcRow | undefined} row @param {number} lanes */
function facts({ executed, thread_instructions, global, local, branch }, row, lanes) {
  const served = global && [global.served_by_l1, global.served_by_l2, global.served_by_dram].map(count).join(" · ");
  const pairs = [
    ["executed", count(executed)],
    ["lane use", percent(thread_instructions / executed / lanes)],
    row?.buffer && ["buffer", row.buffer],
    row?.stride !== undefined && ["lane to lane", (row.stride < 0 ? "−" : "") + bytes(Math.abs(row.stride))],
    global && ["requests per access", fixed(global.requests_per_access, 1)],
    served && ["served by L1 · L2 · DRAM", served],
    local && ["passes per access", fixed(local.passes_per_access, 1)],
    local && ["bank conflicts", count(local.bank_conflicts)],
    branch && ["branches that split", `${count(branch.divergent)} of ${count(branch.executed)}`],
  ];
  return html(
    "dl",
    {},
    pairs.flatMap((pair) => (pair ? [html("dt", {}, pair[0]), html("dd", {}, pair[1])] : [])),
  );
}

class CodeView {
  /** @param {Launch} launch @param {Legend} legend */
  constructor(launch, legend) {
    this.launch = launch;
    this.legend = legend;
    /** @type {"cost" | "stalls"} */
    this.measure = "cost";
    this.lines = new Map(launch.by_line.map((line) => [keyOf(line), line]));
    /** @type {Map<string, HTMLElement>} */
    this.lineRows = new Map();
    /** @type {HTMLElement[]} */
    this.pcRows = [];
    const hottest = greatest(launch.by_pc.map(({ cost }) => total(cost)));
    /** A place in `by_pc`, and whether its whole line is meant. */
    this.chosen = { index: launch.by_pc.findIndex(({ cost }) => total(cost) === hottest), wholeLine: true };
    this.panes = div("panes");
    this.inspector = div("inspector");
    this.functions = div("");
    this.draw();
  }

  draw() {
    const { sources, by_pc, by_line, by_function, warp_cycles } = this.launch;
    const most = (/** @type {Tally[]} */ rows) => greatest(rows.map((row) => total(row[this.measure])));
    const [hottestLine, hottestPc] = [most(by_line.filter(({ line }) => line !== null)), most(by_pc)];
    const sourceRows = sources.flatMap(({ file, lines }) => [
      div("row file", file),
      ...lines.map(([line, text], at) => {
        const key = keyOf({ file, line });
        const choose = () =>
          this.choose(
            by_pc.findIndex((row) => keyOf(row) === key),
            true,
          );
        const row = this.row(
          this.lines.get(key),
          hottestLine,
          choose,
          span("place", String(line)),
          html("span", { class: "text", title: text.trim() }, text),
        );
        row.classList.toggle("after-gap", at > 0 && lines[at - 1][0] + 1 < line);
        this.lineRows.set(key, row);
        return row;
      }),
    ]);
    this.pcRows = by_pc.map((row, index) =>
      this.row(
        row,
        hottestPc,
        () => this.choose(index, false),
        span("place", row.pc.slice(2)),
        span("text", row.instruction),
        span("number quiet", count(row.executed)),
      ),
    );
    const listing = this.pcRows.flatMap((row, index) => {
      const name = by_pc[index].function;
      return name && name !== by_pc[index - 1]?.function ? [div("row file", name), row] : [row];
    });
    this.panes.replaceChildren(
      ...(sources.length ? [pane("source", ["share", "causes", "line", "source"], sourceRows)] : []),
      pane("listing", ["share", "causes", "pc", "instruction", "executed"], listing),
    );

    const named = by_function.toSorted((a, b) => total(b[this.measure]) - total(a[this.measure])).slice(0, 12);
    const rows = named.map((row) => [
      span("mono", row.function ?? "(unnamed)"),
      stallBar(this.legend, row[this.measure], most(named)),
      percent(total(row[this.measure]) / warp_cycles),
      count(total(row[this.measure])),
      count(row.executed),
    ]);
    const headings = ["Function", "Causes", "Share", "Warp cycles", "Executed"];
    this.functions.replaceChildren(named.length > 1 ? card("Functions", null, table(headings, rows, 2)) : "");
  }

  /** @param {Tally | undefined} tally @param {number} hottest @param {() => void} choose @param {...HTMLElement} cells */
  row(tally, hottest, choose, ...cells) {
    if (!tally) return div("row", span(""), span(""), cells);
    const cycles = total(tally[this.measure]);
    const share = span("number heat", cycles ? percent(cycles / this.launch.warp_cycles) : "");
    const keydown = (/** @type {Event} */ event) => event instanceof KeyboardEvent && event.key === "Enter" && choose();
    const attributes = {
      class: "row ran",
      style: `--heat: ${cycles / (hottest || 1)}`,
      tabindex: 0,
      click: choose,
      keydown,
    };
    return html("div", attributes, share, stallBar(this.legend, tally[this.measure], hottest), cells);
  }

  /** @param {number} index @param {boolean} wholeLine */
  choose(index, wholeLine) {
    const { by_pc, warp_cycles, lanes } = this.launch;
    const row = by_pc[index];
    this.chosen = { index, wholeLine };
    const line = row.line === null ? undefined : this.lines.get(keyOf(row));
    const shownLine = wholeLine ? line : undefined;
    const related = line ? this.pcRows.filter((_, at) => keyOf(by_pc[at]) === keyOf(row)) : [];
    const lineRow = this.lineRows.get(keyOf(row));
    this.mark([lineRow, ...related], shownLine ? lineRow : this.pcRows[index]);
    [lineRow, this.pcRows[index]].forEach(reveal);

    const tally = shownLine ?? row;
    const cycles = total(tally[this.measure]);
    const title = div(
      "",
      html("h4", { class: "mono" }, shownLine ? placeName(row) : row.instruction),
      html("p", { class: "quiet" }, `${count(cycles)} warp cycles, ${percent(cycles / warp_cycles)} of all`),
    );
    this.inspector.replaceChildren(
      title,
      causeList(this.legend, tally[this.measure], 5),
      facts(tally, shownLine ? undefined : row, lanes),
    );
  }

  /** @param {(HTMLElement | undefined)[]} related @param {HTMLElement | undefined} chosen */
  mark(related, chosen) {
    for (const old of this.panes.querySelectorAll(".chosen, .related")) old.classList.remove("chosen", "related");
    for (const row of related) row?.classList.add("related");
    chosen?.classList.add("chosen");
    reveal(chosen);
  }

  /** Call it once the view is in the page, which scrolling needs. */
  restore() {
    this.choose(this.chosen.index, this.chosen.wholeLine);
  }
}

/** @param {Launch} launch @param {Legend} legend */
export function codeSection(launch, legend) {
  const view = new CodeView(launch, legend);
  const measures = menu("Charge a wait to", ["what is waited for", "the instruction that waits"], 0, (index) => {
    view.measure = index === 0 ? "cost" : "stalls";
    view.draw();
    view.restore();
  });
  const viewer = div("card flush", div("toolbar", familyKey(legend), measures), view.panes, view.inspector);
  const element = section(
    "Code",
    "Every warp cycle, by line and by instruction. Choose a row to see its causes.",
    viewer,
    view.functions,
  );
  /** @param {Advice} advice */
  const show = (advice) => {
    const index = launch.by_pc.findIndex((row) => row.pc === advice.pc);
    if (index >= 0) view.choose(index, true);
    else view.mark([], view.lineRows.get(keyOf(advice)));
    element.scrollIntoView();
  };
  return { element, show, mounted: () => view.restore() };
}
