//! A function as text, for logs and for the messages of failed tests.

use std::fmt::{self, Display, Formatter};

use ventus_isa::ROWS;

use super::{Exit, Function, Op, Operand, Value};

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value) => write!(f, "%{value}"),
            Self::Constant(constant) => write!(f, "{}", constant as i32),
            Self::Undefined => write!(f, "undefined"),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(op) => write!(f, "{op:?}"),
            Self::Load(access) => write!(f, "Load.{:?}.{:?}", access.space, access.width),
            Self::Store(access) => write!(f, "Store.{:?}.{:?}", access.space, access.width),
            Self::Row(row) | Self::Mma(row) => write!(f, "{}", ROWS[row].name),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "function({})", values(&self.parameters))?;
        for (id, block) in self.blocks.iter().enumerate() {
            writeln!(f, "b{id}:")?;
            for phi in &block.phis {
                let inputs = phi.inputs.iter().map(|(from, input)| format!("b{from}: {input}"));
                writeln!(f, "  %{} = phi {}", phi.result, list(inputs))?;
            }
            for instruction in &block.body {
                let equals = if instruction.results.is_empty() { "" } else { " = " };
                let (results, operands) = (values(&instruction.results), list(&instruction.operands));
                writeln!(f, "  {results}{equals}{}({operands})", instruction.op)?;
            }
            match &block.exit {
                Exit::Jump(target) => writeln!(f, "  jump b{target}")?,
                Exit::Branch { condition, operands, targets: [yes, no] } => {
                    writeln!(f, "  if {condition:?}({}) b{yes} else b{no}", list(operands))?;
                }
                Exit::Return(results) => writeln!(f, "  return({})", list(results))?,
            }
        }
        Ok(())
    }
}

fn values(values: &[Value]) -> String {
    list(values.iter().copied().map(Operand::Value))
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
