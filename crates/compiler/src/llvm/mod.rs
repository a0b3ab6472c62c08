//! LLVM IR as clang prints it. clang has verified it, so it is read here without being checked again.

mod lexer;
mod metadata;
mod parser;
mod types;

use std::collections::HashMap;

pub use lexer::{globals_in, unescape};
pub use metadata::Metadata;
pub use parser::{declared_result, parse};
pub use types::{CONSTANT_SPACE, LOCAL_SPACE, PRIVATE_SPACE, Type};

#[derive(Default)]
pub struct Module<'a> {
    /// Those that have a body, in the order of the source.
    pub functions: Vec<Function<'a>>,
    pub variables: HashMap<&'a str, Variable<'a>>,
    pub metadata: Metadata<'a>,
    /// The structs and unions that instructions use, by names such as `struct.Body`.
    pub named_types: HashMap<&'a str, Type>,
    /// The lines of assembly at file scope, with their escapes.
    pub assembly: Vec<&'a str>,
    /// Whether every kernel that says so may have a global size that its local size does not divide.
    pub allows_partial_groups: Option<bool>,
}

pub struct Variable<'a> {
    pub ty: Type,
    pub space: u32,
    pub alignment: u32,
    pub is_constant: bool,
    pub initial: Option<Value<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub returns: Type,
    pub parameters: Vec<Parameter<'a>>,
    pub blocks: Vec<Block<'a>>,
    /// Metadata nodes, by the name of their kind.
    pub attachments: HashMap<&'a str, u32>,
}

pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: Type,
    /// The parameter points to the callee's own copy of an object of this type.
    pub by_value: Option<Type>,
    pub read_only: bool,
    /// No other pointer reaches what this one changes, as with `restrict`.
    pub is_restricted: bool,
    pub alignment: u32,
}

pub struct Block<'a> {
    pub label: String,
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Debug, Clone)]
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub opcode: &'a str,
    /// A comparison's predicate, an atomic's operation, the function that is called, or `atomic` for such a load or store.
    pub detail: &'a str,
    /// Those of inline assembly, whose opcode is `asm` and whose detail is its template.
    pub constraints: &'a str,
    /// What a cast, load, call or phi gives, or what `alloca` and `getelementptr` point to.
    pub ty: Type,
    pub operands: Vec<Typed<'a>>,
    /// Where a branch leads, or where each operand of a phi comes from.
    pub labels: Vec<&'a str>,
    /// The path into an aggregate.
    pub indices: Vec<u32>,
    pub alignment: u32,
    pub is_volatile: bool,
    pub excludes_nans: bool,
    pub location: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Typed<'a> {
    pub ty: Type,
    pub value: Value<'a>,
    /// What a call promises of a pointer that it passes.
    pub alignment: u32,
}

#[derive(Debug, Clone)]
pub enum Value<'a> {
    Local(&'a str),
    Global(&'a str),
    /// An integer, or the bits of a float.
    Bits(i128),
    Zero,
    Undefined,
    Elements(Vec<Typed<'a>>),
    Bytes(Vec<u8>),
    Expression(Box<Instruction<'a>>),
}

impl<'a> Function<'a> {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

impl<'a> Value<'a> {
    /// Calls `visit` with every global that it mentions.
    pub fn each_global(&self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Global(name) => visit(name),
            Self::Elements(parts) => parts.iter().for_each(|part| part.value.each_global(visit)),
            Self::Expression(inner) => inner.operands.iter().for_each(|part| part.value.each_global(visit)),
            _ => {}
        }
    }
}

/// The name that the source gives a function, and the codes of its parameters' types if it is mangled.
pub fn demangle(symbol: &str) -> (&str, &str) {
    let split = || {
        let rest = symbol.strip_prefix("_Z")?;
        // This marks an internal function.
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    };
    split().unwrap_or((symbol, ""))
}
