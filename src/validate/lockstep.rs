//! A reference model whose warps a test bench steps in any order that it likes.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;

use super::chain::chain_of;
use super::device::Device;
use crate::exec::{Executed, Execution, GroupId, Launch, Settings, Status, Stop, Suspended, Warp, WarpId};
use crate::launch::{DESCRIPTOR_VALUES, Dump, PRIVATE_SLOTS, prepare_private_memory};
use crate::machine::Revision;
use crate::report::explain::Explainer;
use crate::{Error, Job, Options, Progress, files};

const MAX_RESIDENT_GROUPS: u32 = 1024;
const TURN_INSTRUCTIONS: u32 = 1024;

#[derive(Default)]
pub struct Lockstep {
    pub options: Options,
    device: Device,
    current: Option<Current>,
    /// The launches of a job that are still to come, the last first, each with its repeats.
    queue: Vec<(Dump, u32)>,
}

struct Current {
    launch: Launch,
    /// `None` only while it is resumed.
    state: Option<Suspended>,
    groups: Groups,
}

/// By index. A group starts when it is first named.
#[derive(Default)]
struct Groups {
    resident: HashMap<u32, GroupId>,
    ended: HashSet<u32>,
}

pub enum Stepped {
    /// With the warp's pc and mask after it.
    Ran(Box<Executed>, [u32; 2]),
    AtBarrier,
    Ended,
}

/// Why a call failed: in the kernel, or in the call itself.
enum Failure {
    Stop(Stop),
    Error(Error),
}

impl Lockstep {
    /// Starts a dump, or the first launch of a job file. Memory keeps what it holds.
    pub fn load(&mut self, path: &Path) -> Result<(), Error> {
        let job = if files::extension(path) == "toml" { Job::open(path) } else { Job::from_dumps(&[path], None) };
        let mut dumps = chain_of(&job?, &self.options)?;
        dumps.reverse();
        self.queue = dumps;
        self.next_launch().map(drop)
    }

    /// Finishes this launch, and starts the job's next. Returns whether there was one.
    pub fn next_launch(&mut self) -> Result<bool, Error> {
        self.finish()?;
        let Some((dump, repeats)) = self.queue.last_mut() else { return Ok(false) };
        dump.load(&mut self.device.memory)?;
        let launch = dump.launch.clone();
        *repeats -= 1;
        self.queue.pop_if(|(_, repeats)| *repeats == 0);
        self.begin(launch).map(|()| true)
    }

    /// Finishes this launch, and starts the one that a driver describes.
    pub fn start(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<(), Error> {
        self.finish()?;
        let launch = self.device.prepare(descriptor)?;
        self.begin(launch)
    }

    fn begin(&mut self, mut launch: Launch) -> Result<(), Error> {
        let use_of_2026 = self.device.program.as_ref().and_then(|program| program.use_of_2026());
        let revision = self.options.suited_to(use_of_2026)?.revision();
        if revision == Revision::Ventus2025 {
            // That hardware runs the surplus lanes of a partial warp.
            launch.local_size = [launch.lanes * launch.warps_per_group, 1, 1];
        }
        let room = (PRIVATE_SLOTS.end - PRIVATE_SLOTS.start) / launch.private_bytes_per_group().max(1);
        let memory = &mut self.device.memory;
        prepare_private_memory(&mut launch, room.clamp(1, MAX_RESIDENT_GROUPS.into()) as u32, memory)?;
        let settings = Settings {
            simd: self.options.simd,
            revision,
            max_instructions: self.options.instruction_limit(),
            threads: 1,
        };
        let state = Execution::new(&launch, memory, settings, &mut go_on).suspend();
        self.current = Some(Current { launch, state: Some(state), groups: Groups::default() });
        Ok(())
    }

    pub fn launch(&self) -> Result<&Launch, Error> {
        self.current.as_ref().map(|current| &current.launch).ok_or_else(no_launch)
    }

    pub fn device(&mut self) -> &mut Device {
        &mut self.device
    }

    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        self.device.write(address.into(), bytes)?;
        let range = address.into()..u64::from(address) + bytes.len() as u64;
        let state = self.current.as_mut().and_then(|current| current.state.as_mut());
        state.into_iter().for_each(|state| state.memory_changed(range.clone(), &self.device.memory));
        Ok(())
    }

