// Puts the sweep's page together.

import { card, div, figure, html, masthead, menu, pageData, section, span, table } from "../dom.js";
import { bytes, compact, count, counted, fixed, greatest, percent } from "../format.js";
import { familyKey, stallBar, total } from "../stalls.js";
import { heatMap, linePlot } from "./plots.js";

/** @import { Point, SweepPage } from "../types" */
/** @import { Dimension, Metric } from "./plots.js" */

const MOST_ROWS = 500;

const sweep = /** @type {SweepPage} */ (pageData());

/** @type {Metric[]} */
const METRICS = [
  { name: "Cycles", of: (point) => point.totals?.cycles, show: count, tick: compact, lessIsBetter: true },
  { name: "Speed-up", of: (point) => point.speedup, show: fixed },
  { name: "IPC", of: (point) => point.totals?.ipc, show: fixed },
  { name: "Occupancy", of: (point) => point.totals?.occupancy, show: percent },
  { name: "L1 hits", of: (point) => point.totals?.l1_hit_rate, show: percent },
  { name: "L2 hits", of: (point) => point.totals?.l2_hit_rate, show: percent },
  { name: "DRAM", of: (point) => point.totals?.dram_bytes, show: bytes, lessIsBetter: true },
];

/** @type {Dimension[]} */
const dimensions = [
  ...sweep.axes.map(({ key, values }) => ({
    name: key,
    values: values.map(String),
    of: (/** @type {Point} */ point) => String(point.set[key]),
  })),
  { name: "input", values: sweep.inputs, of: (point) => point.input },
];
const varied = dimensions.filter(({ values }) => values.length > 1);

/** What tells one point from another. @type {Pick<Dimension, "name" | "of">[]} */
const columns = [...varied];
if (sweep.launches_differ) columns.push({ name: "local size", of: (point) => point.local_size });

/** @param {Point} point */
function settingsOf(point) {
  return columns.map(({ name, of }) => `${name} = ${of(point)}`).join(", ");
}

function headlineFigures() {
  const ran = sweep.points
    .filter(({ speedup }) => speedup !== null)
    .sort((a, b) => (b.speedup ?? 0) - (a.speedup ?? 0));
  const [best, worst] = [ran[0], ran.at(-1)];
  const failed = sweep.points.filter(({ problem }) => problem).length;
  return div(
    "figures",
    figure("Points", count(sweep.points.length), failed ? `${count(failed)} could not run or went wrong` : "all ran"),
    best && figure("Best speed-up", `${fixed(best.speedup)}×`, settingsOf(best)),
    worst && figure("Worst", `${fixed(worst.speedup)}×`, settingsOf(worst)),
  );
}

function plotsSection() {
  const body = div("");
  let metric = METRICS[0];
  /** Two dimensions are plotted, and each of the others is held at a value. */
  const plotted = varied.slice(0, 2);
  const held = new Map(varied.map((dimension) => [dimension, 0]));
  const draw = () => {
    const others = varied.filter((dimension) => !plotted.includes(dimension));
    const points = sweep.points.filter((point) =>
      others.every((other) => other.of(point) === other.values[held.get(other) ?? 0]),
    );
    /** @param {number} place */
    const dimensionMenu = (place) =>
      menu(
        place ? "and" : "by",
        varied.map(({ name }) => name),
        varied.indexOf(plotted[place]),
        (index) => {
          if (plotted[1 - place] === varied[index]) plotted[1 - place] = plotted[place];
          plotted[place] = varied[index];
          draw();
        },
      );
    const menus = [
      menu(
        "Plot",
        METRICS.map(({ name }) => name),
        METRICS.indexOf(metric),
        (index) => {
          metric = METRICS[index];
          draw();
        },
      ),
      ...(others.length ? [0, 1].map(dimensionMenu) : []),
      ...others.map((other) =>
        menu(`with ${other.name} at`, other.values, held.get(other) ?? 0, (index) => {
          held.set(other, index);
          draw();
        }),
      ),
    ];
    const plots = plotted.map((along, at) => linePlot(points, metric, along, plotted[1 - at]));
    body.replaceChildren(
      div(
        "stack",
        div("controls", menus),
        div("pair", plots),
        plotted[1] && heatMap(points, metric, plotted[0], plotted[1]),
      ),
    );
  };
  draw();
  const caveat = sweep.launches_differ ? " The local size follows the machine, so the launches differ." : "";
  return section("Plots", `Speed-up is over the first point of each input that ran rightly.${caveat}`, body);
}

function pointsSection() {
  const body = div("");
  const longest = greatest(sweep.points.map(({ totals }) => totals?.cycles ?? 0));
  /** @param {Point} point */
  const row = (point) => {
    const settings = columns.map(({ of }) => span("mono", of(point)));
    const { stalls, cycles } = point.totals ?? {};
    if (point.problem) return [...settings, span("worse", point.problem)];
    const bar = stalls && cycles ? stallBar(sweep.legend, stalls, (total(stalls) * longest) / cycles) : "";
    return [...settings, bar, ...METRICS.map(({ of, show }) => show(of(point)))];
  };
  /** @param {Metric} [order] */
  const draw = (order) => {
    const merit = (/** @type {Point} */ point) =>
      order?.lessIsBetter ? -(order.of(point) ?? Number.MAX_VALUE) : (order?.of(point) ?? -1);
    const points = sweep.points.toSorted((a, b) => merit(b) - merit(a)).slice(0, MOST_ROWS);
    const sorters = METRICS.map((metric) =>
      html(
        "button",
        { class: "sorter", "aria-pressed": metric === order, click: () => draw(metric === order ? undefined : metric) },
        metric.name,
      ),
    );
    body.replaceChildren(
      table([...columns.map(({ name }) => name), "Cycles by cause", ...sorters], points.map(row), columns.length + 1),
    );
  };
  draw();
  const cut = sweep.points.length > MOST_ROWS ? ` The first ${MOST_ROWS} show; the CSV file has all.` : "";
  return section(
    "Points",
    `Choose a heading to put the best first.${cut}`,
    card(counted(sweep.points.length, "point"), familyKey(sweep.legend), body),
  );
}

document.body.replaceChildren(
  masthead(
    "sweep",
    sweep.inputs.length === 1 ? sweep.inputs[0] : counted(sweep.inputs.length, "input"),
    sweep.axes.map(
      ({ key, values }) => `${key} = ${values.length > 8 ? `${values[0]} … ${values.at(-1)}` : values.join(", ")}`,
    ),
  ),
  html("main", {}, html("section", {}, headlineFigures()), varied.length > 0 && plotsSection(), pointsSection()),
  html("footer", {}, `ventus-emu ${sweep.version}`),
);
