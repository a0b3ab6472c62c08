//! The bytes whose values depend on how work-groups are timed: those that one group writes and another accesses.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ventus_base::Error;
use ventus_device::{Options, Until, raw};
use ventus_exec::{Executed, LOCAL_WINDOW, Launch, Memory, Observer, Warp, WarpId};
use ventus_isa::Width;
use ventus_job::Job;

const PAGE_BYTES: usize = 1024;

pub struct Races {
    /// The job that has yet to be searched for races. That takes an observed run, so it waits until a load differs.
    unwatched: Option<(Job, Options)>,
    launches: u64,
    uses: HashMap<u32, Box<[Use; PAGE_BYTES]>>,
    /// For each address, the first launch with a race there. The race's outcome may last into later launches.
    since: HashMap<u32, u64>,
}

#[derive(Clone, Copy, Default)]
struct Use {
    /// The first group to access the byte, counted from 1.
    group: u32,
    is_shared: bool,
    is_written: bool,
}

impl Races {
    pub fn new(job: Job, options: Options) -> Self {
        Self { unwatched: Some((job, options)), launches: 0, uses: HashMap::new(), since: HashMap::new() }
    }

    pub fn cover(&mut self, address: u32, width: Width, launch: u64) -> bool {
        if let Some((job, options)) = self.unwatched.take() {
            // Whatever goes wrong here is already in the report of the job's own run.
            drop(self.watch(&job, &options));
            self.uses.clear();
        }
        (0..width.bytes()).any(|byte| self.since.get(&address.wrapping_add(byte)).is_some_and(|&since| since <= launch))
    }

    fn watch(&mut self, job: &Job, options: &Options) -> Result<(), Error> {
        let mut run = job.start(options)?;
        while let Some(running) = run.next_launch()? {
            raw::observe(running, &mut *self).run(Until::End)?;
        }
        Ok(())
    }

    fn note(&mut self, group: u32, address: u32, width: Width, writes: bool) {
        let unused = || Box::new([Use::default(); PAGE_BYTES]);
        let page = self.uses.entry(address / PAGE_BYTES as u32).or_insert_with(unused);
        for address in address..=address + (width.bytes() - 1) {
            let byte = &mut page[address as usize % PAGE_BYTES];
            byte.group = if byte.group == 0 { group } else { byte.group };
            byte.is_shared |= byte.group != group;
            byte.is_written |= writes;
            if byte.is_shared && byte.is_written {
                self.since.entry(address).or_insert(self.launches - 1);
            }
        }
    }
}

impl Observer for Races {
    fn launch_started(&mut self, _: &Launch, _: &Memory) {
        self.launches += 1;
        self.uses.clear();
    }

    fn executed(&mut self, _: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()> {
        if let Some(width) = executed.width()
            && !executed.instruction.meaning().is_private_access()
        {
            let loads = executed.loads().map(|(_, address)| (address, false));
            let accesses = loads.chain(executed.stores().map(|(_, address, _)| (address, true)));
            for (address, writes) in accesses.filter(|(address, _)| !LOCAL_WINDOW.contains(address)) {
                self.note(warp.place.group_index + 1, address, width, writes);
            }
        }
        ControlFlow::Continue(())
    }
}
