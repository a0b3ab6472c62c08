//! Compiles the hot code of a launch to x86-64, with AVX2 or AVX-512.
//!
//! Runs of ops are interpreted and counted until that has cost about as much as compiling them would. Then all that have
//! run become one image of blocks that jump straight to each other. Each run is compiled for a warp with all its lanes
//! on, or for one with some off, or both, as it was met. Native code does only the common case of an op. For any other
//! it asks the interpreter to assist, so traps, caveats and rare instructions exist only there.

mod calm;
mod compile;
mod context;
mod image;
mod site;

use std::collections::BTreeMap;

use calm::Calm;
use compile::{Block, Shape};
use context::Context;
use image::Image;

use super::execution::{Execution, WarpId};
use super::fast::{Jit, Simd};
use super::step::Flow;
use super::stop::Stop;
use ventus_isa::{Meaning, Operand};

/// An image holds blocks from one aligned span of this many bytes.
const SPAN_BYTES: u32 = 1 << 20;

/// What compiling costs, in interpreted instructions.
const PRICE_OF_AN_IMAGE: u64 = 4000;
const PRICE_OF_AN_OP: u64 = 80;

pub(super) struct Native {
    jit: Jit,
    host_lanes: usize,
    /// How often each block has been interpreted.
    heat: BTreeMap<Block, u64>,
    ops: u64,
    /// The instructions that a new image would have saved since the last.
    waste: u64,
    images_made: u32,
    /// That of the code, whose ops an image names by index.
    generation: u64,
    image: Option<Image>,
    context: Context,
}

impl Native {
    /// Only a jump ends a turn, and between two jumps native code passes no word twice.
    pub const MOST_OVERSHOOT: u64 = SPAN_BYTES as u64;

    pub fn new(simd: Simd) -> Option<Box<Self>> {
        let (jit, host_lanes) = simd.jit()?;
        let (heat, context) = (BTreeMap::new(), Context::new());
        Some(Box::new(Self {
            jit,
            host_lanes,
            heat,
            ops: 0,
            waste: 0,
            images_made: 0,
            generation: 0,
            image: None,
            context,
        }))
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
        if self.generation != execution.code().generation {
            (self.generation, self.image) = (execution.code().generation, None);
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
        // A host that forbids executable memory leaves the launch to the interpreter.
        self.image = Image::load(compiled, is_inspected.then_some(place.warps)).ok();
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
