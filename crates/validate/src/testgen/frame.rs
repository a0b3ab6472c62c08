//! What surrounds the random instructions: the launch's shape, its memory, and the code that sets registers up and
//! stores them at the end.

use fastrand::Rng;
use ventus_base::Error;
use ventus_exec::Role;
use ventus_exec::{IMAGE, Launch};
use ventus_isa::{Addressing, Meaning, Operand, csr};
use ventus_machine::{Machine, Revision};
use ventus_program::Dump;

use super::choices::{awkward_float, awkward_integer};
use super::program::{Code, Node, Op, add_constant, op};
use super::recipe::Recipe;
use super::repertoire::Repertoire;

pub const CODE: u32 = IMAGE.start as u32;
const METADATA: u32 = 0x9100_0000;

/// Where the buffers are.
#[derive(Clone, Copy)]
struct Layout {
    patterns: u32,
    integers: u32,
    floats: u32,
    scratch: u32,
    results: u32,
    private: u32,
}

/// In this default layout the buffers do not evict each other, which makes `RtlFault::LostStoreHit` and
/// `RtlFault::HitGetsMissOffsets` rare.
const SPREAD: Layout = Layout {
    patterns: 0x9000_0000,
    integers: 0x9001_0400,
    floats: 0x9002_0800,
    scratch: 0x9010_0c00,
    results: 0x9040_0000,
    private: 0x9100_4000,
};
const CLASHING: Layout =
    Layout { integers: 0x9001_0000, floats: 0x9002_0000, scratch: 0x9010_0000, private: 0x9100_8000, ..SPREAD };

const MAX_GROUPS: u32 = 64;
/// A warp may write this many rows of a word for each lane, in global and in local memory.
pub const ROWS: u32 = 4;
/// Whole cache lines lie between warps, which avoids `RtlFault::SharedCacheLine`.
pub const WARP_STRIDE: u32 = 512;
const RESULT_STRIDE: u32 = 2048;
pub const PRIVATE_BYTES: u32 = 32;
pub const VTYPE: u32 = 0xd0;

/// The scalar registers that random instructions leave alone.
pub mod x {
    pub const OWN_GLOBAL: u32 = 2;
    pub const OWN_LOCAL: u32 = 3;
    pub const INTEGERS: u32 = 4;
    /// A loop counter or return address for each depth of nesting.
    pub const BY_DEPTH: [u32; 4] = [20, 21, 22, 23];
    pub const GROUP_GLOBAL: u32 = 24;
    pub const GROUP_LOCAL: u32 = 25;
    pub const TEMPORARY: [u32; 2] = [26, 27];
    pub const FLOATS: u32 = 28;
    pub const WARP_INDEX: u32 = 30;
    pub const FIRST_WARP_INDEX: u32 = 31;
}

pub mod v {
    pub const BY_DEPTH: [u32; 4] = [20, 21, 22, 23];
    /// Offsets within three rows: consecutive, permuted, scattered, and with repeats.
    pub const PATTERNS: [u32; 4] = [24, 25, 26, 27];
    pub const TEMPORARY: [u32; 2] = [28, 29];
    pub const ZERO: u32 = 30;
}

#[derive(Clone)]
pub struct Frame {
    pub revision: Revision,
    pub lanes: u32,
    pub warps: u32,
    pub groups: [u32; 3],
    /// The registers for random instructions. Those at odd places mostly hold floats.
    pub scalars: Vec<u32>,
    pub vectors: Vec<u32>,
    layout: Layout,
    group_slots: u32,
    rounding: u32,
    waits_for_modes: bool,
    data_seed: u64,
}

