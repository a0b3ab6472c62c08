//! The program's `__constant` and `__global` variables, as assembly.

use std::collections::HashMap;

use super::llvm::{LOCAL_SPACE, Module, Type, Typed, Value};
use super::quoted_symbol;

const MAX_DATA_BYTES: u64 = 128 << 20;

/// Only variables that the code mentions are written.
#[derive(Default)]
pub struct Data {
    /// Of the module that is being lowered.
    pub symbols: HashMap<String, usize>,
    /// The compiler's own variables, which all modules share.
    own_symbols: HashMap<&'static str, usize>,
    count: usize,
    bytes: u64,
    pub assembly: String,
}

pub fn label(symbol: usize) -> String {
    format!(".Lvariable{symbol}")
}

/// Whether this is the body of an OpenCL block. A block holds its address, but is always called by name.
pub fn is_block_function(symbol: &str, module: &Module) -> bool {
    symbol.contains("_block_invoke") && !module.variables.contains_key(symbol)
}

impl Data {
    pub fn symbol_for(&mut self, name: &str, module: &Module) -> Result<usize, String> {
        if let Some(&known) = self.symbols.get(name) {
            return Ok(known);
        }
        let variable = module.variables.get(name).filter(|variable| variable.space != LOCAL_SPACE);
        let variable =
            variable.ok_or_else(|| format!("the address of `{name}` cannot be a variable's initial value"))?;
        let initial =
            variable.initial.as_ref().ok_or_else(|| format!("the variable `{name}` is used but never defined"))?;
        let (symbol, size) = (self.count, variable.ty.size());
        (self.count, self.bytes) = (symbol + 1, self.bytes + size);
        if self.bytes > MAX_DATA_BYTES {
            return Err(format!("with `{name}`, the variables are over the limit of {} MiB", MAX_DATA_BYTES >> 20));
        }
        self.symbols.insert(name.to_owned(), symbol);

        let section = if variable.is_constant { ".rodata" } else { ".data" };
        let mut text = format!(".section {section}\n.balign {}\n{}:\n", variable.alignment.max(4), label(symbol));
        // The compiler's own variables, such as strings, start with a dot.
        if !name.starts_with('.') {
            text += &format!(".type {0}, @object\n.size {0}, {size}\n{0}:\n", quoted_symbol(name));
        }
        self.write(&variable.ty, initial, module, &mut text)?;
        self.assembly += &text;
        Ok(symbol)
    }

    /// A variable of the compiler's own. `contents` is a directive for the assembler.
    pub fn own_symbol(&mut self, name: &'static str, contents: &str) -> usize {
        *self.own_symbols.entry(name).or_insert_with(|| {
            let label = label(self.count);
            self.assembly += &format!(".data\n.balign 4\n{label}:\n.type {name}, @object\n{name}:\n{contents}\n");
            self.assembly += &format!(".size {name}, . - {name}\n");
            self.count += 1;
            self.count - 1
        })
    }

    fn write(&mut self, ty: &Type, value: &Value, module: &Module, text: &mut String) -> Result<(), String> {
        let mut end = 0;
        let mut bytes = |bytes: &[u8]| {
            text.extend(bytes.iter().map(|byte| format!(".byte {byte}\n")));
            bytes.len() as u64
        };
        match value {
            Value::Zero | Value::Undefined => {}
            Value::Bits(bits) => end = bytes(&bits.to_le_bytes()[..ty.bits().div_ceil(8).min(16) as usize]),
            Value::Bytes(all) => end = bytes(all),
            Value::Elements(_) if matches!(ty, Type::Vector(..)) && !ty.element().bits().is_multiple_of(8) => {
                return Err("a variable cannot be a vector of bits".to_owned());
            }
            Value::Elements(parts) => {
                for ((offset, member), part) in ty.members().zip(parts) {
                    pad(offset - end, text);
                    self.write(member, &part.value, module, text)?;
                    end = offset + member.size();
                }
            }
            _ if ty.bits() < 32 => return Err("part of an address cannot be a variable's initial value".to_owned()),
            address => {
                *text += &format!(".word {}\n", self.address(address, module)?);
                end = 4;
            }
        }
        pad(ty.size().saturating_sub(end), text);
        Ok(())
    }

    fn address(&mut self, value: &Value, module: &Module) -> Result<String, String> {
        let unsupported = || "a variable's initial value is an expression that is not supported".to_owned();
        let number =
            |index: &Typed| if let Value::Bits(bits) = index.value { Ok(bits as i64) } else { Err(unsupported()) };
        match value {
            Value::Global(name) if is_block_function(name, module) => Ok("0".to_owned()),
            Value::Global(name) => self.symbol_for(name, module).map(label),
            Value::Zero => Ok("0".to_owned()),
            Value::Bits(bits) => Ok((*bits as u32).to_string()),
            Value::Expression(expression) => {
                let (base, steps) = expression.operands.split_first().ok_or_else(unsupported)?;
                let keeps_address = ["getelementptr", "bitcast", "addrspacecast", "ptrtoint", "inttoptr"];
                if !keeps_address.contains(&expression.opcode) {
                    return Err(unsupported());
                }
                let (mut offset, mut ty) = (0i64, &expression.ty);
                for (position, step) in steps.iter().enumerate() {
                    let (index, field) = (number(step)?, None);
                    let (field, inner) = if position == 0 { (field, ty) } else { ty.step_into(index as usize) };
                    offset = offset
                        .wrapping_add(field.map_or(index.wrapping_mul(inner.size() as i64), |start| start as i64));
                    ty = inner;
                }
                Ok(format!("{} + {}", self.address(&base.value, module)?, offset as i32))
            }
            _ => Err(unsupported()),
        }
    }
}

fn pad(bytes: u64, text: &mut String) {
    if bytes > 0 {
        *text += &format!(".zero {bytes}\n");
    }
}
