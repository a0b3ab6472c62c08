// The zoomable timeline of SMs and warps.

import { roundStep } from "../chart.js";
import { div, html, section, span } from "../dom.js";
import { count, counted, fixed, percent } from "../format.js";
import { familyKey, swatch } from "../stalls.js";
import { bandsOf } from "./bands.js";
import { placeName } from "./code.js";

/** @import { Launch, Legend, Track } from "../types" */
/** @import { Band } from "./bands.js" */
/** @typedef {{ band: Band, top: number, height: number, track?: Track, sm?: number }} Strip */

const GUTTER = 78;
const RULER = 26;
const HEIGHTS = { sm: 44, warp: 15, chip: 20 };
/** No column is drawn narrower. */
const COLUMN = 2;
const FEWEST_BINS = 16;
/** With more warps than this, one SM shows its own at a time. */
const MOST_OPEN_WARPS = 64;

class TimelineView {
  /** @param {Launch} launch @param {Legend} legend @param {number} lineBytes */
  constructor(launch, legend, lineBytes) {
    this.launch = launch;
    this.legend = legend;
    this.lineBytes = lineBytes;
    this.data = bandsOf(
      launch.timeline,
      legend.families.map(({ key }) => key),
    );
    this.opensAll = launch.timeline.tracks.length <= MOST_OPEN_WARPS;
    this.open = new Set(this.opensAll ? this.data.sms.keys() : [0]);
    /** In bins, and not whole. */
    this.from = 0;
    this.length = this.data.bins;
    /** @type {Strip[]} */
    this.strips = [];
    this.drawIsDue = false;
    this.canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": "What each warp does over time" });
    this.tip = html("div", { class: "tip", hidden: true });
    this.range = span("quiet range");
  }

  get scale() {
    return (this.canvas.clientWidth - GUTTER) / this.length;
  }

  /** @param {number} bin */
  cycleAt(bin) {
    const { from, to, bin_cycles } = this.launch.timeline;
    return Math.min(to, Math.round(from + bin * bin_cycles));
  }

  /** @param {number} factor @param {number} x The place that stays put. */
  zoom(factor, x = (this.canvas.clientWidth + GUTTER) / 2) {
    const fixedBin = this.from + (x - GUTTER) / this.scale;
    this.length = Math.min(this.data.bins, Math.max(FEWEST_BINS, this.length / factor));
    this.from = fixedBin - (x - GUTTER) / this.scale;
    this.pan(0);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.from = Math.max(0, Math.min(this.data.bins - this.length, this.from + pixels / this.scale));
    if (!this.drawIsDue) requestAnimationFrame(() => this.draw());
    this.drawIsDue = true;
  }

  /** @param {number} sm */
  toggle(sm) {
    const wasOpen = this.open.delete(sm);
    if (!this.opensAll) this.open.clear();
    if (!wasOpen) this.open.add(sm);
    this.draw();
  }

  layOut() {
    let top = RULER;
    /** @param {Omit<Strip, "top">} strip @param {number} gap */
    const place = (strip, gap) => this.strips.push({ ...strip, top: (top += gap + strip.height) - strip.height });
    this.strips = [];
    this.data.sms.forEach(({ band, warps }, sm) => {
      place({ band, sm, height: HEIGHTS.sm }, sm ? 14 : 4);
      if (this.open.has(sm)) warps.forEach((warp, at) => place({ ...warp, height: HEIGHTS.warp }, at ? 2 : 6));
    });
    place({ band: this.data.flushes, height: HEIGHTS.chip }, 14);
    place({ band: this.data.dram, height: HEIGHTS.chip }, 4);
    return top + 2;
  }

  /** How many bins make a column. */
  get columnBins() {
    return Math.ceil(COLUMN / this.scale);
  }

