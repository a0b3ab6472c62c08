//! Random launches that are race-free and end, for running on hardware.

mod additions;
mod arithmetic;
mod choices;
mod control;
mod coverage;
mod frame;
mod generator;
mod memory;
mod program;
mod repertoire;
mod shrink;

use std::collections::BTreeSet;

use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_isa::Instruction;
use ventus_job::{Job, Step};

use frame::Frame;
use generator::Generator;
use program::Node;
use repertoire::Repertoire;

pub use coverage::Coverage;

/// What a launch is made from. The same recipe and machine give the same launch.
#[derive(Debug, Clone, Default)]
pub struct Recipe {
    pub seed: u64,
    /// About how many random instructions it has. The default is each one that may be used, at least once.
    pub instructions: Option<u32>,
    pub warps: Option<u32>,
    pub groups: Option<u32>,
    /// Names of instructions, which may hold a `*`, or `2026` for all of that year.
    pub with: Vec<String>,
    pub without: Vec<String>,
    /// Keep the operands and values on which the RTL is known to be wrong.
    pub known_faults: bool,
}

/// A random program, in a form that can still be cut down.
#[derive(Clone)]
pub struct Case {
    frame: Frame,
    repertoire: Repertoire,
    body: Vec<Node>,
}

/// An instruction that a value keeps leading into a known fault is given up after this many tries.
const MAX_ROUNDS_OF_FILLING: u32 = 64;

impl Case {
    pub fn generate(recipe: &Recipe, options: &Options) -> Result<Self, Error> {
        let repertoire = Repertoire::new(recipe, Config::of(options).machine.base())?;
        let mut random = fastrand::Rng::with_seed(recipe.seed);
        let frame = Frame::choose(recipe, Config::of(options).machine.base(), &repertoire, &mut random)?;
        let mut case = Self { frame: frame.clone(), repertoire: repertoire.clone(), body: Vec::new() };
        let mut generator = Generator::new(&frame, &repertoire, random);
        case.body = generator.program(recipe.instructions);
        let mut rounds = if recipe.instructions.is_some() { 0 } else { MAX_ROUNDS_OF_FILLING };
        loop {
            // Taking an instruction out changes later values, so the rest is tried again.
            let (coverage, faulty) = case.try_out()?;
            if !faulty.is_empty() {
                program::remove(&mut case.body, &faulty);
            } else if coverage.missed_rows.is_empty() || rounds == 0 {
                return Ok(case);
            } else {
                rounds -= 1;
                case.body.extend(coverage.missed_rows.into_iter().flat_map(|row| generator.with_fresh_values(row)));
            }
        }
    }

    pub fn job(&self) -> Result<Job, Error> {
        let (dump, _) = self.frame.dump(&self.body)?;
        Ok(Job { steps: vec![(Step::Dump(dump), 1)], ..Job::default() })
    }

    pub fn coverage(&self) -> Result<Coverage, Error> {
        self.try_out().map(|(coverage, _)| coverage)
    }

    /// The random instructions, without those that set registers up and store them.
    pub fn listing(&self) -> Vec<String> {
        let code = self.frame.code(&self.body);
        let mut prefix = Default::default();
        let words = code.words.iter().zip(&code.owners).zip((frame::CODE..).step_by(4));
        let lines = words.filter_map(|((&word, owner), pc)| {
            let instruction = Instruction::decode(word)?.with_prefix(prefix);
            prefix = instruction.as_prefix().unwrap_or_default();
            owner.map(|_| format!("{pc:08x}:  {}", instruction.disassemble(pc)))
        });
        lines.collect()
    }

    /// Runs it. Also returns the nodes that meet a known fault of the RTL without having been asked to.
    fn try_out(&self) -> Result<(Coverage, BTreeSet<u32>), Error> {
        let (dump, code) = self.frame.dump(&self.body)?;
        let (coverage, faults) = Coverage::of(&dump, &self.repertoire, self.frame.revision)?;
        let unwanted = faults.into_iter().filter(|(_, instruction)| !self.repertoire.accepts_faults_of(instruction));
        Ok((coverage, unwanted.filter_map(|(pc, _)| code.owners[(pc - frame::CODE) as usize / 4]).collect()))
    }
}
