//! What the functions of a program share: source files, variables, and places in local and private memory.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::Settings;
use super::data::Data;
use super::ir::Line;
use super::llvm::{Function, LOCAL_SPACE, Module, Type};
use super::signature::{LOCAL_ROW_BYTES, Object, Storage};

/// Lies between two objects, so that checking can tell an overrun.
pub const GAP_BYTES: u64 = 16;
const MAX_PRIVATE_BYTES: u64 = 256 << 10;
/// The private memory of a launch starts at a page.
const MAX_PRIVATE_ALIGNMENT: u32 = 4096;
const MAX_LOCAL_BYTES: u64 = 16 << 20;

pub struct Program {
    pub settings: Settings,
    pub has_generic_pointers: bool,
    pub has_local_memory: bool,
    /// Whether the last group in a dimension may be smaller. The work-item functions of assembly do not know of that.
    pub allows_partial_groups: bool,
    pub has_file_scope_assembly: bool,
    /// How many statements of inline assembly have been lowered.
    pub assembly_statements: usize,
    pub data: Data,
    /// The first is the first source.
    pub files: Vec<PathBuf>,
    /// The symbols of the functions that are called. Each one's index is its id.
    pub callees: Vec<String>,
    /// The symbol of the function that is being lowered.
    pub lowering: String,
    warnings: Vec<Warning>,
    kernels: Vec<String>,
    /// For each function or variable, the kernels that can reach it.
    users: HashMap<String, BTreeSet<usize>>,
    /// For each kernel, how much is taken.
    pub local_bytes: Vec<u64>,
    pub private_bytes: Vec<u64>,
    private_alignments: Vec<u32>,
    local_offsets: HashMap<String, u32>,
    /// Each with the function or variable that it belongs to.
    objects: Vec<(String, Object)>,
    /// Of the module that is being lowered.
    lines: HashMap<u32, Line>,
}

struct Warning {
    function: String,
    line: Line,
    message: String,
}

impl Program {
    pub fn new(settings: Settings, module: &Module, kernels: &[&Function]) -> Result<Self, String> {
        let mut parameters = kernels.iter().flat_map(|kernel| &kernel.parameters);
        let has_local_parameter = parameters.any(|parameter| parameter.ty == Type::Pointer(LOCAL_SPACE));
        let mut program = Self {
            has_local_memory: has_local_parameter || module.variables.values().any(|it| it.space == LOCAL_SPACE),
            allows_partial_groups: module.allows_partial_groups == Some(true) && !settings.links_assembly,
            has_generic_pointers: module.metadata.has_generic_pointers(),
            has_file_scope_assembly: !module.assembly.is_empty(),
            assembly_statements: 0,
            data: Data::default(),
            files: vec![settings.source.clone()],
            callees: Vec::new(),
            lowering: String::new(),
            warnings: Vec::new(),
            kernels: kernels.iter().map(|kernel| kernel.name.to_owned()).collect(),
            users: users(module, kernels),
            local_bytes: vec![0; kernels.len()],
            private_bytes: vec![0; kernels.len()],
            private_alignments: vec![4; kernels.len()],
            local_offsets: HashMap::new(),
            objects: Vec::new(),
            lines: HashMap::new(),
            settings,
        };
        let mut locals: Vec<_> =
            module.variables.iter().filter(|(_, variable)| variable.space == LOCAL_SPACE).collect();
        locals.sort_by_key(|(name, variable)| (std::cmp::Reverse(variable.alignment), **name));
        for (name, variable) in locals {
            let users = program.users.get(*name).cloned().unwrap_or_default();
            let (size, row) = (variable.ty.size(), LOCAL_ROW_BYTES);
            let alignment = variable.alignment.clamp(if size >= row.into() { row } else { 4 }, row);
            let slack = u64::from(variable.alignment.saturating_sub(row));
            let offset = reserve(&mut program.local_bytes, &users, size + slack, alignment, MAX_LOCAL_BYTES);
            let offset = offset.ok_or_else(|| {
                format!("`{name}` takes local memory over the limit of {} MiB", MAX_LOCAL_BYTES >> 20)
            })?;
            // clang puts the kernel's name in front.
            let shown = format!("`{}`", name.split('.').nth(1).unwrap_or(name));
            program.record(
                name,
                Object {
                    name: shown,
                    storage: Storage::Local,
                    offset,
                    bytes: size as u32,
                    alignment: (slack > 0).then_some(variable.alignment),
                },
            );
            program.local_offsets.insert((*name).to_owned(), offset);
        }
        Ok(program)
    }

    /// Forgets the names and numbers that only one module knows.
    pub fn start_module(&mut self) {
        self.lines.clear();
        self.data.symbols.clear();
    }

    pub fn line(&mut self, module: &Module, node: Option<u32>) -> Line {
        let Some(node) = node else { return Line::default() };
        *self.lines.entry(node).or_insert_with(|| match module.metadata.place(node) {
            Some((path, line, column)) => Line { file: index_in(&mut self.files, path), line, column },
            None => Line::default(),
        })
    }