  draw() {
    this.drawIsDue = false;
    const { canvas } = this;
    const pen = canvas.getContext("2d");
    if (!pen || canvas.clientWidth <= GUTTER) return;
    const [width, height] = [canvas.clientWidth, this.layOut()];
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    pen.textBaseline = "middle";

    for (const { band, top, height, sm } of this.strips) {
      pen.font = `${sm === undefined ? "" : "600 "}11px ${style.fontFamily}`;
      pen.fillStyle = colour(sm === undefined ? "quiet" : "ink");
      pen.fillText(
        sm === undefined ? band.label : `${this.open.has(sm) ? "▾" : "▸"} ${band.label}`,
        sm === undefined ? 12 : 0,
        top + height / 2,
      );
      pen.fillStyle = colour("well");
      pen.fillRect(GUTTER, top, width - GUTTER, height);
    }
    pen.beginPath();
    pen.rect(GUTTER, 0, width, height);
    pen.clip();
    pen.fillStyle = colour("quiet");
    this.drawRuler(pen);
    pen.font = `10px ${colour("mono")}`;
    for (const strip of this.strips) this.drawStrip(pen, strip, colour);

    const { bin_cycles } = this.launch.timeline;
    const shown = `cycles ${count(this.cycleAt(this.from))} to ${count(this.cycleAt(this.from + this.length))}`;
    this.range.textContent = bin_cycles > 1 ? `${shown}, in steps of ${count(bin_cycles)}` : shown;
  }

