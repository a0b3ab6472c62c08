// The data that `src/profile/page.rs` and `src/sweep/results.rs` put in their pages.

export type Stalls = Record<string, number>;

export interface Legend {
  causes: { key: string; label: string; family: string }[];
  families: { key: string; label: string }[];
}

export interface Global {
  accesses: number;
  requests: number;
  fewest_requests: number;
  read_bytes: number;
  written_bytes: number;
  served_by_l1: number;
  served_by_l2: number;
  served_by_dram: number;
  requests_per_access: number | null;
  l1_hit_rate: number | null;
}

export interface Backing {
  l2_hits: number;
  l2_misses: number;
  l2_hit_rate: number | null;
  dram_read_bytes: number;
  dram_written_bytes: number;
}

export interface Local {
  accesses: number;
  passes: number;
  bank_conflicts: number;
  passes_per_access: number | null;
}

export interface Tally {
  executed: number;
  thread_instructions: number;
  stalls: Stalls;
  cost: Stalls;
  global?: Global;
  local?: Local;
  branch?: { executed: number; divergent: number; divergence: number | null };
}

export interface Place {
  file: string | null;
  line: number | null;
}

export interface PcRow extends Tally, Place {
  pc: string;
  instruction: string;
  function: string | null;
  buffer?: string;
  stride?: number;
}

export interface Advice extends Place {
  title: string;
  weight: number;
  pc: string | null;
  evidence: string;
  remedy: string;
}

export interface Change<T> {
  name: string;
  before: T;
  after: T;
}

export interface Comparison {
  file: string;
  kernel: string;
  speedup: number;
  machine: Change<Setting>[];
  figures: (Change<number> & { more_is_better: boolean })[];
  stalls: Change<number>[];
  lines: Change<number>[];
}

export interface Track {
  sm: number;
  slot: number;
  /** For each bin, a character for each family. */
  shares: string;
  /** For each bin, a place in `by_pc`. */
  rows: number[];
  residences: [from: number, to: number, group: number, warp: number][];
}

export interface Timeline {
  from: number;
  to: number;
  bin_cycles: number;
  steps: number;
  zero: number;
  tracks: Track[];
  dram_transfers: number[];
  flush_cycles: number[];
}

export interface Launch {
  kernel: string;
  groups: number[];
  local_size: number[];
  lanes: number;
  cycles: number;
  cycles_are_estimate: boolean;
  warp_instructions: number;
  warp_cycles: number;
  stalls: Stalls;
  ipc: number;
  lane_use: number;
  branch: NonNullable<Tally["branch"]>;
  occupancy: {
    achieved: number;
    mean_warps_per_sm: number;
    warps_per_sm: number;
    limit: string;
    limit_in_words: string;
    limits: { key: string; capacity: number; per_group: number; groups: number }[];
  };
  units: { label: string; operations: number; busy: number }[];
  memory: Global &
    Backing & {
      local: Local;
      fetches: number;
      l1i_hit_rate: number | null;
      code_lines_from_l2: number;
      flushes: number;
    };
  buffers: (Global & Backing & { name: string; bytes: number })[];
  roofline: {
    arithmetic: string;
    operations: number;
    operations_per_cycle: number;
    peak_operations_per_cycle: number;
    levels: { level: string; bytes: number; operations_per_byte: number | null; peak_bytes_per_cycle: number }[];
  };
  advice: Advice[];
  baseline?: Comparison;
  by_function: (Tally & { function: string | null })[];
  by_line: (Tally & Place)[];
  by_pc: PcRow[];
  sources: { file: string; lines: [number, string][] }[];
  timeline: Timeline;
}

export type Setting = string | number | boolean;

export interface ProfilePage {
  version: string;
  machine: Record<string, Setting>;
  findings: { message: string }[];
  notes: { message: string }[];
  legend: Legend;
  launch_count: number;
  total_cycles: number;
  /** An application's page has a row for each kernel, with the sums of its launches and the detail of one. */
  lists_kernels?: true;
  launches: {
    number: number;
    kernel: string;
    launches?: number;
    cycles: number;
    stalls: Stalls;
    detail: Launch | null;
  }[];
}

export interface Point {
  input: string;
  set: Record<string, Setting>;
  local_size: string;
  speedup: number | null;
  problem: string | null;
  totals: {
    cycles: number | null;
    ipc: number | null;
    occupancy: number | null;
    l1_hit_rate: number | null;
    l2_hit_rate: number | null;
    dram_bytes: number | null;
    stalls: Stalls | null;
  } | null;
}

export interface SweepPage {
  version: string;
  legend: Legend;
  inputs: string[];
  axes: { key: string; values: Setting[] }[];
  launches_differ: boolean;
  points: Point[];
}
