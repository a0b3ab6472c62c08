//! Compiled code in executable memory, and the calls into it and back out.
//!
//! The invariant behind every `unsafe` here: native code writes only the context, the registers and CSRs of its warp,
//! and the bytes that a site vouches for. Sites are emptied whenever their `Layout` changes. Native code cannot change
//! it, and it is checked on entry and after each assist, so an image may safely outlive its launch and its memory.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::{io, mem, ptr, thread};

use memmap2::{Mmap, MmapMut};

use super::calm::Calm;
use super::compile::{Assist, Assumptions, Block, Compiled};
use super::context::{Context, Exit};
use super::site::{Layout, Site};
use crate::caveats::Watch;
use crate::execution::Execution;
use crate::lanes::{Lanes, MAX_LANES};
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::WarpId;
use ventus_isa::Meaning;

/// In interpreted instructions.
const PRICE_OF_AN_ASSIST: u64 = 8;

pub(super) struct Image {
    /// It starts with the routine that enters a block.
    machine_code: Mmap,
    first_pc: u32,
    /// The host address of each block, or 0: see [`Block::index`].
    entries: Vec<usize>,
    constants: Vec<Lanes>,
    helped: Helped,
    /// Only with an inspector.
    pub calm: Option<Calm>,
    pub assumptions: Assumptions,
}

/// Only the image that gave it may run it.
pub(super) struct Entry(usize);

/// The ops that may ask for assistance, each with a site.
struct Helped {
    assists: Vec<Assist>,
    sites: Vec<Site>,
    layout: Option<Layout>,
    waste: u64,
}

/// One call of native code.
struct Session<'a, 'b> {
    helped: &'a mut Helped,
    execution: &'a mut Execution<'b>,
    id: WarpId,
    news: Option<u32>,
    /// The words that native code had yet to count, and what the last op did.
    dismissal: Option<(u32, Result<Flow, Stop>)>,
    /// A panic cannot unwind through native code, so it waits here until that has returned.
    unwinding: thread::Result<()>,
}

impl Image {
    pub fn load(
        Compiled { bytes, blocks, first_pc, words, constants, assists, assumptions }: Compiled,
        inspected_warps: Option<u32>,
    ) -> io::Result<Self> {
        let mut mapping = MmapMut::map_anon(bytes.len())?;
        mapping.copy_from_slice(&bytes);
        let (machine_code, mut entries) = (mapping.make_exec()?, vec![0; 2 * words as usize]);
        for (block, offset) in blocks {
            entries[block.index(first_pc)] = machine_code[offset..].as_ptr().expose_provenance();
        }
        let helped = Helped { sites: vec![Site::default(); assists.len()], assists, layout: None, waste: 0 };
        let calm = inspected_warps.map(|warps| Calm::new(warps, entries.len(), first_pc));
        Ok(Self { machine_code, first_pc, entries, constants, helped, calm, assumptions })
    }

    /// A site may let through an access that an op which is watched again must show to the interpreter.
    pub fn forget_sites(&mut self) {
        self.helped.layout = None;
    }

    pub fn forget_inspections(&mut self) {
        if let Some(calm) = &mut self.calm {
            calm.forget();
        }
    }

    /// What has been spent on assists that a new image would not need.
    pub fn take_waste(&mut self) -> u64 {
        mem::take(&mut self.helped.waste)
    }

    fn entry(&self, block: Block) -> Option<usize> {
        self.entries.get(block.index(self.first_pc)).copied().filter(|&entry| entry != 0)
    }

    pub fn has(&self, block: Block) -> bool {
        self.entry(block).is_some()
    }

    /// The host address of a block, unless it is not here or not calm.
    #[inline]
    pub fn admit(
        &mut self,
        block: Block,
        context: &mut Context,
        execution: &mut Execution,
        id: WarpId,
    ) -> Option<Entry> {
        let entry = self.entry(block)?;
        if let Some(calm) = &mut self.calm {
            let news = execution.news(id)?;
            calm.stamp_of(id.index, block).filter(|stamp| **stamp == Calm::stamp(news, execution.warp(id).mask()))?;
            (context.news, context.calm) = (Calm::stamp(news, 0), calm.of(id.index).as_ptr().expose_provenance());
        }
        Some(Entry(entry))
    }