    /// Runs one instruction, which may be a prefix.
    pub fn step(&mut self, group: u32, warp: u32) -> Result<Stepped, Error> {
        self.resumed(|execution, groups| {
            let Some(id) = groups.find(execution, group, warp)? else { return Ok(Stepped::Ended) };
            match execution.warp(id).status {
                Status::AtBarrier => Ok(Stepped::AtBarrier),
                Status::Ended => Ok(Stepped::Ended),
                Status::Running => {
                    let executed = Box::new(execution.step_word(id).map_err(Failure::Stop)?);
                    let after = [execution.warp(id).pc, execution.warp(id).mask()];
                    groups.collect(execution, group);
                    Ok(Stepped::Ran(executed, after))
                }
            }
        })
    }

    /// `None` once the warp's whole group has ended.
    pub fn with_warp<T>(
        &mut self,
        group: u32,
        warp: u32,
        act: impl FnOnce(&mut Warp) -> T,
    ) -> Result<Option<T>, Error> {
        self.resumed(|execution, groups| Ok(groups.find(execution, group, warp)?.map(|id| act(execution.warp_mut(id)))))
    }

    /// Runs what is left of a group.
    pub fn finish_group(&mut self, group: u32) -> Result<(), Error> {
        self.resumed(|execution, groups| groups.finish(execution, group))
    }

    /// Runs what is left of the launch, if there is one. It is over then, even if that fails.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(Current { launch, groups, .. }) = &self.current else { return Ok(()) };
        let mut resident: Vec<_> = groups.resident.keys().copied().collect();
        resident.sort_unstable();
        let finished =
            resident.into_iter().chain(0..launch.group_count()).try_for_each(|group| self.finish_group(group));
        self.current = None;
        finished
    }

    fn resumed<T>(&mut self, act: impl FnOnce(&mut Execution, &mut Groups) -> Result<T, Failure>) -> Result<T, Error> {
        let Current { launch, state, groups } = self.current.as_mut().ok_or_else(no_launch)?;
        let (Device { memory, program, .. }, mut monitor) = (&mut self.device, go_on);
        let mut execution = Execution::resume(launch, memory, state.take().ok_or_else(no_launch)?, &mut monitor);
        let result = act(&mut execution, groups);
        *state = Some(execution.suspend());
        result.map_err(|failure| match failure {
            Failure::Stop(stop) => {
                Error::new(Explainer { launch, program: program.as_ref(), memory }.stop(&stop).message)
            }
            Failure::Error(error) => error,
        })
    }
}

impl Groups {
    /// `None` if the group has ended.
    fn find(&mut self, execution: &mut Execution, group: u32, warp: u32) -> Result<Option<WarpId>, Failure> {
        let (groups, warps) = (execution.launch().group_count(), execution.launch().warps_per_group);
        let refuse = |why: String| Err(Failure::Error(Error::new(why)));
        if group >= groups || warp >= warps {
            return refuse(format!(
                "there is no warp {warp} of group {group}: the launch has {groups} groups of {warps} warps"
            ));
        }
        if self.ended.contains(&group) {
            return Ok(None);
        }
        if self.resident.len() >= MAX_RESIDENT_GROUPS as usize && !self.resident.contains_key(&group) {
            return refuse(format!("group {group} cannot start: the limit is {MAX_RESIDENT_GROUPS} unfinished groups"));
        }
        let id = *self.resident.entry(group).or_insert_with(|| execution.start_group(group, 0));
        Ok(Some(WarpId { group: id, index: warp }))
    }

    /// Frees the group's place if all its warps have ended.
    fn collect(&mut self, execution: &mut Execution, group: u32) {
        let Some(&id) = self.resident.get(&group) else { return };
        let mut warps = (0..execution.launch().warps_per_group).map(|index| WarpId { group: id, index });
        if warps.all(|warp| execution.warp(warp).status == Status::Ended) {
            execution.end_group(id);
            self.resident.remove(&group);
            self.ended.insert(group);
        }
    }

    fn finish(&mut self, execution: &mut Execution, group: u32) -> Result<(), Failure> {
        while let Some(first) = self.find(execution, group, 0)? {
            for id in (0..execution.launch().warps_per_group).map(|index| WarpId { index, ..first }) {
                for _ in 0..TURN_INSTRUCTIONS {
                    if execution.warp(id).status != Status::Running {
                        break;
                    }
                    execution.step_watched(id).map_err(Failure::Stop)?;
                }
            }
            execution.poll().map_err(Failure::Stop)?;
            self.collect(execution, group);
        }
        Ok(())
    }
}

fn go_on(_: Progress) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn no_launch() -> Error {
    Error::new("no launch is in progress")
}