  /** @param {number} bin */
  xOf(bin) {
    return Math.round(GUTTER + (bin - this.from) * this.scale);
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawRuler(pen) {
    const { from, bin_cycles } = this.launch.timeline;
    const step = Math.max(1, roundStep((90 / this.scale) * bin_cycles));
    for (
      let cycle = Math.ceil(this.cycleAt(this.from) / step) * step;
      cycle <= this.cycleAt(this.from + this.length);
      cycle += step
    ) {
      const x = this.xOf((cycle - from) / bin_cycles);
      pen.fillRect(x, 8, 1, RULER - 8);
      pen.fillText(count(cycle), x + 5, 14);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Strip} strip @param {(name: string) => string} colour */
  drawStrip(pen, { band, top, height, track }, colour) {
    const { columnBins, scale } = this;
    const first = Math.floor(this.from / columnBins) * columnBins;
    const end = Math.min(this.data.bins, Math.ceil(this.from + this.length));
    const xOf = (/** @type {number} */ bin) => Math.round(GUTTER + (bin - this.from) * scale);
    const filled = new Float64Array(Math.ceil((end - first) / columnBins));
    band.colours.forEach((name, layer) => {
      pen.fillStyle = colour(name);
      for (let column = 0, bin = first; bin < end; column++, bin += columnBins) {
        const next = Math.min(bin + columnBins, this.data.bins);
        const below = Math.round(filled[column]);
        const above = Math.round((filled[column] += band.mean(bin, next, layer) * height));
        if (above > below) pen.fillRect(xOf(bin), top + height - above, xOf(next) - xOf(bin), above - below);
      }
    });
    if (!track || this.launch.timeline.bin_cycles > 1 || scale < 12) return;
    // Each instruction is named where it stands in the collector, just after its issue.
    pen.fillStyle = "#14202e";
    for (let bin = Math.max(0, first - 3); bin < end; bin++) {
      if (band.mean(bin, bin + 1, 0) === 0) continue;
      const [name] = this.launch.by_pc[track.rows[bin]].instruction.split(" ");
      pen.fillText(name, xOf(bin + 1) + 2, top + height / 2 + 0.5, 3 * scale - 4);
    }
  }

  /** @param {MouseEvent} event */
  under({ offsetX, offsetY }) {
    const strip = this.strips.find(({ top, height }) => offsetY >= top && offsetY < top + height);
    const bin = Math.floor((this.from + (offsetX - GUTTER) / this.scale) / this.columnBins) * this.columnBins;
    const inside = offsetX >= GUTTER && bin >= 0 && bin < this.data.bins;
    return { strip, bins: inside ? [bin, Math.min(bin + this.columnBins, this.data.bins)] : undefined };
  }

  /** @param {Strip} strip @param {number[]} bins */
  describe({ band, track }, [from, to]) {
    const [first, end] = [this.cycleAt(from), this.cycleAt(to)];
    const when = div(
      "quiet",
      end - first === 1 ? `cycle ${count(first)}` : `cycles ${count(first)} to ${count(end - 1)}`,
    );
    if (band === this.data.dram) {
      const rate =
        (band.mean(from, to, 0) * this.data.mostTransfers * this.lineBytes) / this.launch.timeline.bin_cycles;
      return [div("strong", `DRAM: ${fixed(rate, 1)} bytes per cycle`), when];
    }
    const shares = band.colours
      .map((key, layer) => ({ key, share: band.mean(from, to, layer) }))
      .filter(({ share }) => share > 0);
    const causes = shares.map(({ key, share }) =>
      div(
        "",
        swatch(key),
        `${this.legend.families.find((family) => family.key === key)?.label} `,
        span("quiet", `${Math.round(100 * share)}%`),
      ),
    );
    if (band === this.data.flushes)
      return [div("strong", `L2 is flushing ${percent(band.mean(from, to, 0))} of the time`), when];
    const stay = track?.residences.findLast(([start, stop]) => start < end && stop > first);
    const row = track && shares.length ? this.launch.by_pc[track.rows[from]] : undefined;
    const title = stay ? `${band.label}: group ${stay[2]}, warp ${stay[3]}` : band.label;
    return [div("strong", title), when, ...causes, div("mono", row && `${row.instruction}  ${placeName(row)}`)];
  }

  /** @param {MouseEvent} event */
  point(event) {
    const { strip, bins } = this.under(event);
    this.tip.hidden = !strip || !bins;
    if (!strip || !bins) return;
    this.tip.replaceChildren(...this.describe(strip, bins));
    const fitsRight = event.offsetX + this.tip.offsetWidth + 20 < this.canvas.clientWidth;
    this.tip.style.left = `${event.offsetX + (fitsRight ? 16 : -16 - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${Math.max(0, Math.min(event.offsetY + 12, this.canvas.clientHeight - this.tip.offsetHeight))}px`;
  }

  listen() {
    const { canvas } = this;
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => (event.buttons & 1 ? this.pan(-event.movementX) : this.point(event));
    canvas.onpointerleave = () => (this.tip.hidden = true);
    canvas.onclick = (event) => {
      const sm = this.under(event).strip?.sm;
      if (event.offsetX < GUTTER && sm !== undefined) this.toggle(sm);
    };
    canvas.ondblclick = ({ offsetX }) => offsetX >= GUTTER && this.zoom(4, offsetX);
    canvas.onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), event.offsetX);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX);
      else return;
      event.preventDefault();
    };
    /** @type {Record<string, () => void>} */
    const keys = {
      w: () => this.zoom(1.5),
      s: () => this.zoom(1 / 1.5),
      a: () => this.pan(-80),
      d: () => this.pan(80),
    };
    canvas.onkeydown = ({ key }) => void keys[key]?.();
    new ResizeObserver(() => this.pan(0)).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }
}

/** @param {Launch} launch @param {Legend} legend @param {number} lineBytes */
export function timelineSection(launch, legend, lineBytes) {
  const { bin_cycles, from, to } = launch.timeline;
  if (from >= to) return section("Timeline", `The launch ends before cycle ${count(from)}, where --cycles begins.`);
  const view = new TimelineView(launch, legend, lineBytes);
  view.listen();
  /** @param {string} text @param {string} name @param {number} factor */
  const button = (text, name, factor) => html("button", { "aria-label": name, click: () => view.zoom(factor) }, text);
  const controls = div(
    "controls",
    view.range,
    button("−", "Zoom out", 0.5),
    button("+", "Zoom in", 2),
    button("All", "Show all", 0),
  );
  const finer =
    bin_cycles > 1
      ? ` A step is ${counted(bin_cycles, "cycle")}; for single cycles, profile again with --cycles FROM:TO.`
      : "";
  return section(
    "Timeline",
    `Drag to pan. Double-click, pinch or Ctrl-scroll to zoom.${finer}`,
    div(
      "card flush",
      div("toolbar", familyKey(legend), controls),
      div("timeline", div("frame", view.canvas, view.tip)),
    ),
  );
}
