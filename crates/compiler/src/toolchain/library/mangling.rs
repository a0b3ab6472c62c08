//! The types of a built-in function: its parameters from its name, as the Itanium C++ ABI mangles it, and its result
//! from its declaration in the IR.

use std::fmt;

use crate::llvm;

const SCALARS: [(&str, &str); 14] = [
    ("v", "void"),
    ("b", "bool"),
    ("c", "char"),
    ("a", "char"),
    ("h", "uchar"),
    ("s", "short"),
    ("t", "ushort"),
    ("i", "int"),
    ("j", "uint"),
    ("l", "long"),
    ("m", "ulong"),
    ("Dh", "half"),
    ("f", "float"),
    ("d", "double"),
];
/// These are the numbers of `nvptx`. A private or generic pointer has none, unless the spaces are spelled out.
const QUALIFIERS: [(&str, &str); 12] = [
    ("U3AS0", ""),
    ("U3AS1", "global "),
    ("U3AS3", "local "),
    ("U3AS4", "constant "),
    ("U9CLprivate", ""),
    ("U9CLgeneric", ""),
    ("U8CLglobal", "global "),
    ("U7CLlocal", "local "),
    ("U10CLconstant", "constant "),
    ("r", ""),
    ("V", "volatile "),
    ("K", "const "),
];
const EVENT: &str = "event_t";

/// A scalar, a vector, or a pointer to one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Type {
    pub element: &'static str,
    /// This is 1 for a scalar.
    pub length: usize,
    /// Those of what a pointer points to, each with a space after it.
    pub qualifiers: String,
    pub is_pointer: bool,
}

impl Type {
    fn scalar(element: &'static str) -> Self {
        Self { element, length: 1, qualifiers: String::new(), is_pointer: false }
    }

    /// The IR does not say whether an integer has a sign, and it makes no difference to the bits that are returned.
    pub fn returned_by(declaration: &str) -> Option<Self> {
        let result = llvm::declared_result(declaration)?;
        let element = match *result.element() {
            llvm::Type::Void => "void",
            llvm::Type::Int(1) => "bool",
            llvm::Type::Int(8) => "uchar",
            llvm::Type::Int(16) => "ushort",
            llvm::Type::Int(32) => "uint",
            llvm::Type::Int(64) => "ulong",
            llvm::Type::Float(16) => "half",
            llvm::Type::Float(32) => "float",
            llvm::Type::Float(64) => "double",
            llvm::Type::Pointer(llvm::PRIVATE_SPACE) => EVENT,
            _ => return None,
        };
        Some(Self { length: result.element_count(), ..Self::scalar(element) })
    }

    /// The type itself, or what it points to.
    pub fn value(&self) -> Self {
        Self { length: self.length, ..Self::scalar(self.element) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = if self.length == 1 { String::new() } else { self.length.to_string() };
        write!(f, "{}{}{length}{}", self.qualifiers, self.element, if self.is_pointer { " *" } else { "" })
    }
}

/// There are none if the name is not mangled, or has a type that no built-in function of ours takes.
pub fn parameters(codes: &str) -> Option<Vec<Type>> {
    if codes == "v" {
        return Some(Vec::new());
    }
    let mut reader = Reader { rest: codes, substitutions: Vec::new() };
    let mut parameters = vec![reader.next_type()?];
    while !reader.rest.is_empty() {
        parameters.push(reader.next_type()?);
    }
    Some(parameters)
}

struct Reader<'a> {
    rest: &'a str,
    /// The types that have been spelled out, other than scalars. `S_` repeats the first, and `S0_` the second.
    substitutions: Vec<Type>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, code: &str) -> bool {
        self.rest.strip_prefix(code).map(|rest| self.rest = rest).is_some()
    }

    fn eat_one_of(&mut self, table: &[(&str, &'static str)]) -> Option<&'static str> {
        table.iter().find(|(code, _)| self.eat(code)).map(|&(_, meaning)| meaning)
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once('_')?;
        Some(before)
    }

    fn next_type(&mut self) -> Option<Type> {
        if let Some(element) = self.eat_one_of(&SCALARS) {
            return Some(Type::scalar(element));
        }
        if self.eat("S") {
            let index = match self.until_underscore()? {
                "" => 0,
                digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.substitutions.get(index).cloned();
        }
        let compound = if self.eat("P") {
            let is_bare = !QUALIFIERS.iter().any(|(code, _)| self.rest.starts_with(code));
            let pointee = self.next_type().filter(|pointee| !pointee.is_pointer)?;
            // The private or generic address space has no code, but the type that it qualifies still counts.
            if is_bare {
                self.substitutions.push(pointee.clone());
            }
            Type { is_pointer: true, ..pointee }
        } else if self.eat("Dv") {
            let length = self.until_underscore()?.parse().ok().filter(|length| [2, 3, 4, 8, 16].contains(length))?;
            Type { length, ..self.next_type()? }
        } else if self.eat("U7_Atomic") {
            self.next_type()?
        } else if let Some(first) = self.eat_one_of(&QUALIFIERS) {
            let qualifiers =
                std::iter::once(first).chain(std::iter::from_fn(|| self.eat_one_of(&QUALIFIERS))).collect();
            Type { qualifiers, ..self.next_type()? }
        } else {
            self.named_type()?
        };
        self.substitutions.push(compound.clone());
        Some(compound)
    }

    fn named_type(&mut self) -> Option<Type> {
        let (length, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let name;
        (name, self.rest) = rest.split_at_checked(length.parse().ok()?)?;
        match name {
            "ocl_event" => Some(Type::scalar(EVENT)),
            "memory_order" | "memory_scope" => Some(Type::scalar("int")),
            _ => None,
        }
    }
}
