//! Keeps zero out of integer divisions. In OpenCL C such a division gives an unspecified value and no more. To LLVM it
//! cannot happen, so the optimiser would drop a later test of the divisor, or all of a vector with one such component.

use super::text::FunctionText;

const DIVISIONS: [&str; 4] = ["udiv", "sdiv", "urem", "srem"];

/// Makes a divisor of 0 into 1. The optimiser removes that again wherever it can show that the divisor is not 0.
pub fn guard(function: &mut FunctionText) {
    let mut numbers = 0..;
    for block in &mut function.blocks {
        for line in std::mem::take(&mut block.lines) {
            match guarded(&line, || numbers.next().unwrap_or_default()) {
                Some(lines) => block.lines.extend(lines),
                None => block.lines.push(line),
            }
        }
    }
}

/// There is nothing to do for another instruction, or for a divisor that is a number other than 0.
fn guarded(line: &str, next_number: impl FnOnce() -> usize) -> Option<[String; 4]> {
    let (result, instruction) = line.split_once(" = ")?;
    let (opcode, rest) = instruction.split_once(' ').filter(|(opcode, _)| DIVISIONS.contains(opcode))?;
    // Only the difference of two pointers is exact, and its divisor is a size.
    if rest.starts_with("exact ") {
        return None;
    }
    let (rest, attachments) = rest.split_at(rest.find(", !").unwrap_or(rest.len()));
    let (ty, flag_type) = match rest.strip_prefix('<') {
        Some(vector) => (&rest[..=rest.find('>')?], format!("<{} x i1>", vector.split_once(' ')?.0)),
        None => (rest.split_once(' ')?.0, "i1".to_owned()),
    };
    let (dividend, divisor) = split_operands(&rest[ty.len()..])?;
    if divisor.parse::<i128>().is_ok_and(|constant| constant != 0) {
        return None;
    }
    let name = format!("%ventus.divisor.{}", next_number());
    Some([
        format!("{name}.is.zero = icmp eq {ty} {divisor}, zeroinitializer{attachments}"),
        format!("{name}.added = zext {flag_type} {name}.is.zero to {ty}{attachments}"),
        format!("{name} = add {ty} {divisor}, {name}.added{attachments}"),
        format!("{result} = {opcode} {ty} {dividend}, {name}{attachments}"),
    ])
}

/// A constant has commas of its own within its brackets.
fn split_operands(operands: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let comma = operands.find(|character| {
        depth += i32::from(matches!(character, '<' | '(')) - i32::from(matches!(character, '>' | ')'));
        character == ',' && depth == 0
    })?;
    Some((operands[..comma].trim(), operands[comma + 1..].trim()))
}
