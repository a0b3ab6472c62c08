//! Gives inline assembly its registers. The assembler names only the first 32 of each file, so an operand that lies
//! elsewhere, or not in consecutive registers, is copied to registers that are held free at the statement.

use super::listing::{Item, Listing};
use super::moves;
use super::registers::{Location, pool};
use crate::ir::{Assembly, Piece, Register};

/// The most that one instruction or pseudo-instruction takes.
const STATEMENT_BYTES: usize = 8;
/// The directives that make no more than that for each of their operands.
const PLAIN_DIRECTIVES: [&str; 5] = [".word", ".4byte", ".long", ".insn", ".L"];

/// For each operand, the registers that are held for it. A tied input has none. It is `None` if there are too few.
pub fn stages(statement: &Assembly) -> Option<Vec<Vec<Location>>> {
    let is_spare = |register: &Location| !register.is_extended() && !clobbers(statement).any(|it| it == *register);
    let mut spare = [false, true].map(|is_vector| pool(is_vector).into_iter().filter(is_spare).collect::<Vec<_>>());
    let mut stages = Vec::new();
    for operand in &statement.operands {
        let (spare, count) = (&mut spare[usize::from(operand.is_vector)], operand.words.len());
        if operand.tied_to.is_some() {
            stages.push(Vec::new());
        } else {
            let start = spare.windows(count.max(1)).rposition(are_consecutive)?;
            stages.push(spare.drain(start..start + count.max(1)).collect());
        }
    }
    Some(stages)
}

/// The registers that hold no value while the statement runs.
pub fn reserved_registers(statement: &Assembly) -> Vec<Location> {
    stages(statement).into_iter().flatten().flatten().chain(clobbers(statement)).collect()
}

fn clobbers(statement: &Assembly) -> impl Iterator<Item = Location> {
    let location =
        |&Register { is_vector, number }| if is_vector { Location::Vector(number) } else { Location::Scalar(number) };
    statement.clobbers.iter().map(location)
}

fn are_consecutive(places: &[Location]) -> bool {
    places.is_sorted_by(|a, b| match (*a, *b) {
        (Location::Scalar(a), Location::Scalar(b)) | (Location::Vector(a), Location::Vector(b)) => {
            b.checked_sub(a) == Some(1)
        }
        _ => false,
    })
}

impl Listing {
    /// No result shares a register with an input that is not tied to it.
    pub fn assembly(&mut self, statement: &Assembly, results: &[Option<Location>], inputs: &[Option<Location>]) {
        let mut registers = stages(statement).expect("the statement's registers have been counted");
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (index, operand) in statement.operands.iter().enumerate() {
            let places = &if operand.is_output { results } else { inputs }[operand.words.clone()];
            let own: Vec<_> =
                places.iter().flatten().copied().filter(|it| it.is_register() && !it.is_extended()).collect();
            if let Some(output) = operand.tied_to {
                registers[index] = registers[output].clone();
            } else if own.len() == registers[index].len() && are_consecutive(&own) {
                registers[index] = own;
            }
            let chosen = registers[index].iter().copied().map(Some);
            if operand.is_output {
                self.written.extend(&registers[index]);
                after.extend(places.iter().copied().zip(chosen));
            } else {
                before.extend(chosen.zip(places.iter().copied()));
            }
        }
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Operand(index) => match registers[*index][0] {
                Location::Vector(number) => format!("v{number}"),
                Location::Scalar(number) => format!("x{number}"),
                _ => unreachable!("an operand has registers"),
            },
        };
        let text: String = statement.template.iter().map(spell).collect();
        self.copy_at_once(moves::needed(before.into_iter()));
        let max_bytes = max_bytes(&text);
        self.items.push(Item::Assembly { text: format!("{}\n{text}", statement.line_marker), max_bytes });
        self.written.extend(clobbers(statement));
        self.copy_at_once(moves::needed(after.into_iter()));
    }
}

/// There is no bound if the text has a directive that can repeat, pad or define something.
fn max_bytes(text: &str) -> Option<usize> {
    let mut bytes = 0;
    for statement in text.split(['\n', ';']) {
        let operation = statement.rsplit(':').next().unwrap_or_default().trim();
        if operation.starts_with('.') && !PLAIN_DIRECTIVES.iter().any(|plain| operation.starts_with(plain)) {
            return None;
        }
        bytes += STATEMENT_BYTES * statement.split(',').count();
    }
    Some(bytes)
}
