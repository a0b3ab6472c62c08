// A metric against one dimension of a sweep, or against two.

import { frameOf, plot, roundStep } from "../chart.js";
import { card, div, html, span, svg, table } from "../dom.js";
import { greatest } from "../format.js";
import { swatch } from "../stalls.js";

/** @import { Point } from "../types" */
/** @typedef {{ name: string, values: string[], of: (point: Point) => string }} Dimension */
/** @typedef {import("../format.js").Maybe} Maybe */
/** @typedef {{ name: string, of: (point: Point) => Maybe, show: (value: Maybe) => string, tick?: (value: number) => string, lessIsBetter?: boolean }} Metric */

const SERIES_COLOURS = ["memory", "busy", "issued", "control", "arithmetic", "barrier", "flush", "collector"];
const MOST_TICKS = 10;
const MOST_CELLS = 2500;

/** Up to `most` of some values, evenly spread from the first to the last. @param {string[]} values @param {number} most */
function spread(values, most) {
  if (values.length <= most) return values;
  return Array.from({ length: most }, (_, at) => values[Math.round((at * (values.length - 1)) / (most - 1))]);
}

/** @param {Point[]} points @param {Metric} metric @param {Dimension} along @param {Dimension | undefined} series */
export function linePlot(points, metric, along, series) {
  const frame = frameOf(560, 300);
  const most = greatest(points.map((point) => metric.of(point) ?? 0)) || 1;
  const step = roundStep(most / 5);
  const steps = Math.ceil(most / step);
  const places = new Map(along.values.map((value, at) => [value, (at + 0.5) / along.values.length]));
  const x = (/** @type {string} */ value) => frame.left + (places.get(value) ?? 0) * (frame.right - frame.left);
  const y = (/** @type {number} */ value) => frame.bottom - (value / (steps * step)) * (frame.bottom - frame.top);
  const names = series ? spread(series.values, SERIES_COLOURS.length) : [""];
  const marks = names.flatMap((name, index) => {
    const colour = `var(--${SERIES_COLOURS[index]})`;
    const own = points.filter((point) => (series?.of(point) ?? "") === name && metric.of(point) != null);
    const dots = own.map((point) => ({ cx: x(along.of(point)), cy: y(metric.of(point) ?? 0), point }));
    return [
      svg("polyline", { points: dots.map(({ cx, cy }) => `${cx},${cy}`).join(" "), class: "line", stroke: colour }),
      ...dots.map(({ cx, cy, point }) =>
        svg(
          "circle",
          { cx, cy, r: 4.5, class: "dot", fill: colour },
          svg("title", {}, `${along.of(point)}: ${metric.show(metric.of(point))}`),
        ),
      ),
    ];
  });
  const xTicks = spread(along.values, MOST_TICKS).map((label) => ({
    at: x(label),
    label: label.split("/").at(-1)?.slice(0, 18) ?? "",
  }));
  const yTicks = Array.from({ length: steps + 1 }, (_, at) => ({
    at: y(at * step),
    label: (metric.tick ?? metric.show)(at * step),
  }));
  const key =
    series &&
    div(
      "key",
      span("strong", series.name),
      names.map((name, at) => span("", swatch(SERIES_COLOURS[at]), name)),
    );
  return card(
    `${metric.name} by ${along.name}`,
    null,
    plot(frame, { title: along.name, ticks: xTicks }, { title: metric.name, ticks: yTicks }, marks),
    key,
  );
}

/** @param {Point[]} points @param {Metric} metric @param {Dimension} down @param {Dimension} across */
export function heatMap(points, metric, down, across) {
  if (down.values.length * across.values.length > MOST_CELLS) return null;
  const values = points.map(metric.of).filter((value) => value != null);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const byPlace = new Map(points.map((point) => [JSON.stringify([down.of(point), across.of(point)]), point]));
  /** @param {Point | undefined} point */
  const cell = (point) => {
    const value = point && metric.of(point);
    const merit = value == null ? 0 : (metric.lessIsBetter ? most - value : value - least) / (most - least || 1);
    return html(
      "span",
      { class: "cell", style: `--merit: ${merit}`, title: point?.problem ?? undefined },
      metric.show(value),
    );
  };
  const rows = down.values.map((row) => [
    row,
    ...across.values.map((column) => cell(byPlace.get(JSON.stringify([row, column])))),
  ]);
  return card(
    `${metric.name} by both`,
    "a stronger colour is better",
    div("heat-map", table([`${down.name} ↓  ${across.name} →`, ...across.values], rows)),
  );
}
