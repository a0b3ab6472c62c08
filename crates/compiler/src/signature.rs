//! What a kernel takes and needs. It is kept in the ELF file as JSON, so fields are only ever added.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::llvm::{self, LOCAL_SPACE, Metadata, Type};
use super::struct_layout::StructLayout;

/// Local memory serves a row at a time, so a warp's 32 words should not straddle two. A group's local memory
/// starts at a row, so only the running code can align an object to more.
pub const LOCAL_ROW_BYTES: u32 = 128;
/// The kernel's name follows.
pub const SECTION_PREFIX: &str = ".ventus.signature.";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub local_size: Option<[u32; 3]>,
    /// These two can be too large for upstream's resource record.
    pub local_bytes: u32,
    pub private_bytes: u32,
    pub prints: bool,
    pub links_assembly: bool,
    /// Whether it may be launched with a global size that the local size does not divide.
    pub allows_partial_groups: bool,
    /// All that it has in local and private memory, but for its local parameters.
    pub objects: Vec<Object>,
    /// From `intel_reqd_sub_group_size`.
    pub sub_group_size: Option<u32>,
    /// The attributes of its declaration, such as `vec_type_hint(int4)`.
    pub attributes: Vec<String>,
    /// What whoever launches it should be told.
    pub warnings: Vec<String>,
    /// Why it cannot be launched, if so.
    pub refusal: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Object {
    /// For messages.
    pub name: String,
    pub storage: Storage,
    pub offset: u32,
    pub bytes: u32,
    /// If there is one, the object starts at the first address from its offset on that is so aligned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alignment: Option<u32>,
}

/// What an object's offset counts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Storage {
    /// The group's static local memory.
    Local,
    /// The start of interleaved private memory.
    Interleaved,
    /// The work-item's own frame. The frames fill what would be interleaved memory from the offset `first_row` on.
    Flat { first_row: u32, frame_bytes: u32 },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// As the source spells it.
    pub r#type: String,
    /// Those of `const`, `restrict` and `volatile` that a pointer has, with spaces between them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub qualifiers: String,
    pub passing: Passing,
    /// The type of the scalars in a value or a buffer, as `--arg` spells it. A struct or `void` has none.
    pub element: Option<String>,
    /// In the argument buffer.
    pub bytes: usize,
    /// If there is one, the kernel moves this local pointer up to the first address that is so aligned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alignment: Option<u32>,
    /// If it is a vector or points to vectors, the number of their components.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// That of a struct or an enum that it is, or of a struct that it points to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<StructLayout>,
}

/// What a buffer parameter points to.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Target {
    /// There is none for `void`.
    pub alignment: Option<usize>,
    /// The kernel is declared, or has been shown, not to store through the pointer.
    pub is_input: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Passing {
    Value,
    Buffer,
    Local,
}

/// As in upstream's PoCL, each argument is aligned to its own size.
pub fn argument_alignment(bytes: usize) -> usize {
    bytes.max(4).next_power_of_two()
}

