//! A bare kernel, with no start-up code, run by every engine or written as a launch dump.

use ventus_exec::{
    Compiled, Counts, Decoded, Execution, ExecutionState, Functional, GroupId, HostThreads, HostWork, Jit, Launch,
    Memory, Pause, Role, Settings, Simd, Stop, Trap, Warp,
};
use ventus_isa::Instruction;
use ventus_job::Job;
use ventus_machine::{MachineSpec, Needs, RtlFault};
use ventus_timing::Gpu;

use super::assembler::{START, assemble};
use super::{bytes, words};

pub const INPUT: u32 = 0x9000_0000;
pub const OUTPUT: u32 = 0x9040_0000;
pub const BUFFER_BYTES: u32 = 0x4000;
pub const METADATA: u32 = 0x9080_0000;
pub const PRIVATE: u32 = 0x9100_0000;
pub const PRIVATE_BYTES: u32 = 64;

#[derive(Clone)]
pub struct Kernel {
    pub code: Vec<u32>,
    pub lanes: u32,
    pub items: u32,
    pub groups: [u32; 3],
    pub input: Vec<u32>,
    pub machine: &'static str,
    pub max_instructions: u64,
    pub threads: usize,
    pub output_bytes: u32,
    pub local_bytes: u32,
}

/// What the engines keep from one launch to the next.
#[derive(Default)]
pub struct Kept {
    decoded: Option<Decoded>,
    compiled: Compiled,
}

#[derive(Debug)]
pub struct End {
    /// Warp 0 of the last group.
    pub warp: Box<Warp>,
    pub output: Vec<u32>,
    pub private: Vec<u32>,
    pub counts: Counts,
    pub caveats: Vec<(u32, RtlFault)>,
    pub stop: Option<Stop>,
    pub work: HostWork,
}

impl Kernel {
    /// One warp of 32 lanes. `endprg` is added at the end.
    pub fn new(source: &str) -> Self {
        let code = assemble(&format!("{source}; endprg"));
        let needs_2026 = code.iter().filter_map(|&word| Instruction::decode(word)).any(|it| it.row.needs_2026);
        Self {
            code,
            lanes: 32,
            items: 32,
            groups: [1; 3],
            input: Vec::new(),
            machine: if needs_2026 { "ventus-2026" } else { "" },
            max_instructions: 100_000_000,
            threads: 1,
            local_bytes: 256,
            output_bytes: BUFFER_BYTES,
        }
    }

    pub fn shape(self, lanes: u32, items: u32) -> Self {
        Self { lanes, items, ..self }
    }

    pub fn groups(self, groups: [u32; 3]) -> Self {
        Self { groups, ..self }
    }

    pub fn input(self, input: &[u32]) -> Self {
        Self { input: input.to_vec(), ..self }
    }

    /// Runs to the end on every engine, which must all agree.
    pub fn run(&self) -> End {
        let end = self.run_functional();
        assert_eq!(end.stop, None);
        let timed = self.run_with(Simd::default(), true);
        assert_eq!((&timed.stop, &timed.output, timed.counts), (&None, &end.output, end.counts), "timed mode differs");
        end
    }

    /// The trap, and its pc as an offset into the code.
    pub fn trap(&self) -> (Trap, u32) {
        let stop = self.run_functional().stop;
        assert_eq!(self.run_with(Simd::default(), true).stop, stop, "timed mode differs");
        match stop {
            Some(Stop::Fault(fault)) => (fault.trap, fault.location.pc.wrapping_sub(START)),
            other => panic!("expected a fault, not {other:?}"),
        }
    }

    /// Runs at every level of host SIMD, interpreted and as native code, which must all agree with the plain path. The
    /// result is that of the plain path, but its `work` is that of the last of the others.
    pub fn run_functional(&self) -> End {
        let mut plain = self.run_with(Simd::PLAIN, false);
        let compiled = Simd::available().into_iter().skip(2).map(|simd| simd.with_jit(Jit::AtOnce));
        for simd in Simd::available().into_iter().skip(1).chain(compiled) {
            let fast = self.run_with(simd, false);
            fast.assert_same_as(&plain, &format!("{simd:?}"));
            plain.work = fast.work;
        }
        plain
    }

    pub fn run_with(&self, simd: Simd, timed: bool) -> End {
        self.run_after(&mut Kept::default(), simd, timed)
    }

