//! The native code of one kernel: when to compile it, and which image suits the launch at hand.

use std::collections::BTreeMap;

use ventus_isa::{Meaning, Operand};

use super::calm::Calm;
use super::compile::{self, Block, Shape};
use super::context::Context;
use super::image::Image;
use crate::code::Code;
use crate::epoch::Epoch;
use crate::execution::Execution;
use crate::fast::Jit;
use crate::launch::{Grid, Launch};
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::WarpId;

/// An image holds blocks from one aligned span of this many bytes.
const SPAN_BYTES: u32 = 1 << 20;

/// What compiling costs, in interpreted instructions.
const PRICE_OF_AN_IMAGE: u64 = 4000;
const PRICE_OF_AN_OP: u64 = 80;

/// How many images are kept, besides the one in use, for launches with other caveats or another grid.
const SHELVED_IMAGES: usize = 3;

pub(crate) struct Native {
    jit: Jit,
    host_lanes: usize,
    /// How often each block has been interpreted.
    heat: BTreeMap<Block, u64>,
    ops: u64,
    /// The instructions that a new image would have saved since the last.
    waste: u64,
    images_made: u32,
    /// The state of the code whose ops the images name by index.
    ops_epoch: Epoch,
    /// The state of the code's watches for which `image` was chosen.
    watch_epoch: Epoch,
    grid: Grid,
    image: Option<Image>,
    /// The oldest is first.
    shelved: Vec<Image>,
    context: Context,
}

impl Native {
    /// Only a jump ends a turn, and between two jumps native code passes no word twice.
    pub const MOST_OVERSHOOT: u64 = SPAN_BYTES as u64;

    pub(super) fn new(jit: Jit, host_lanes: usize) -> Self {
        Self {
            jit,
            host_lanes,
            heat: BTreeMap::new(),
            ops: 0,
            waste: 0,
            images_made: 0,
            ops_epoch: Epoch::default(),
            watch_epoch: Epoch::default(),
            grid: Grid::default(),
            image: None,
            shelved: Vec::new(),
            context: Context::new(),
        }
    }

    pub(super) fn style(&self) -> (Jit, usize) {
        (self.jit, self.host_lanes)
    }

    pub(super) fn begin_launch(&mut self, launch: &Launch, code: &Code) {
        if self.ops_epoch != code.ops_epoch() {
            self.heat.clear();
            (self.ops, self.waste) = (0, 0);
        }
        (self.grid, self.images_made) = (launch.grid(), 0);
        self.choose_image(code);
        if self.jit == Jit::AtOnce && self.image.is_none() {
            self.heat.clear();
        }
    }

    /// What an inspector knew of one group says nothing about another that is resident beside it.
    pub fn forget_inspections(&mut self) {
        if let Some(image) = &mut self.image {
            image.forget_inspections();
        }
    }

    /// Of the images that are right for the code as it is now, it takes the one that watches for the fewest caveats.
    #[cold]
    fn choose_image(&mut self, code: &Code) {
        self.shelved.extend(self.image.take());
        if self.ops_epoch != code.ops_epoch() {
            self.shelved.clear();
        }
        (self.ops_epoch, self.watch_epoch) = (code.ops_epoch(), code.watch_epoch());
        let valid = self.shelved.iter().enumerate().filter(|(_, image)| image.assumptions.hold(code, self.grid));
        if let Some((index, _)) = valid.max_by_key(|(_, image)| image.assumptions.unwatched_ops.len()) {
            let mut image = self.shelved.remove(index);
            image.forget_sites();
            image.forget_inspections();
            self.image = Some(image);
        }
    }

