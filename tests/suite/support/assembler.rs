//! A small assembler on the instruction tables, so that tests of meanings need no toolchain.

use std::collections::HashMap;

use ventus_isa::{Field, ROUNDING_NAMES, Row, SCALAR_NAMES, csr};

pub const START: u32 = 0x8000_0000;

/// Statements end at `;` or a line's end. Besides labels and the tables' rows it knows `.word`, `li` (always two words,
/// and it takes a label), `csrr`, `j` and `reconverge_at`.
pub fn assemble(source: &str) -> Vec<u32> {
    let mut labels = HashMap::new();
    let mut statements = Vec::new();
    let mut pc = START;
    for mut text in source.split([';', '\n']) {
        while let Some((label, rest)) = text.split_once(':') {
            labels.insert(label.trim(), pc);
            text = rest;
        }
        let tokens: Vec<_> = text.split([' ', ',', '(', ')']).filter(|token| !token.is_empty()).collect();
        if let [name, ..] = tokens[..] {
            statements.push((pc, tokens));
            pc += if matches!(name, "li" | "reconverge_at") { 8 } else { 4 };
        }
    }
    let value = |text: &str| labels.get(text).copied().unwrap_or_else(|| value_of(text));
    let split = |value: u32| (value.wrapping_add(0x800) & !0xfff, ((value << 20) as i32 >> 20) as u32);
    let statement = |&(pc, ref tokens): &(u32, Vec<&str>)| match tokens[..] {
        [".word", word] => vec![value(word)],
        ["li", rd, constant] => {
            let (rd, (upper, lower)) = (value(rd), split(value(constant)));
            vec![encode("lui", &[rd, upper]), encode("addi", &[rd, rd, lower])]
        }
        ["reconverge_at", label] => {
            let (upper, lower) = split(value(label).wrapping_sub(pc));
            vec![encode("auipc", &[31, upper]), encode("setrpc", &[0, 31, lower])]
        }
        ["csrr", rd, number] => vec![encode("csrrs", &[value(rd), value(number), 0])],
        ["j", label] => vec![encode("jal", &[0, value(label).wrapping_sub(pc)])],
        [name, ref operands @ ..] => {
            let row = Row::named(name).unwrap_or_else(|| panic!("no instruction `{name}`"));
            let mut operands = operands.iter().copied();
            let values = row.fields().map(|field| match field {
                Field::Order => 0,
                Field::Vm => operands.next().is_none().into(),
                Field::Rm => operands.next().map_or(7, value),
                Field::Branch | Field::Jump => value(operands.next().unwrap()).wrapping_sub(pc),
                Field::Upper => value(operands.next().unwrap()) << 12,
                _ => value(operands.next().unwrap_or_else(|| panic!("too few operands in {tokens:?}"))),
            });
            vec![encode(name, &values.collect::<Vec<_>>())]
        }
        [] => unreachable!(),
    };
    statements.iter().flat_map(statement).collect()
}

fn encode(name: &str, values: &[u32]) -> u32 {
    Row::named(name).unwrap().encode(values).unwrap_or_else(|| panic!("{values:?} do not fit `{name}`"))
}

fn value_of(text: &str) -> u32 {
    let position = |names: &[&str]| names.iter().position(|name| *name == text).map(|index| index as u32);
    let named = position(&SCALAR_NAMES).or(position(&ROUNDING_NAMES));
    let named = named.or(csr::NAMES.iter().find(|entry| entry.1 == text).map(|entry| entry.0));
    let number = || match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.trim_start_matches(['x', 'v']).parse::<i64>().ok().map(|value| value as u32),
    };
    named.or_else(number).unwrap_or_else(|| panic!("cannot read `{text}`"))
}