    /// Runs on new memory, with what earlier launches have left in `kept`.
    pub fn run_after(&self, kept: &mut Kept, simd: Simd, timed: bool) -> End {
        let launch = self.launch();
        let spec =
            if self.machine.is_empty() { MachineSpec::default() } else { MachineSpec::named(self.machine).unwrap() };
        let machine = spec.resolve(&Needs::from(&launch)).unwrap().0;
        let mut memory = Memory::default();
        for (base, contents, size) in self.buffers() {
            memory.allocate(Role::Data, "a buffer", base, size.into()).unwrap();
            memory.write(base, &bytes(&contents)).unwrap();
        }
        let settings =
            Settings { simd, revision: machine.revision, max_instructions: self.max_instructions, shuffle: None };
        let mut state = ExecutionState::begin(&launch, &memory, settings, kept.decoded.take());
        let mut execution = Execution::resume(&launch, &mut memory, &mut state);
        let ending = if timed {
            let mut gpu = Gpu::new(&machine);
            let mut begun = gpu.begin(&mut execution);
            gpu.run(&mut begun, u64::MAX, &mut execution)
        } else {
            let threads = &mut HostThreads::new(self.threads);
            Functional::default().run(&mut execution, &mut kept.compiled, threads, Pause::Never)
        };
        drop(execution);
        let (warp, counts) = (Box::new(state.warps(GroupId(0))[0].clone()), state.counts());
        let caveats = state.caveats().iter().map(|caveat| (caveat.pc - START, caveat.fault)).collect();
        let (decoded, work) = state.end();
        kept.decoded = Some(decoded);
        let read = |base, size: u32| words(&memory.read(base, size.into()).unwrap());
        End {
            warp,
            output: read(OUTPUT, self.output_bytes),
            private: read(PRIVATE, self.pool_bytes()),
            counts,
            caveats,
            stop: ending.err(),
            work,
        }
    }

    pub fn job(&self) -> Job {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["metadata", "data"].map(|extension| folder.path().join("kernel").with_extension(extension));
        paths.iter().zip(self.dump()).for_each(|(path, text)| std::fs::write(path, text).unwrap());
        Job::from_dumps(&paths[..1], None).unwrap()
    }

    /// The texts of the `.metadata` and `.data` files.
    pub fn dump(&self) -> [String; 2] {
        let (launch, buffers) = (self.launch(), self.buffers());
        let [x, y, z] = self.groups;
        let mut values = vec![
            START,
            0,
            x,
            y,
            z,
            self.lanes,
            launch.warps_per_group,
            METADATA,
            launch.local_bytes,
            PRIVATE_BYTES,
            32,
            32,
        ];
        values.extend([PRIVATE, buffers.len() as u32]);
        values.extend(buffers.iter().map(|buffer| buffer.0));
        values.extend(buffers.iter().map(|buffer| 4 * buffer.1.len() as u32));
        values.extend(buffers.iter().map(|buffer| buffer.2));
        let data = buffers.iter().flat_map(|buffer| &buffer.1).map(|word| format!("{word:08x}\n"));
        [values.iter().map(|value| format!("{value:08x}\n00000000\n")).collect(), data.collect()]
    }

    fn pool_bytes(&self) -> u32 {
        PRIVATE_BYTES * self.items.next_multiple_of(self.lanes) * self.groups.iter().product::<u32>().min(64)
    }

    /// Base, contents and size.
    fn buffers(&self) -> [(u32, Vec<u32>, u32); 5] {
        let [x, y, z] = self.groups;
        [
            (INPUT, self.input.clone(), BUFFER_BYTES),
            (OUTPUT, Vec::new(), self.output_bytes),
            (START, self.code.clone(), 4 * self.code.len() as u32),
            (PRIVATE, Vec::new(), self.pool_bytes()),
            (METADATA, vec![START, 0, 3, x * self.items, y, z, self.items, 1, 1], 64),
        ]
    }

    pub fn launch(&self) -> Launch {
        Launch {
            kernel: "test".to_owned(),
            start_pc: START,
            metadata: METADATA,
            groups: self.groups,
            local_size: [self.items, 1, 1],
            global_offset: [0; 3],
            lanes: self.lanes,
            warps_per_group: self.items.div_ceil(self.lanes),
            local_bytes: self.local_bytes,
            scalar_registers: 32,
            vector_registers: 32,
            private_bytes: PRIVATE_BYTES,
            private_base: PRIVATE,
            private_slots: None,
            local_contents: Vec::new(),
        }
    }
}

impl End {
    pub fn assert_same_as(&self, plain: &Self, case: &str) {
        assert_eq!((&self.stop, self.counts, &self.caveats), (&plain.stop, plain.counts, &plain.caveats), "{case}");
        let scalars = |end: &Self| (end.warp.pc, end.warp.mask(), end.warp.x);
        assert_eq!(scalars(self), scalars(plain), "{case}");
        for register in 0..256 {
            assert_eq!(self.v(register), plain.v(register), "v{register} with {case}");
        }
        assert!(self.output == plain.output && self.private == plain.private, "memory differs with {case}");
    }

    pub fn v(&self, register: usize) -> &[u32] {
        &self.warp.v[register][..self.warp.place.lanes as usize]
    }

    pub fn x(&self, register: usize) -> u32 {
        self.warp.x[register]
    }
}

/// Code that loads v1, v2, ... with successive rows of 32 input words. It changes x30.
pub fn load_rows(count: u32) -> String {
    (0..count).map(|row| format!("li x30, {}; vle32.v v{}, (x30);", INPUT + 128 * row, row + 1)).collect()
}

/// Code that sets v30 to each work-item's linear id in x, and v31 to the address of its output word. It changes x28 to x30.
pub fn find_output() -> String {
    format!(
        "csrr x28, CSR_KNL; lw x28, 24(x28); csrr x29, CSR_GID_X; mul x28, x28, x29; csrr x29, CSR_TID; add x28, x28, x29
         vid.v v30; vadd.vx v30, v30, x28; vsll.vi v31, v30, 2; li x30, {OUTPUT}; vadd.vx v31, v31, x30;"
    )
}

pub fn per_lane(count: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..count).map(value).collect()
}