impl Frame {
    pub fn choose(
        recipe: &Recipe,
        machine: &Machine,
        repertoire: &Repertoire,
        random: &mut Rng,
    ) -> Result<Self, Error> {
        let usual_warps = [1, 1, 2, 2, 3, 4, 4, 8][random.usize(..8)].min(machine.warps_per_sm);
        let warps = recipe.warps.unwrap_or(usual_warps);
        let usual_groups = [[1, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2], [3, 1, 1], [2, 2, 1]]
            [random.usize(..if warps > 3 { 4 } else { 6 })];
        let groups = recipe.groups.map_or(usual_groups, |count| [count, 1, 1]);
        for (what, count, most) in [("warps", warps, machine.warps_per_sm), ("groups", groups[0], MAX_GROUPS)] {
            if !(1..=most).contains(&count) {
                return Err(Error::new(format!("a launch cannot have {count} {what}; it has from 1 to {most}")));
            }
        }
        let mut pool = |low: &[u32], in_sm: u32| {
            // A group takes at most half of the register file, so that groups overlap in time.
            let limit = (in_sm / warps / 2).min([64, 128, 256][random.usize(..3)]);
            let high = random.choose_multiple(32..limit, if repertoire.has("regext") { 3 } else { 0 });
            low.iter().copied().chain(high).collect()
        };
        // Because of `RtlFault::DividerRoundingMode`, all the warps of an SM must have set their mode before one
        // divides.
        let may_round =
            recipe.known_faults || groups.iter().product::<u32>() <= machine.sms && repertoire.has("barrier");
        Ok(Self {
            scalars: pool(&[1, 5, 6, 7, 8, 9, 10, 11, 16, 29], machine.scalar_registers),
            vectors: pool(&[0, 1, 2, 3, 4, 5, 6, 7, 16, 31], machine.vector_registers),
            revision: machine.revision,
            lanes: machine.lanes,
            warps,
            groups,
            layout: if recipe.known_faults { CLASHING } else { SPREAD },
            group_slots: machine.sms * machine.groups_per_sm,
            rounding: if may_round && random.bool() { random.u32(1..5) } else { 0 },
            waits_for_modes: !recipe.known_faults,
            data_seed: random.u64(..),
        })
    }

    pub fn row_bytes(&self) -> u32 {
        4 * self.lanes
    }

    pub fn dump(&self, body: &[Node]) -> Result<(Dump, Code), Error> {
        let code = self.code(body);
        let (random, items) = (&mut Rng::with_seed(self.data_seed), self.lanes * self.warps);
        let count =
            |pool: &[u32]| pool.iter().fold(32, |count, register| (register + 1).max(count)).next_multiple_of(4);
        let launch = Launch {
            kernel: "testgen".to_owned(),
            start_pc: CODE,
            metadata: METADATA,
            groups: self.groups,
            local_size: [items, 1, 1],
            global_offset: [0; 3],
            lanes: self.lanes,
            warps_per_group: self.warps,
            local_bytes: self.warps * WARP_STRIDE,
            scalar_registers: count(&self.scalars),
            vector_registers: count(&self.vectors),
            // `RtlFault::PrivateBaseStepped` makes a warp's private memory need this much room.
            private_bytes: PRIVATE_BYTES * self.warps,
            private_base: self.layout.private,
            private_slots: None,
            local_contents: Vec::new(),
        };
        let private_bytes = launch.private_bytes_per_group() * u64::from(launch.group_count().max(self.group_slots));
        let [x, y, z] = self.groups;
        let places = self.warps.next_power_of_two() * x.next_power_of_two() * y.next_power_of_two() * z;
        let mut table = |words: u32, value: fn(&mut Rng) -> u32| {
            // Each has its own stream, so that a smaller shape keeps the same values.
            let random = &mut random.fork();
            (0..words).map(|_| value(random)).collect::<Vec<_>>()
        };
        let mut dump = Dump::new(launch);
        for (name, base, words) in [
            ("integers", self.layout.integers, table(WARP_STRIDE / 4 + places, awkward_integer)),
            ("floats", self.layout.floats, table(WARP_STRIDE / 4 + places, awkward_float)),
            ("scratch", self.layout.scratch, table(places * WARP_STRIDE / 4, awkward_integer)),
            ("patterns", self.layout.patterns, self.patterns(random)),
            ("results", self.layout.results, vec![0; (places * RESULT_STRIDE / 4) as usize]),
        ] {
            dump.push(Role::Data, name, base, 0, bytemuck::cast_slice::<u32, _>(&words))?;
        }
        let metadata = [CODE, 0, 3, x * items, y, z, items, 1, 1, 0, 0, 0, 0, 0, 0, 0];
        dump.push(Role::Metadata, Role::Metadata.name(), METADATA, 0, bytemuck::cast_slice(&metadata))?;
        // The RTL fetches a little past the end.
        let padded_code = [&code.words[..], &[0; 32]].concat();
        dump.push(Role::Program, Role::Program.name(), CODE, 0, bytemuck::cast_slice(&padded_code))?;
        dump.push(Role::Private, Role::Private.name(), self.layout.private, private_bytes, &[])?;
        Ok((dump, code))
    }