    /// Runs a warp for a while: at most to its end, a barrier, or the first jump with the count at `until`.
    #[inline]
    pub fn run(&mut self, execution: &mut Execution, id: WarpId, until: u64) -> Result<Flow, Stop> {
        let warp = execution.warp(id);
        if warp.csrs.rounding != 0 || execution.code().keeps_flags() || !Context::can_hold(warp) {
            return execution.interpret_run(id);
        }
        let shape = Shape::new(self.host_lanes, warp.place.lanes);
        let block = Block { masked: warp.mask() != shape.all_lanes(), pc: warp.pc };
        if self.jit == Jit::AtOnce && !self.heat.contains_key(&block) {
            self.foresee(execution, block.pc);
        }
        if self.watch_epoch != execution.code().watch_epoch() {
            self.choose_image(execution.code());
        }
        // The price doubles, so that a launch which keeps finding new code does not keep compiling the old.
        if self.waste >= (PRICE_OF_AN_IMAGE + PRICE_OF_AN_OP * self.ops) << self.images_made.min(24) {
            self.compile(execution, id, shape);
        }
        if let Some(image) = &mut self.image
            && let Some(entry) = image.admit(block, &mut self.context, execution, id)
        {
            self.waste += image.take_waste();
            return image.run(entry, &mut self.context, execution, id, until);
        }
        self.interpret(execution, id, block)
    }

    /// Notes whether the block is calm if it has been compiled, and otherwise that it is warmer.
    #[inline(never)]
    fn interpret(&mut self, execution: &mut Execution, id: WarpId, block: Block) -> Result<Flow, Stop> {
        let (before, mask, news) =
            (execution.counts().warp_instructions, execution.warp(id).mask(), execution.news(id));
        let flow = execution.interpret_run(id);
        if let Some(image) = self.image.as_mut().filter(|image| image.has(block)) {
            if let Some(news) = news.filter(|_| news == execution.news(id))
                && let Some(stamp) = image.calm.as_mut().and_then(|calm| calm.stamp_of(id.index, block))
            {
                *stamp = Calm::stamp(news, mask);
            }
            return flow;
        }
        let instructions = execution.counts().warp_instructions - before;
        self.waste += instructions;
        *self.heat.entry(block).or_insert_with(|| {
            self.ops += instructions;
            0
        }) += 1;
        flow
    }

    #[cold]
    fn compile(&mut self, execution: &mut Execution, id: WarpId, shape: Shape) {
        let (place, is_inspected) = (execution.warp(id).place, execution.news(id).is_some());
        let span_of = |block: &Block| block.pc / SPAN_BYTES;
        let hottest = self.heat.iter().max_by_key(|(_, heat)| **heat).map(|(block, _)| span_of(block));
        let is_wanted = |block: &Block| Some(span_of(block)) == hottest && execution.code().run_at(block.pc).is_some();
        let blocks = self.heat.iter().filter(|(block, _)| is_wanted(block)).map(|(block, heat)| (*block, *heat));
        let compiled = compile::compile(execution.code(), &blocks.collect(), shape, place, is_inspected);
        self.shelved.extend(self.image.take());
        self.shelved.retain(|image| image.assumptions != compiled.assumptions);
        self.shelved.drain(..self.shelved.len().saturating_sub(SHELVED_IMAGES));
        // A host that forbids executable memory leaves the launch to the interpreter.
        let image = Image::load(compiled, is_inspected.then_some(place.warps));
        self.image = image.inspect_err(|cause| tracing::warn!(%cause, "native code cannot be loaded")).ok();
        execution.work_mut().compilations += 1;
        (self.waste, self.images_made) = (0, self.images_made + 1);
    }

    /// Has everything that plainly follows from `pc` compiled before it runs.
    #[cold]
    fn foresee(&mut self, execution: &mut Execution, pc: u32) {
        let mut ahead = vec![pc];
        while let Some(pc) = ahead.pop() {
            if self.heat.insert(Block { masked: false, pc }, 1).is_some() | !execution.translate(pc) {
                continue;
            }
            self.heat.insert(Block { masked: true, pc }, 1);
            let Some(last) = execution.code().ops_at(pc).last() else { continue };
            let offset = match (last.instruction.meaning(), last.instruction.sources) {
                (Meaning::End | Meaning::Trap, _) => continue,
                (Meaning::Jump, [Operand::Pc, Operand::Immediate(offset), _]) => offset,
                (Meaning::Branch(_) | Meaning::SimtBranch(_), [_, _, Operand::Immediate(offset)]) => offset,
                _ => 4,
            };
            ahead.extend([last.pc.wrapping_add(4), last.pc.wrapping_add(offset)]);
        }
        (self.waste, self.images_made) = (u64::MAX / 2, 0);
    }
}
