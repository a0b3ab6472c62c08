//! Generates a launch, and takes out whatever meets a known fault of the RTL.

use std::collections::BTreeSet;

use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_isa::Instruction;
use ventus_job::{Job, Step};

use super::coverage::Coverage;
use super::frame::{self, Frame};
use super::generator::Generator;
use super::program::{self, Node};
use super::recipe::Recipe;
use super::repertoire::Repertoire;

/// A random program, in a form that can still be cut down.
#[derive(Clone)]
pub struct Case {
    pub(super) frame: Frame,
    repertoire: Repertoire,
    pub(super) body: Vec<Node>,
}

/// An instruction that a value keeps leading into a known fault is given up after this many tries.
const MAX_ROUNDS_OF_FILLING: u32 = 64;

impl Case {
    pub fn generate(recipe: &Recipe, options: &Options) -> Result<Self, Error> {
        if let Some(count) = recipe.instructions.filter(|count| !(1..=Recipe::MAX_INSTRUCTIONS).contains(count)) {
            let most = Recipe::MAX_INSTRUCTIONS;
            return Err(Error::new(format!("a launch has from 1 to {most} random instructions, not {count}")));
        }
        let repertoire = Repertoire::new(recipe, Config::of(options).machine.base())?;
        let mut random = fastrand::Rng::with_seed(recipe.seed);
        let frame = Frame::choose(recipe, Config::of(options).machine.base(), &repertoire, &mut random)?;
        let mut case = Self { frame: frame.clone(), repertoire: repertoire.clone(), body: Vec::new() };
        let mut generator = Generator::new(&frame, &repertoire, random);
        case.body = generator.program(recipe.instructions);
        let mut rounds = if recipe.instructions.is_some() { 0 } else { MAX_ROUNDS_OF_FILLING };
        loop {
            // Taking an instruction out changes later values, so the rest is tried again.
            let (coverage, faulty) = case.trial_run()?;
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

    /// What an exported job file says of itself.
    pub fn subject(seed: u64, is_shrunk: bool) -> String {
        format!("A random launch from seed {seed}{}, and what it leaves", if is_shrunk { ", shrunk" } else { "" })
    }

    pub fn job(&self) -> Result<Job, Error> {
        let (dump, _) = self.frame.dump(&self.body)?;
        Ok(Job { steps: vec![(Step::Dump(dump), 1)], ..Job::default() })
    }

    pub fn coverage(&self) -> Result<Coverage, Error> {
        self.trial_run().map(|(coverage, _)| coverage)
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

    /// Runs the case. It also returns the nodes that meet a known fault of the RTL without having been asked to.
    pub(super) fn trial_run(&self) -> Result<(Coverage, BTreeSet<u32>), Error> {
        let (dump, code) = self.frame.dump(&self.body)?;
        let (coverage, faults) = Coverage::of(&dump, &self.repertoire, self.frame.revision)?;
        let unwanted = faults.into_iter().filter(|(_, instruction)| !self.repertoire.accepts_faults_of(instruction));
        Ok((coverage, unwanted.filter_map(|(pc, _)| code.owners[(pc - frame::CODE) as usize / 4]).collect()))
    }
}