    /// Returns the values of the registers `v::PATTERNS`, and then those of `v::ZERO`.
    fn patterns(&self, random: &mut Rng) -> Vec<u32> {
        let lanes = self.lanes as usize;
        let [permuted, scattered] = [1, ROWS - 1].map(|rows| {
            let mut words: Vec<_> = (0..rows * self.lanes).collect();
            random.shuffle(&mut words);
            words
        });
        let repeated = (0..lanes).map(|_| scattered[random.usize(..3)]);
        let words =
            (0..self.lanes).chain(permuted).chain(scattered[..lanes].to_vec()).chain(repeated).chain(vec![0; lanes]);
        words.map(|word| 4 * word).collect()
    }

    /// Only what the body needs is set up, so that a small body makes a small program.
    pub fn code(&self, body: &[Node]) -> Code {
        let ops: Vec<&Op> = body.iter().flat_map(Node::ops).collect();
        let ending = self.ending(&ops);
        let mut used: Vec<Operand> = ops.iter().copied().chain(&ending).flat_map(Op::registers).collect();
        let mut steps = vec![self.private_set_up(&ops)];
        used.extend(steps[0].iter().flat_map(Op::registers));
        for (registers, step) in self.set_up().into_iter().rev() {
            if registers.iter().any(|register| used.contains(register)) {
                used.extend(step.iter().flat_map(Op::registers));
                steps.push(step);
            }
        }
        steps.push(self.start());
        let mut code = Code::default();
        for op in steps.iter().rev().flatten() {
            code.push_op(op, None);
        }
        for node in body {
            code.push_node(node);
        }
        for op in &ending {
            code.push_op(op, None);
        }
        code
    }

    /// Spike needs its units switched on, and the RTL keeps CSRs from the slot's last warp.
    fn start(&self) -> Vec<Op> {
        let [t, _] = x::TEMPORARY;
        let mut ops = self.all_lanes_on();
        ops.extend([op("lui", &[t, 1 << 13]), op("csrrs", &[0, csr::MSTATUS, t]), op("addi", &[t, 0, self.rounding])]);
        ops.extend([op("csrrw", &[0, csr::FRM, t]), op("csrrw", &[0, csr::MSCRATCH, t])]);
        if self.rounding != 0 && self.waits_for_modes {
            ops.push(op("barrier", &[1]));
        }
        ops
    }

    pub fn all_lanes_on(&self) -> Vec<Op> {
        let [t, _] = x::TEMPORARY;
        vec![op("addi", &[t, 0, self.lanes]), op("vsetvli", &[t, t, VTYPE])]
    }

    /// Returns the steps that set registers up, each with the registers that it is for. A step may use those of earlier
    /// ones.
    fn set_up(&self) -> Vec<(Vec<Operand>, Vec<Op>)> {
        let scalar = |register: u32| vec![Operand::Scalar(register as u8)];
        let vector = |register: u32| vec![Operand::Vector(register as u8)];
        let ([t, _], first) = (x::TEMPORARY, x::FIRST_WARP_INDEX);
        let bits = |count: u32| count.next_power_of_two().ilog2();
        let plus_csr = |sum, term, number| [op("csrrs", &[t, number, 0]), op("add", &[sum, term, t])];

        let mut first_index = vec![op("csrrs", &[first, csr::GROUP_Z, 0])];
        for (extent, number) in [(self.groups[1], csr::GROUP_Y), (self.groups[0], csr::GROUP_X)] {
            first_index
                .extend([op("slli", &[first, first, bits(extent)])].into_iter().chain(plus_csr(first, first, number)));
        }
        first_index.push(op("slli", &[first, first, bits(self.warps)]));
        let mut steps = vec![
            (scalar(first), first_index),
            (scalar(x::WARP_INDEX), plus_csr(x::WARP_INDEX, first, csr::WARP).to_vec()),
            (scalar(x::INTEGERS), element(x::INTEGERS, self.layout.integers, x::WARP_INDEX, 4)),
            (scalar(x::FLOATS), element(x::FLOATS, self.layout.floats, x::WARP_INDEX, 4)),
            (scalar(x::OWN_GLOBAL), element(x::OWN_GLOBAL, self.layout.scratch, x::WARP_INDEX, WARP_STRIDE)),
            (scalar(x::GROUP_GLOBAL), element(x::GROUP_GLOBAL, self.layout.scratch, first, WARP_STRIDE)),
            ([scalar(x::OWN_LOCAL), scalar(x::GROUP_LOCAL)].concat(), self.local_set_up()),
        ];
        for (register, row) in v::PATTERNS.into_iter().chain([v::ZERO]).zip(0..) {
            steps.push((vector(register), load_row(register, 0, self.layout.patterns + row * self.row_bytes())));
        }
        let table = |place: u32| if place % 2 == 1 { x::FLOATS } else { x::INTEGERS };
        for (&register, place) in self.scalars.iter().zip(0..) {
            steps.push((scalar(register), vec![op("lw", &[register, 28 * place, table(place)])]));
        }
        for (&register, place) in self.vectors.iter().zip(0..) {
            steps.push((vector(register), load_row(register, table(place), 28 * place)));
        }
        steps
    }

