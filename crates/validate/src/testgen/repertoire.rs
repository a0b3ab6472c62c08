//! Which instructions a launch may use.

use ventus_base::Error;
use ventus_isa::{Instruction, Meaning, Mma, ROWS, Row, RtlSupport};
use ventus_machine::{Machine, Revision};

use super::recipe::Recipe;

/// These instructions set every launch up, and store its results.
const ESSENTIAL: [&str; 12] =
    ["lui", "addi", "add", "slli", "lw", "sw", "csrrs", "csrrw", "vsetvli", "vle32.v", "vse32.v", "endprg"];
const MASKING: &str = "v0.t";
/// This name stands for every instruction that needs `ventus-2026`.
const ADDITIONS: &str = "2026";

#[derive(Clone)]
pub struct Repertoire {
    pub rows: Vec<&'static Row>,
    pub has_masking: bool,
    pub keeps_known_faults: bool,
}

impl Repertoire {
    pub fn new(recipe: &Recipe, machine: &Machine) -> Result<Self, Error> {
        let names =
            || ROWS.iter().filter(|row| row.meaning != Meaning::Trap).map(|row| row.name).chain([MASKING, ADDITIONS]);
        for pattern in recipe.with.iter().chain(&recipe.without) {
            if !names().any(|name| matches(pattern, name)) {
                let nearest = ventus_machine::nearest(&pattern.to_ascii_lowercase(), names());
                let advice = nearest.map_or_else(String::new, |name| format!("; did you mean {name}?"));
                return Err(Error::new(format!("`{pattern}` names no instruction that a launch can run{advice}")));
            }
        }
        for pattern in recipe.with.iter().filter(|pattern| !matches(pattern, MASKING)) {
            let obstacles: Option<Vec<_>> =
                ROWS.iter().filter(|row| matches(pattern, row.name)).map(|row| obstacle(row, machine)).collect();
            if let Some([why, ..]) = obstacles.as_deref() {
                return Err(Error::new(format!("`{pattern}` needs {why}")));
            }
        }
        let is_in = |patterns: &[String], name| patterns.iter().any(|pattern| matches(pattern, name));
        if let Some(name) =
            ESSENTIAL.iter().find(|name| recipe.without.iter().any(|other| other.trim().eq_ignore_ascii_case(name)))
        {
            let all = ESSENTIAL.join(", ");
            return Err(Error::new(format!("{name} cannot be left out, since every launch is set up with {all}")));
        }
        let wanted = |name, by_default: bool| {
            ESSENTIAL.contains(&name) || (by_default || is_in(&recipe.with, name)) && !is_in(&recipe.without, name)
        };
        let rows = ROWS.iter().filter(|row| row.meaning != Meaning::Trap && obstacle(row, machine).is_none());
        let rows = rows.filter(|row| wanted(row.name, row.rtl == RtlSupport::Right));
        Ok(Self { rows: rows.collect(), has_masking: wanted(MASKING, false), keeps_known_faults: recipe.known_faults })
    }

    pub fn has(&self, name: &str) -> bool {
        self.rows.iter().any(|row| row.name == name)
    }

    /// Whether the user asked for what the RTL gets wrong here.
    pub fn accepts_faults_of(&self, instruction: &Instruction) -> bool {
        self.keeps_known_faults || instruction.masked || instruction.row.rtl != RtlSupport::Right
    }
}

/// Says what the machine lacks to run this instruction, if anything.
fn obstacle(row: &Row, machine: &Machine) -> Option<&'static str> {
    if row.needs_2026 && machine.revision == Revision::Ventus2025 {
        return Some("--machine ventus-2026");
    }
    (row.meaning == Meaning::Mma && machine.lanes as usize != Mma::LANES).then_some("a machine of 32 lanes")
}

fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern || pattern == ADDITIONS && Row::named(name).is_some_and(|row| row.needs_2026),
    }
}
