//! Reads the template and the constraints of inline assembly.

use ventus_isa::SCALAR_NAMES;

use super::{Lowered, Lowering, ones_of};
use crate::ir::{Assembly, AssemblyOperand, Op, Operand, Piece, Register, Words};
use crate::llvm::{Instruction, Type, Typed, Value, unescape};
use crate::prepare::{CLOBBERS_START, VECTOR_CONSTRAINT};

/// `zero`, `sp`, `gp`, `tp` and `s0`, which hold what the start-up code gave them.
const RESERVED_SCALARS: [u8; 5] = [0, 2, 3, 4, 8];
const IMMEDIATE_CONSTRAINTS: [char; 5] = ['i', 'n', 'I', 'J', 'K'];

impl<'a> Lowering<'a, '_> {
    pub(super) fn assembly(&mut self, call: &'a Instruction<'a>) -> Lowered {
        let text = String::from_utf8_lossy(&unescape(call.detail)).into_owned();
        let (named, text) =
            text.strip_prefix(CLOBBERS_START).and_then(|rest| rest.split_once("*/")).unwrap_or(("", &text));
        let mut clobbers: Vec<_> = named.split_whitespace().collect();
        let mut output_types = match &call.ty {
            Type::Struct { fields, .. } => fields.iter(),
            only => std::slice::from_ref(only).iter(),
        };
        let (mut arguments, mut inputs, mut output_words) = (call.operands.iter(), Words::new(), 0);
        // What `%0`, `%1` and so on stand for.
        let (mut meanings, mut operands) = (Vec::new(), Vec::<AssemblyOperand>::new());
        for constraint in call.constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            if let Some(name) = constraint.strip_prefix("~{") {
                clobbers.push(name.trim_end_matches('}'));
                continue;
            }
            let operand = if let Some(kind) = constraint.strip_prefix('=') {
                // No output shares a register with an input in any case, which is all that `&` asks.
                let is_vector = is_vector(kind.trim_start_matches('&'))?;
                let start = output_words;
                output_words += output_types.next().ok_or("an output of inline assembly has no type")?.words();
                AssemblyOperand { is_output: true, is_vector, words: start..output_words, tied_to: None }
            } else {
                let argument = arguments.next().ok_or("an input of inline assembly has no value")?;
                // Where a register would do as well as a constant, as with `rJ`, the register is taken.
                let constraint = constraint.trim_matches(IMMEDIATE_CONSTRAINTS);
                if constraint.is_empty() {
                    meanings.push(Piece::Text(immediate(argument)?));
                    continue;
                }
                let (tied_to, start) = (constraint.parse::<usize>().ok(), inputs.len());
                inputs.extend(self.words(argument)?);
                let is_vector = match tied_to.and_then(|output| operands.get(output)) {
                    Some(output) if output.words.len() == inputs.len() - start => output.is_vector,
                    Some(_) => return Err("an input of inline assembly differs in size from its output".to_owned()),
                    None => is_vector(constraint.trim_start_matches('%'))?,
                };
                AssemblyOperand { is_output: false, is_vector, words: start..inputs.len(), tied_to }
            };
            meanings.push(Piece::Operand(operands.len()));
            operands.push(operand);
        }

        self.program.assembly_statements += 1;
        let (number, line) = (self.program.assembly_statements, self.b.line);
        let file = crate::quoted(self.program.files[line.file].as_os_str().as_encoded_bytes());
        let clobbers = clobbers.into_iter().filter(|name| !matches!(*name, "memory" | "cc")).map(clobbered);
        self.b.function.assembly.push(Assembly {
            number,
            template: template(text, &meanings, number)?,
            operands,
            clobbers: clobbers.collect::<Lowered<_>>()?,
            line_marker: format!("# {} {file}", line.line.max(1)),
        });
        let op = Op::Assembly(self.b.function.assembly.len() - 1);
        let results = self.b.emit(op, &inputs, &vec![u32::MAX; output_words]);
        // A narrow value must have zeros above it, whatever the instruction left there.
        let masked = results.into_iter().zip(ones_of(&call.ty)?);
        Ok(masked.map(|(word, ones)| self.b.int(ventus_isa::IntOp::And, word, Operand::Constant(ones))).collect())
    }
}

fn is_vector(constraint: &str) -> Lowered<bool> {
    match constraint {
        "^vr" | "vr" | VECTOR_CONSTRAINT => Ok(true),
        "r" => Ok(false),
        other => Err(format!(
            "inline assembly has no constraint `{}`; use `vr` for a vector register, `r` for a scalar one, or `i`",
            other.trim_start_matches(['*', '^'])
        )),
    }
}

fn immediate(argument: &Typed) -> Lowered<String> {
    match argument.value {
        Value::Bits(number) => Ok(number.to_string()),
        Value::Zero => Ok("0".to_owned()),
        _ => Err("an immediate operand of inline assembly must be a constant number".to_owned()),
    }
}

fn clobbered(name: &str) -> Lowered<Register> {
    let numbered = |prefix| name.strip_prefix(prefix)?.parse::<u8>().ok();
    if let Some(number @ ..32) = numbered('v') {
        return Ok(Register { is_vector: true, number });
    }
    let by_name = || (0..32).find(|&number| SCALAR_NAMES[usize::from(number)] == name);
    match numbered('x').or_else(by_name) {
        Some(number) if RESERVED_SCALARS.contains(&number) => {
            Err(format!("inline assembly may not clobber `{name}`, which compiled code relies on"))
        }
        Some(number @ ..32) => Ok(Register { is_vector: false, number }),
        _ => Err(format!("inline assembly can clobber v0 to v31 and x1 to x31, but not `{name}`")),
    }
}

/// LLVM spells `%0` as `$0`, `%z0` as `${0:z}`, `%=` as `${:uid}`, and a dollar sign twice.
fn template(mut text: &str, meanings: &[Piece], unique: usize) -> Lowered<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((plain, rest)) = text.split_once('$') {
        let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
        let (reference, after) = match rest.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(parts) => parts,
            None => rest.split_at_checked(digits.max(1)).unwrap_or((rest, "")),
        };
        let (index, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let meaning = match (index, modifier) {
            ("$", "") => Some(Piece::Text("$".to_owned())),
            ("", "uid") => Some(Piece::Text(unique.to_string())),
            (_, "" | "c" | "z") => index.parse().ok().and_then(|index: usize| meanings.get(index).cloned()),
            _ => None,
        };
        pieces.push(Piece::Text(plain.to_owned()));
        pieces
            .push(meaning.ok_or_else(|| format!("inline assembly does not support the operand `%{modifier}{index}`"))?);
        text = after;
    }
    pieces.push(Piece::Text(text.to_owned()));
    Ok(pieces)
}
