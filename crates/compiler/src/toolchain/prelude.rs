//! The assembler text that comes before every source: names, and a macro for each instruction that LLVM lacks.

use std::collections::HashSet;

use super::source::operands_of;
use ventus_isa::{Argument, Field, Meaning, ROUNDING_NAMES, ROWS, Row, SCALAR_NAMES, Unit, csr};

pub const LAYOUT: &str = include_str!("../../crt0/layout.inc");
const WRITTEN: [&str; 3] = [LAYOUT, include_str!("../../crt0/encoding.inc"), include_str!("../../crt0/macros.inc")];

/// Leaves the `taken` macro names free for the source to define.
pub fn without(taken: &HashSet<String>) -> String {
    let mut text = WRITTEN.concat() + &names();
    for row in ROWS.iter().filter(|row| row.needs_macro) {
        if row.has(Field::Order) {
            text.extend(
                ["", ".rl", ".aq", ".aqrl"].iter().zip(0..).map(|(suffix, order)| atomic_macro(row, suffix, order)),
            );
        } else {
            text += &instruction_macro(row);
        }
    }
    let purges = macro_names(&text).filter(|name| taken.contains(*name)).map(|name| format!(".purgem {name}\n"));
    let purges: String = purges.collect();
    text + &purges
}

pub fn macro_names(text: &str) -> impl Iterator<Item = &str> {
    operands_of(text, ".macro").filter_map(|operands| operands.split([' ', '\t', ',', ';']).next())
}

fn names() -> String {
    let registers = (0..32)
        .flat_map(|n| [format!("v_v{n}"), format!("x_x{n}"), format!("x_{}", SCALAR_NAMES[n])].map(|name| (name, n)));
    let modes = ROUNDING_NAMES.iter().zip(0..).map(|(name, mode)| (format!("rm_{name}"), mode));
    let standard_csrs = csr::NAMES.iter().filter(|(_, name)| !name.starts_with("CSR_"));
    let standard_csrs = standard_csrs.map(|&(number, name)| (format!("csr_{name}"), number as usize));
    let hidden = registers.chain(modes).chain(standard_csrs).chain([("x_fp".to_owned(), 8), ("rm_dyn".to_owned(), 7)]);
    let hidden = hidden.map(|(name, value)| format!(".set .L{name}, {value}\n"));
    let csrs = csr::NAMES.iter().filter(|(_, name)| name.starts_with("CSR_"));
    hidden.chain(csrs.map(|(number, name)| format!(".equ {name}, {number:#x}\n"))).collect()
}

fn instruction_macro(row: &Row) -> String {
    let (opcode, funct3) = (row.bits & 0x7f, row.bits >> 12 & 7);
    let (parameters, body) = match (row.meaning, row.sources) {
        // Every operand is one that `.insn` takes as it stands, relocations included.
        (Meaning::SetReconvergence | Meaning::Load(..), [Field::Rs1, ..]) => {
            ("operands:vararg".to_owned(), format!(".insn i {opcode}, {funct3}, \\operands\n"))
        }
        (Meaning::Store(..), [Field::Rs1, ..]) => {
            ("operands:vararg".to_owned(), format!(".insn s {opcode}, {funct3}, \\operands\n"))
        }
        _ => encoder(row, row.bits),
    };
    format!(".macro {} {parameters}\n{body}.endm\n", row.name)
}

/// Upstream writes an atomic's vector registers as scalar ones. LLVM takes that form, and in capitals it is no macro.
fn atomic_macro(row: &Row, suffix: &str, order: u32) -> String {
    let name = format!("{}{suffix}", row.name);
    let (parameters, body) = encoder(row, row.bits | Field::Order.insert(order));
    format!(
        ".macro __{name} {parameters}\n{body}.endm\n.macro {name} first:req, rest:vararg\n.ifdef .Lv_\\first\n\
         __{name} \\first, \\rest\n.else\n{} \\first, \\rest\n.endif\n.endm\n",
        name.to_uppercase()
    )
}

/// The parameters and the body of a macro that builds the word from `bits` and its operands.
fn encoder(row: &Row, bits: u32) -> (String, String) {
    let mut parameters = Vec::new();
    let mut body = format!(".set .Lword, {bits:#x}\n");
    let mut emit = "__emit".to_owned();
    let has_unused_registers = matches!(row.unit, Unit::WarpScheduler | Unit::Decoder) || row.meaning == Meaning::Join;
    if has_unused_registers {
        parameters.push("operands:vararg".to_owned());
    }
    for (index, argument) in row.syntax.iter().enumerate() {
        let (name, value) = (format!("operand{}", index + 1), format!("\\operand{}", index + 1));
        match *argument {
            Argument::Plain(Field::Order) => continue,
            Argument::Plain(field) if has_unused_registers => {
                body += &format!("__last_immediate {}, \\operands\n{}", range(field), place(field));
                continue;
            }
            Argument::Plain(Field::Branch) => emit = format!("__emit {value}"),
            Argument::Plain(field) => body += &format!("{} {value}\n{}", reader(field), place(field)),
            Argument::Address { offset, base } => {
                body += &format!("__address {value}, \\base\n.set .Lvalue, .Lbase\n{}", place(base));
                body += &format!("__immediate {}, .Loffset\n{}", range(offset), place(offset));
                parameters.push(format!("{name}:req, base"));
                continue;
            }
        }
        let optional = matches!(argument, Argument::Plain(Field::Vm | Field::Rm));
        parameters.push(if optional { name } else { name + ":req" });
    }
    (parameters.join(", "), format!("{body}{emit}\n"))
}

/// The macro of `encoding.inc` that reads this kind of operand.
fn reader(field: Field) -> String {
    match field {
        _ if field.is_vector_register() => "__vector".to_owned(),
        _ if field.is_scalar_register() => "__scalar".to_owned(),
        Field::Vm => "__mask".to_owned(),
        Field::Csr => "__csr".to_owned(),
        Field::Rm => "__rounding".to_owned(),
        _ => format!("__immediate {},", range(field)),
    }
}

fn range(field: Field) -> String {
    let count = 1i64 << field.value_bits();
    let least = if field.is_signed() { -count / 2 } else { 0 };
    format!("{least}, {}", least + count - 1)
}

fn place(field: Field) -> String {
    field.segments().map(|part| format!("__place {}, {}, {}\n", part.in_word, part.width, part.in_value)).collect()
}