    #[inline]
    pub fn run(
        &mut self,
        Entry(entry): Entry,
        context: &mut Context,
        execution: &mut Execution,
        id: WarpId,
        until: u64,
    ) -> Result<Flow, Stop> {
        let allowed = until as i64 - execution.counts().warp_instructions as i64;
        context.take_from(execution.warp(id));
        (context.remaining, context.assist) = (allowed, (assist as *const ()).expose_provenance());
        context.entries = self.entries.as_ptr().expose_provenance();
        context.constants = self.constants.as_ptr().expose_provenance();
        let news = self.calm.is_some().then_some((context.news >> 32) as u32);
        let mut session = Session { helped: &mut self.helped, execution, id, news, dismissal: None, unwinding: Ok(()) };
        session.lend(context);
        context.session = (&raw mut session).expose_provenance();
        // SAFETY: the image starts with a routine of this type, `entry` is one of its blocks, and every address in the
        // context has just been set.
        let exit = unsafe {
            let enter: extern "sysv64" fn(*mut Context, usize) -> u32 = mem::transmute(self.machine_code.as_ptr());
            enter(context, entry)
        };
        if let Err(payload) = session.unwinding {
            panic::resume_unwind(payload);
        }
        let execution = &mut *session.execution;
        execution.work_mut().native_instructions += (allowed - context.remaining) as u64;
        execution.count((allowed - context.remaining) as u64, context.thread_instructions);
        let warp = execution.parts(id).0;
        context.give_mask_to(warp);
        context.give_stack_to(warp);
        let flow = match Exit::ALL[exit as usize] {
            Exit::Next => Flow::Next,
            Exit::Jumped => Flow::Jump,
            Exit::AtBarrier => Flow::Barrier,
            Exit::Ended => Flow::End,
            Exit::Dismissed => {
                let (words, ended) = session.dismissal.expect("an assist has said why");
                execution.count(words.into(), u64::from(words) * u64::from(context.mask.count_ones()));
                return ended;
            }
        };
        execution.arrive(id, context.pc, context.last_pc, flow);
        Ok(flow)
    }
}

/// Returns whether native code must leave.
extern "sysv64" fn assist(context: &mut Context, index: u32) -> bool {
    // SAFETY: `Image::run` put its session there, and does not touch it until native code has returned.
    let session = unsafe { &mut *ptr::with_exposed_provenance_mut::<Session>(context.session) };
    session.unwinding = panic::catch_unwind(AssertUnwindSafe(|| session.assist(context, index as usize)));
    session.dismissal.is_some() || session.unwinding.is_err()
}

impl Session<'_, '_> {
    /// Hands the warp and the sites to native code.
    #[inline]
    fn lend(&mut self, context: &mut Context) {
        let (warp, spaces) = self.execution.parts(self.id);
        let layout = Some(Layout::of(&spaces));
        if self.helped.layout != layout {
            self.helped.layout = layout;
            self.helped.sites.fill(Site::default());
        }
        context.warp = (&raw mut *warp).expose_provenance();
        context.sites = self.helped.sites.as_mut_ptr().expose_provenance();
    }

    fn assist(&mut self, context: &mut Context, index: usize) {
        let Assist { op: op_index, words, was_watched } = self.helped.assists[index];
        let (op, ops_epoch) = (&self.execution.code().ops[op_index], self.execution.code().ops_epoch());
        if was_watched && op.watch == Watch::Never {
            self.helped.waste += PRICE_OF_AN_ASSIST;
        }
        let (instruction, warp) = self.execution.op_and_warp(self.id, op_index);
        context.give_mask_to(warp);
        let address = match instruction.meaning() {
            Meaning::Load(addressing, _) | Meaning::Store(addressing, _) if self.news.is_none() => {
                let lane = warp.lanes_for(instruction).trailing_zeros() as usize % MAX_LANES;
                let [a, b, _] = instruction.sources.map(|source| warp.read(source, lane));
                Some(warp.place.address(addressing, a, b, lane as u32)).filter(|_| !instruction.masked)
            }
            meaning if meaning.steers() || self.news.is_some() => {
                context.give_stack_to(warp);
                None
            }
            _ => None,
        };
        let ended = self.execution.run_op(self.id, op_index);
        let is_still_right = self.execution.code().ops_epoch() == ops_epoch
            && self.execution.warp(self.id).csrs.rounding == 0
            && self.execution.news(self.id) == self.news;
        if !matches!(ended, Ok(Flow::Next)) || !is_still_right {
            self.dismissal = Some((words, ended));
            return;
        }
        let site = address.and_then(|address| {
            self.execution.with_op(self.id, op_index, |op, spaces| Site::around(address, op, spaces))
        });
        self.lend(context);
        self.helped.sites[index] = site.unwrap_or_default();
    }
}