    /// The message behind its file and line.
    pub fn placed(&self, Line { file, line, .. }: Line, message: impl std::fmt::Display) -> String {
        let line = if line == 0 { String::new() } else { format!(":{line}") };
        format!("{}{line}: {message}", self.files[file].display())
    }

    /// Each kernel that reaches the function which is being lowered gets this warning, at most once.
    pub fn warn_once(&mut self, line: Line, message: &str) {
        if !self.warnings.iter().any(|warning| warning.function == self.lowering && warning.message == message) {
            self.warnings.push(Warning { function: self.lowering.clone(), line, message: message.to_owned() });
        }
    }

    pub fn warnings_of(&self, kernel: usize) -> Vec<String> {
        let mut messages = BTreeSet::new();
        let reached = self.warnings.iter().filter(|warning| self.reaches(kernel, &warning.function));
        let firsts = reached.filter(|warning| messages.insert(&warning.message));
        firsts.map(|warning| self.placed(warning.line, &warning.message)).collect()
    }

    pub fn callee(&mut self, symbol: &str) -> usize {
        index_in(&mut self.callees, symbol.to_owned())
    }

    pub fn is_kernel(&self, symbol: &str) -> bool {
        self.kernels.iter().any(|kernel| kernel == symbol)
    }

    pub fn reaches(&self, kernel: usize, symbol: &str) -> bool {
        self.users.get(symbol).is_some_and(|users| users.contains(&kernel))
    }

    pub fn record(&mut self, owner: &str, object: Object) {
        self.objects.push((owner.to_owned(), object));
    }

    pub fn objects_of(&self, kernel: usize) -> Vec<Object> {
        let is_used = |owner: &String| self.users.get(owner).is_none_or(|users| users.contains(&kernel));
        self.objects
            .iter()
            .filter(|(owner, object)| object.bytes > 0 && is_used(owner))
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// As [`Self::reserve_private`], for one object.
    pub fn reserve_interleaved(&mut self, function: &str, name: &str, size: u64) -> Result<u32, String> {
        let offset = self.reserve_private(function, size, 4)?;
        self.record(
            function,
            Object {
                name: name.to_owned(),
                storage: Storage::Interleaved,
                offset,
                bytes: size as u32,
                alignment: None,
            },
        );
        Ok(offset)
    }

    pub fn local_offset(&self, variable: &str) -> u32 {
        self.local_offsets[variable]
    }

    /// It is a multiple of every object's alignment, so that each group's share starts aligned too.
    pub fn aligned_private_bytes(&self, kernel: usize) -> u32 {
        (self.private_bytes[kernel] as u32).next_multiple_of(self.private_alignments[kernel])
    }

    /// Bytes of each work-item's private memory, for this function alone. Any kernel may call our own library.
    pub fn reserve_private(&mut self, function: &str, size: u64, alignment: u32) -> Result<u32, String> {
        let users = self.users.get(function).cloned().unwrap_or_else(|| (0..self.private_bytes.len()).collect());
        let users = if size == 0 { BTreeSet::new() } else { users };
        if alignment > MAX_PRIVATE_ALIGNMENT {
            return Err(format!("a private object is aligned to more than the limit of {MAX_PRIVATE_ALIGNMENT} bytes"));
        }
        for &kernel in &users {
            self.private_alignments[kernel] = self.private_alignments[kernel].max(alignment);
        }
        reserve(&mut self.private_bytes, &users, size, alignment, MAX_PRIVATE_BYTES).ok_or_else(|| {
            format!("a work-item needs more private memory than the limit of {} KiB", MAX_PRIVATE_BYTES >> 10)
        })
    }
}

fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A place beyond all that any of these kernels has taken.
fn reserve(taken: &mut [u64], kernels: &BTreeSet<usize>, size: u64, alignment: u32, limit: u64) -> Option<u32> {
    let last_end = kernels.iter().map(|&kernel| taken[kernel]).max().unwrap_or(0);
    let start = if last_end == 0 { 0 } else { (last_end + GAP_BYTES).next_multiple_of(alignment.into()) };
    let end = start.checked_add(size).filter(|&end| end <= limit)?.next_multiple_of(4);
    kernels.iter().for_each(|&kernel| taken[kernel] = end);
    Some(start as u32)
}

fn users(module: &Module, kernels: &[&Function]) -> HashMap<String, BTreeSet<usize>> {
    let mentions_in = |function| {
        let mut symbols = BTreeSet::new();
        for instruction in Function::instructions(function) {
            symbols.extend(Some(instruction.detail).filter(|_| instruction.opcode == "call"));
            instruction
                .operands
                .iter()
                .for_each(|operand| operand.value.each_global(&mut |name| symbols.extend([name])));
        }
        symbols
    };
    let mentions: HashMap<_, _> =
        module.functions.iter().map(|function| (function.name, mentions_in(function))).collect();
    let mut users: HashMap<String, BTreeSet<usize>> = HashMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let mut pending = vec![kernel.name];
        while let Some(symbol) = pending.pop() {
            if users.entry(symbol.to_owned()).or_default().insert(index) {
                pending.extend(mentions.get(symbol).into_iter().flatten());
            }
        }
    }
    users
}