    fn local_set_up(&self) -> Vec<Op> {
        let ([t, _], [data, _]) = (x::TEMPORARY, v::TEMPORARY);
        let mut ops = vec![
            op("csrrs", &[x::GROUP_LOCAL, csr::LOCAL_BASE, 0]),
            op("csrrs", &[t, csr::WARP, 0]),
            op("slli", &[t, t, WARP_STRIDE.ilog2()]),
            op("add", &[x::OWN_LOCAL, x::GROUP_LOCAL, t]),
        ];
        for offset in (0..ROWS).map(|row| row * self.row_bytes()) {
            ops.extend(load_row(data, x::INTEGERS, offset));
            ops.extend([op("addi", &[t, x::OWN_LOCAL, offset]), op("vse32.v", &[data, t])]);
        }
        ops
    }

    fn private_set_up(&self, body: &[&Op]) -> Vec<Op> {
        let loads = body.iter().any(|op| matches!(op.row.meaning, Meaning::Load(Addressing::Private, _)));
        let [data, _] = v::TEMPORARY;
        let fill =
            |offset| load_row(data, x::INTEGERS, offset).into_iter().chain([op("vsw.v", &[data, offset, v::ZERO])]);
        (0..if loads { PRIVATE_BYTES } else { 0 }).step_by(4).flat_map(fill).collect()
    }

    /// Stores each register that the body writes.
    fn ending(&self, body: &[&Op]) -> Vec<Op> {
        let is_written = |register| body.iter().any(|op| op.register(op.row.destination) == Some(register));
        let ([t, results], mut ops) = (x::TEMPORARY, Vec::new());
        for (&register, place) in
            self.scalars.iter().zip(0..).filter(|&(&register, _)| is_written(Operand::Scalar(register as u8)))
        {
            ops.push(op("sw", &[register, 4 * place, results]));
        }
        for (&register, row) in
            self.vectors.iter().zip(1..).filter(|&(&register, _)| is_written(Operand::Vector(register as u8)))
        {
            ops.extend([op("addi", &[t, results, 128 * row]), op("vse32.v", &[register, t])]);
        }
        let start = if ops.is_empty() {
            Vec::new()
        } else {
            element(results, self.layout.results, x::WARP_INDEX, RESULT_STRIDE)
        };
        [start, ops, vec![op("endprg", &[])]].concat()
    }
}

/// Sets `register` to the address of an element of an array.
fn element(register: u32, array: u32, index: u32, stride: u32) -> Vec<Op> {
    let [t, _] = x::TEMPORARY;
    [
        add_constant(register, 0, array),
        vec![op("slli", &[t, index, stride.ilog2()]), op("add", &[register, register, t])],
    ]
    .concat()
}

pub fn load_row(register: u32, base: u32, offset: u32) -> Vec<Op> {
    let [t, _] = x::TEMPORARY;
    [add_constant(t, base, offset), vec![op("vle32.v", &[register, t])]].concat()
}
