// A timeline's data as rows that can sum any range of bins at once, so that drawing takes no longer when zoomed out.

import { greatest } from "../format.js";

/** @import { Timeline, Track } from "../types" */

export class Band {
  /**
   * @param {string} label
   * @param {string[]} colours The name of each layer's CSS variable.
   * @param {number} bins
   * @param {(bin: number, layer: number) => number} share Of the band's height.
   */
  constructor(label, colours, bins, share) {
    this.label = label;
    this.colours = colours;
    this.sums = new Float64Array((bins + 1) * colours.length);
    for (let bin = 0, at = 0; bin < bins; bin++) {
      for (let layer = 0; layer < colours.length; layer++, at++) {
        this.sums[at + colours.length] = this.sums[at] + share(bin, layer);
      }
    }
  }

  /** @param {number} from @param {number} to @param {number} layer */
  mean(from, to, layer) {
    const layers = this.colours.length;
    return (this.sums[to * layers + layer] - this.sums[from * layers + layer]) / (to - from);
  }
}

/** @param {Timeline} timeline @param {string[]} families */
export function bandsOf(timeline, families) {
  const { tracks, zero, steps, bin_cycles, dram_transfers, flush_cycles } = timeline;
  const bins = dram_transfers.length;
  /** A track ends with its last warp. @param {Track} track @param {number} bin @param {number} layer */
  const share = (track, bin, layer) =>
    ((track.shares.charCodeAt(bin * families.length + layer) || zero) - zero) / steps;
  const sms = [...new Set(tracks.map((track) => track.sm))].map((sm) => {
    const own = tracks.filter((track) => track.sm === sm);
    /** @param {number} bin @param {number} layer */
    const mean = (bin, layer) => own.reduce((all, track) => all + share(track, bin, layer), 0) / own.length;
    const warps = own.map((track) => {
      return { track, band: new Band(`slot ${track.slot}`, families, bins, (bin, layer) => share(track, bin, layer)) };
    });
    return { band: new Band(`SM ${sm}`, families, bins, mean), warps };
  });
  const mostTransfers = greatest(dram_transfers) || 1;
  return {
    bins,
    sms,
    mostTransfers,
    flushes: new Band("L2 flush", ["flush"], bins, (bin) => flush_cycles[bin] / bin_cycles),
    dram: new Band("DRAM", ["memory"], bins, (bin) => dram_transfers[bin] / mostTransfers),
  };
}