impl Signature {
    /// The error says why the kernel cannot run in warps of this many lanes.
    pub fn check_lanes(&self, lanes: u32) -> Result<(), String> {
        match self.sub_group_size {
            Some(size) if size != lanes => {
                Err(format!("requires sub-groups of {size}, but the machine's `lanes` is {lanes}"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn of(kernel: &llvm::Function, module: &llvm::Module) -> Self {
        let metadata = &module.metadata;
        let strings = |kind| kernel.attachments.get(kind).map(|&node| metadata.strings(node)).unwrap_or_default();
        let [names, types, base_types, qualifiers] =
            ["kernel_arg_name", "kernel_arg_type", "kernel_arg_base_type", "kernel_arg_type_qual"].map(strings);
        let parameters = kernel.parameters.iter().enumerate().map(|(index, parameter)| {
            let own_name = Some(parameter.name).filter(|name| name.parse::<u32>().is_err());
            let name =
                names.get(index).map(String::as_str).or(own_name).map_or_else(|| format!("arg{index}"), str::to_owned);
            let spelled = types.get(index).cloned().unwrap_or_else(|| spelling(&parameter.ty));
            let (base, qualifier) =
                (base_types.get(index).unwrap_or(&spelled), qualifiers.get(index).map_or("", String::as_str));
            let (passing, space) = match parameter.ty {
                _ if parameter.by_value.is_some() => (Passing::Value, ""),
                Type::Pointer(LOCAL_SPACE) => (Passing::Local, "local "),
                Type::Pointer(llvm::CONSTANT_SPACE) => (Passing::Buffer, "constant "),
                Type::Pointer(_) if qualifier.contains("const") => (Passing::Buffer, "global const "),
                Type::Pointer(_) => (Passing::Buffer, "global "),
                _ => (Passing::Value, ""),
            };
            let own_type = parameter.by_value.as_ref().unwrap_or(&parameter.ty);
            let bytes = own_type.size() as usize;
            let (r#type, qualifiers) = (format!("{space}{spelled}"), qualifier.to_owned());
            let alignment = Some(parameter.alignment).filter(|&it| passing == Passing::Local && it > LOCAL_ROW_BYTES);
            let (element, components) = (element_of(base), components_of(base));
            let pointee = base.trim_end_matches('*').trim_start_matches("struct ");
            let target = (passing == Passing::Buffer).then(|| Target {
                alignment: (pointee != "void").then_some(parameter.alignment as usize),
                is_input: matches!(space, "constant " | "global const ") || parameter.read_only,
            });
            let layout = match passing {
                Passing::Value if element.is_none() => Some(StructLayout::of(own_type, module)),
                Passing::Buffer => StructLayout::named(pointee, module),
                _ => None,
            };
            Parameter { name, element, r#type, qualifiers, passing, bytes, alignment, components, target, layout }
        });
        let numbers = |kind| kernel.attachments.get(kind).map(|&node| metadata.numbers(node));
        Self {
            parameters: parameters.collect(),
            local_size: numbers("reqd_work_group_size").and_then(|sizes| sizes.try_into().ok()),
            sub_group_size: numbers("intel_reqd_sub_group_size").and_then(|sizes| sizes.first().copied()),
            attributes: attributes_of(kernel, metadata),
            ..Self::default()
        }
    }
}

fn attributes_of(kernel: &llvm::Function, metadata: &Metadata) -> Vec<String> {
    let mut attributes = Vec::new();
    for name in ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"] {
        if let Some(&node) = kernel.attachments.get(name) {
            let sizes: Vec<_> = metadata.numbers(node).iter().map(u32::to_string).collect();
            attributes.push(format!("{name}({})", sizes.join(",")));
        }
    }
    let hint = kernel.attachments.get("vec_type_hint").and_then(|&node| hinted_type(&metadata.words(node)));
    attributes.extend(hint.map(|name| format!("vec_type_hint({name})")));
    attributes
}

/// The node has a value of the type and then whether that is signed, as in `<4 x i32> undef, i32 1`.
fn hinted_type(words: &[&str]) -> Option<String> {
    let (count, scalar, signedness) = match *words {
        [count, "x", scalar, .., signedness] => (count, scalar, signedness),
        [scalar, .., signedness] => ("", scalar, signedness),
        _ => return None,
    };
    let element = if signedness == "0" { scalar.replace('i', "u") } else { scalar.to_owned() };
    let name = SCALARS.iter().find(|(_, known)| *known == element).map_or(scalar, |(name, _)| name);
    Some(format!("{name}{count}"))
}

const SCALARS: [(&str, &str); 11] = [
    ("char", "i8"),
    ("uchar", "u8"),
    ("short", "i16"),
    ("ushort", "u16"),
    ("int", "i32"),
    ("uint", "u32"),
    ("long", "i64"),
    ("ulong", "u64"),
    ("half", "f16"),
    ("float", "f32"),
    ("double", "f64"),
];

/// A vector is spelled `float4`, or as `float` with an attribute.
fn element_of(base_type: &str) -> Option<String> {
    let scalar = base_type.split([' ', '*']).next()?.trim_end_matches(|c: char| c.is_ascii_digit());
    SCALARS.iter().find(|(name, _)| *name == scalar).map(|(_, element)| (*element).to_owned())
}

fn components_of(base_type: &str) -> Option<usize> {
    element_of(base_type)?;
    let count = match base_type.split_once("ext_vector_type(") {
        Some((_, rest)) => rest.split(')').next()?,
        None => base_type.split([' ', '*']).next()?.trim_start_matches(|c: char| c.is_ascii_lowercase()),
    };
    count.parse().ok()
}

/// For IR that says nothing of the source's types.
fn spelling(ty: &Type) -> String {
    let element = format!("{}{}", if let Type::Float(_) = ty.element() { 'f' } else { 'i' }, ty.element().bits());
    let name = SCALARS.iter().find(|scalar| scalar.1 == element).map_or("struct", |scalar| scalar.0);
    match ty {
        Type::Pointer(_) => "void*".to_owned(),
        Type::Vector(count, _) => format!("{name}{count}"),
        _ => name.to_owned(),
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.r#type, self.name)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", self.parameters.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}
