//! The generic address space. Ventus has one space of addresses, so a generic pointer is an ordinary address, and the
//! range that it lies in tells its kind. The target gives private pointers the same type as generic ones.

use std::collections::HashMap;

use super::Lowering;
use super::memory::Place;
use crate::ir::{Access, Op, Operand, Space, Words};
use crate::llvm::{Function, Instruction, LOCAL_SPACE, PRIVATE_SPACE, Type, Typed, Value};
use crate::program::Program;
use ventus_isa::IntOp::*;
use ventus_isa::{LOCAL_WINDOW, csr};

const LOCAL_FENCE: u32 = 1;
const GLOBAL_FENCE: u32 = 2;
/// A word that holds how much private memory a work-item has at least, in any kernel that asks.
const PRIVATE_BYTES: &str = "__ventus_private_bytes";
const PRIVATE_BYTES_VALUE: &str = ".Lprivate_bytes";

/// The space that each generic pointer of a function comes from. It is `Generic` where that is not known.
#[derive(Default)]
pub struct Origins<'a>(HashMap<&'a str, Space>);

impl<'a> Origins<'a> {
    pub fn of(function: &Function<'a>) -> Self {
        let mut origins = Self::default();
        for parameter in &function.parameters {
            // A function that only reads a struct is given the caller's own, wherever that lies.
            let is_copy = parameter.by_value.is_some() && (function.is_kernel || !parameter.read_only);
            let space = if is_copy { Space::Private } else { Space::Generic };
            origins.0.insert(parameter.name, space);
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for instruction in function.instructions() {
                if let (Some(name), Some(space)) = (instruction.result, origins.of_result(instruction)) {
                    has_changed |= origins.0.insert(name, space) != Some(space);
                }
            }
        }
        origins
    }

    pub fn space(&self, pointer: &Value) -> Space {
        self.of_value(pointer).unwrap_or(Space::Generic)
    }

    /// `None` if it points nowhere, or has not been reached yet.
    fn of_value(&self, pointer: &Value) -> Option<Space> {
        match pointer {
            Value::Local(name) => self.0.get(name).copied(),
            Value::Expression(expression) => self.of_result(expression),
            Value::Zero | Value::Undefined => None,
            _ => Some(Space::Generic),
        }
    }

    fn of_operand(&self, pointer: &Typed) -> Option<Space> {
        match pointer.ty {
            Type::Pointer(PRIVATE_SPACE) => self.of_value(&pointer.value),
            Type::Pointer(LOCAL_SPACE) => Some(Space::Local),
            Type::Pointer(_) => Some(Space::Global),
            _ => Some(Space::Generic),
        }
    }

    fn of_result(&self, instruction: &Instruction) -> Option<Space> {
        let sources = match instruction.opcode {
            "alloca" => return Some(Space::Private),
            "getelementptr" | "addrspacecast" => &instruction.operands[..1],
            "select" => &instruction.operands[1..],
            "phi" => &instruction.operands[..],
            _ => return Some(Space::Generic),
        };
        let spaces = sources.iter().filter_map(|source| self.of_operand(source));
        spaces.reduce(|one, other| if one == other { one } else { Space::Generic })
    }
}

impl Lowering<'_, '_> {
    /// `to_global`, `to_local`, `to_private` or `get_fence`.
    pub(super) fn address_space_query(&mut self, name: &str, arguments: &[Words]) -> Option<Words> {
        let pointer = *arguments.first()?.first()?;
        let belongs = match name {
            "__to_local" => self.is_local(pointer),
            "__to_private" => self.is_private(pointer),
            "__to_global" => {
                let (is_local, is_private) = (self.is_local(pointer), self.is_private(pointer));
                self.b.int(Eq, is_local, is_private)
            }
            "get_fence" => {
                let is_local = self.is_local(pointer);
                return Some(vec![self.b.select(is_local, LOCAL_FENCE, GLOBAL_FENCE)]);
            }
            _ => return None,
        };
        Some(vec![self.b.select(belongs, pointer, 0)])
    }

    fn is_local(&mut self, pointer: Operand) -> Operand {
        let offset = self.b.int(Sub, pointer, LOCAL_WINDOW.start);
        self.b.int(Ltu, offset, LOCAL_WINDOW.len() as u32)
    }

    fn is_private(&mut self, pointer: Operand) -> Operand {
        let variable = self.program.data.own_symbol(PRIVATE_BYTES, &format!(".word {PRIVATE_BYTES_VALUE}"));
        let variable = self.b.value(Op::Address(variable), &[]);
        let bytes = self.b.load(Access::word(Space::Launch), variable);
        let (warps, width) = (self.csr(csr::WARPS), self.b.value(Op::WarpWidth, &[]));
        let lanes = self.b.int(Mul, warps, width);
        let (start, length) = (self.csr(csr::PRIVATE_BASE), self.b.int(Mul, lanes, bytes));
        let offset = self.b.int(Sub, pointer, start);
        self.b.int(Ltu, offset, length)
    }

    /// The RTL sends an access to local memory only if all its lanes point there. So where a generic pointer may be
    /// local, the lanes part by that, and each side makes the `access`, which gives words with these `ones`.
    pub(super) fn for_each_space(
        &mut self,
        place: Place,
        ones: &[u32],
        mut access: impl FnMut(&mut Self, Place) -> Words,
    ) -> Words {
        if place.space != Space::Generic || !self.program.has_local_memory {
            return access(self, place);
        }
        let [local, other, after] = [(); 3].map(|()| self.b.new_block());
        let results = ones.iter().map(|&ones| self.b.phi(after, ones, Vec::new())).collect();
        let is_local = self.is_local(place.address);
        self.b.branch(is_local, [local, other]);
        for (block, space) in [(local, Space::Local), (other, Space::Generic)] {
            self.b.block = block;
            let words = access(self, Place { space, ..place });
            self.jump(after, &words);
        }
        self.b.block = after;
        results
    }
}

/// Kernels share functions, so all that ask whether a pointer is private get the same amount of private memory. This
/// comes once every function has its frame.
pub fn settle_private_bytes(program: &mut Program) {
    let asks = |kernel: &usize| program.reaches(*kernel, "__to_private") || program.reaches(*kernel, "__to_global");
    let kernels: Vec<_> = (0..program.private_bytes.len()).filter(asks).collect();
    let Some(most) = kernels.iter().map(|&kernel| program.private_bytes[kernel]).max() else { return };
    for kernel in kernels {
        program.private_bytes[kernel] = most;
    }
    program.data.assembly += &format!(".set {PRIVATE_BYTES_VALUE}, {most}\n");
}
