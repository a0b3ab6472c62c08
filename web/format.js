// Figures as people read them. A missing one is a dash.

/** @typedef {number | null | undefined} Maybe */

const NONE = "–";
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Maybe} value */
export function count(value) {
  return value == null ? NONE : GROUPED.format(value);
}

/** @param {Maybe} value */
export function compact(value) {
  return value == null ? NONE : SHORT.format(value);
}

/** @param {Maybe} value */
export function fixed(value, digits = 2) {
  return value == null ? NONE : value.toFixed(digits);
}

/** @param {Maybe} share */
export function percent(share) {
  if (share == null || !Number.isFinite(share)) return NONE;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share === 0 || share === 1 ? 0 : 1)}%`;
}

/** @param {Maybe} value */
export function bytes(value) {
  if (value == null) return NONE;
  const power = Math.min(3, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${Number((value / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} value @param {string} noun */
export function counted(value, noun, plural = `${noun}s`) {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** @param {number[]} values It may be too long to spread into arguments. */
export function greatest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}
