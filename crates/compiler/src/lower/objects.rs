//! Finds which object each pointer points into, so that a load can pass a store to another.

use std::collections::HashMap;

use crate::ir::Object;
use crate::llvm::{Function, LOCAL_SPACE, Type, Typed, Value};

#[derive(Default)]
pub struct Objects<'a> {
    /// By the name of a local value. A pointer that is not here can point anywhere.
    of_pointer: HashMap<&'a str, Object>,
    /// The variables in local memory.
    variables: HashMap<&'a str, Object>,
}

impl<'a> Objects<'a> {
    pub fn of(function: &Function<'a>, is_kernel: bool) -> Self {
        let mut objects = Self::default();
        let mut exclusive = (0..).map(Object::Exclusive);
        for (parameter, own) in function.parameters.iter().zip(&mut exclusive) {
            // A function's parameter may point into a local variable, but a kernel's cannot.
            let other = if is_kernel { Object::Shared } else { Object::Unknown };
            objects.of_pointer.insert(parameter.name, if parameter.is_restricted { own } else { other });
        }
        let mut derived = Vec::new();
        for instruction in function.instructions() {
            for operand in &instruction.operands {
                if operand.ty == Type::Pointer(LOCAL_SPACE) {
                    operand.value.each_global(&mut |name| {
                        objects.variables.entry(name).or_insert_with(|| exclusive.next().unwrap_or_default());
                    });
                }
            }
            let Some(result) = instruction.result else { continue };
            let pointers: Vec<_> = instruction.operands.iter().filter(|it| matches!(it.ty, Type::Pointer(_))).collect();
            match instruction.opcode {
                "getelementptr" | "addrspacecast" | "phi" | "select" if !pointers.is_empty() => {
                    derived.push((result, pointers))
                }
                "alloca" => objects.of_pointer.extend(exclusive.next().map(|own| (result, own))),
                _ => objects.of_pointer.extend([(result, Object::Unknown)]),
            }
        }
        // A pointer that goes round a loop is first taken to stay in the object in which it starts.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (result, sources) in &derived {
                let known = sources.iter().filter_map(|source| objects.find(source));
                if let Some(object) = known.reduce(|a, b| if a == b { a } else { Object::Unknown }) {
                    changed |= objects.of_pointer.insert(result, object) != Some(object);
                }
            }
        }
        objects
    }

    pub fn behind(&self, pointer: &Typed) -> Object {
        if pointer.ty == Type::Pointer(crate::llvm::CONSTANT_SPACE) {
            return Object::Constant;
        }
        self.find(pointer).unwrap_or_default()
    }

    /// `None` while nothing is known of the pointer's sources.
    fn find(&self, pointer: &Typed) -> Option<Object> {
        match &pointer.value {
            Value::Local(name) => self.of_pointer.get(name).copied(),
            Value::Global(name) => Some(self.variables.get(name).copied().unwrap_or_default()),
            Value::Expression(inner) if inner.opcode == "getelementptr" => self.find(&inner.operands[0]),
            _ => Some(Object::Unknown),
        }
    }
}
