//! The instructions of 2026 as built-in functions, with the names and types that upstream's clang gives them.

use super::{Lowered, Lowering};
use crate::ir::{Op, Operand, Words};
use ventus_isa::{Format, Meaning, Mma, ROWS, Row};

pub const PREFIX: &str = "__builtin_riscv_ventus_";

struct BuiltIn {
    /// Without the prefix.
    name: String,
    result: Type,
    parameters: Vec<Type>,
}

/// A scalar's name, and how many of it.
type Type = (&'static str, usize);

const UINT: Type = ("uint", 1);
const FLOAT: Type = ("float", 1);

impl BuiltIn {
    fn of(row: &Row) -> Option<Self> {
        let scalar = |format| if format == Format::F32 { FLOAT } else { UINT };
        let (result, parameters) = match row.meaning {
            Meaning::Shuffle(_) => (UINT, vec![UINT; 2]),
            Meaning::Widen(_) => (FLOAT, vec![UINT]),
            Meaning::Narrow(_) => (UINT, vec![FLOAT]),
            Meaning::Packed(..) => {
                (UINT, row.sources.iter().filter(|it| it.is_vector_register()).map(|_| UINT).collect())
            }
            Meaning::Approximate(format, _) => (scalar(format), vec![scalar(format)]),
            Meaning::Mma => {
                let mma = Mma::of(row.bits);
                let windows = mma.sources().into_iter().zip(mma.windows());
                let parameters: Vec<_> = windows.map(|(matrix, count)| (scalar(matrix.format).0, count)).collect();
                (parameters[2], parameters)
            }
            _ => return None,
        };
        let suffix = if matches!(row.meaning, Meaning::Shuffle(_)) { "_i32" } else { "" };
        Some(Self { name: row.name.replace('.', "_") + suffix, result, parameters })
    }
}

/// In OpenCL C.
pub fn declarations() -> String {
    let spelled = |(scalar, count): Type| if count == 1 { scalar.to_owned() } else { format!("{scalar}{count}") };
    let declare = |row: &Row| {
        let BuiltIn { name, result, parameters } = BuiltIn::of(row)?;
        let parameters: Vec<_> = parameters.into_iter().map(spelled).collect();
        let reads_other_lanes = matches!(row.meaning, Meaning::Shuffle(_) | Meaning::Mma);
        let attribute = if reads_other_lanes { "convergent" } else { "const" };
        Some(format!("{} __attribute__(({attribute})) {PREFIX}{name}({});\n", spelled(result), parameters.join(", ")))
    };
    ROWS.iter().filter_map(declare).collect()
}

impl Lowering<'_, '_> {
    pub(super) fn extension(&mut self, symbol: &str, arguments: &[Words], results: &[u32]) -> Lowered {
        let mut all = ROWS.iter().enumerate().filter_map(|(index, row)| Some((index, row, BuiltIn::of(row)?)));
        let (index, row, built_in) = all
            .find(|(.., built_in)| symbol.strip_prefix(PREFIX) == Some(&built_in.name))
            .ok_or_else(|| format!("there is no built-in `{symbol}`"))?;
        let counts = built_in.parameters.iter().map(|parameter| parameter.1);
        if !counts.eq(arguments.iter().map(Vec::len)) || built_in.result.1 != results.len() {
            return Err(format!("the built-in `{symbol}` is declared with other types than it has"));
        }
        match row.meaning {
            Meaning::Mma => {
                let matrices = Mma::of(row.bits).sources().into_iter().zip(arguments);
                let operands: Words =
                    matrices.flat_map(|(matrix, words)| words[..matrix.registers()].to_vec()).collect();
                Ok(self.b.emit(Op::Mma(index), &operands, results))
            }
            Meaning::Shuffle(_) if !matches!(arguments[1][0], Operand::Constant(0..32)) => Err(format!(
                "`{symbol}` takes a constant from 0 to 31 after the value; `intel_sub_group_shuffle` takes any lane"
            )),
            _ => Ok(self.b.emit(Op::Row(index), &arguments.concat(), results)),
        }
    }
}
