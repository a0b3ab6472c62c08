//! Makes an access to some components of a vector in memory touch only those.
//!
//! For `p->x = 1`, clang loads the whole vector, changes it and stores it all. That would undo what another work-item
//! has meanwhile stored to `p->y`.

use std::collections::{HashMap, HashSet};

use super::text::{FunctionText, attachment, name_at};

/// Between its load and its store, clang has at most a shuffle that widens the new components, and the merge.
const MAX_LINES_TO_LOAD: usize = 3;

/// A load or a store of a vector.
struct VectorAccess<'a> {
    /// What is loaded or stored, with its `%`.
    value: &'a str,
    /// The keyword and a space, or nothing.
    volatile: &'a str,
    ty: &'a str,
    length: usize,
    element: &'a str,
    element_bytes: usize,
    /// With its type.
    pointer: &'a str,
    alignment: usize,
    /// The attachment that gives its source line, or nothing.
    location: String,
}

enum Component {
    Fixed(usize),
    /// An index with its type.
    Computed(String),
}

pub fn narrow_accesses(function: &mut FunctionText) {
    let lines = || function.blocks.iter().flat_map(|block| &block.lines);
    if !lines().any(|line| line.contains(" = load ") && line.contains('<')) {
        return;
    }
    let mut mentions: HashMap<String, usize> = HashMap::new();
    for name in lines().flat_map(|line| line.split('%').skip(1)).map(name_at) {
        *mentions.entry(format!("%{name}")).or_default() += 1;
    }
    let variables = lines().filter_map(|line| Some(format!("ptr {}", line.split_once(" = alloca ")?.0))).collect();
    let mut narrower = Narrower { mentions, variables, names: 0 };
    for block in &mut function.blocks {
        let mut edits = HashMap::new();
        for at in 0..block.lines.len() {
            let found = narrower.narrow_store(&block.lines, at).or_else(|| narrower.narrow_load(&block.lines, at));
            edits.extend(found.unwrap_or_default());
        }
        let old = std::mem::take(&mut block.lines).into_iter().enumerate();
        block.lines = old.flat_map(|(at, line)| edits.remove(&at).unwrap_or_else(|| vec![line])).collect();
    }
}

/// Lines by their numbers, each with the instructions that replace it.
type Edits = Vec<(usize, Vec<String>)>;

struct Narrower {
    mentions: HashMap<String, usize>,
    /// Pointers to the function's own variables, which no other work-item sees.
    variables: HashSet<String>,
    names: usize,
}

impl Narrower {
    fn narrow_store(&mut self, lines: &[String], at: usize) -> Option<Edits> {
        let store = VectorAccess::of_store(&lines[at]).filter(|store| !self.variables.contains(store.pointer))?;
        let merge = lines[at.checked_sub(1)?].strip_prefix(store.value)?.strip_prefix(" = ")?;
        let (load_at, load) = (at.saturating_sub(MAX_LINES_TO_LOAD)..at - 1)
            .rev()
            .take_while(|&line| lines[line].contains(" = shufflevector ") || lines[line].contains(" = load "))
            .find_map(|line| Some((line, VectorAccess::of_load(&lines[line])?)))?;
        if load.pointer != store.pointer || load.ty != store.ty {
            return None;
        }
        let components = if load.is_first_operand_of("insertelement", merge) {
            vec![last_index(merge)?]
        } else if load.is_first_operand_of("shufflevector", merge) {
            let picks = mask(merge)?;
            let changed: Vec<_> = (0..store.length).filter(|&index| picks[index] != Some(index)).collect();
            if changed.iter().any(|&index| picks[index].is_none_or(|pick| pick < store.length)) {
                return None;
            }
            changed.into_iter().map(Component::Fixed).collect()
        } else {
            return None;
        };

        let VectorAccess { value, volatile, ty, element, location, .. } = &store;
        let mut stores = Vec::new();
        for component in &components {
            let (name, index) = (self.new_name(), component.operand());
            let target = store.address(component, &name, &mut stores);
            stores.push(format!("{name} = extractelement {ty} {value}, {index}"));
            stores.push(format!("store {volatile}{element} {name}, {target}{location}"));
        }
        let mut edits = vec![(at, stores)];
        if self.is_used_once(load.value) {
            edits.push((load_at, vec![format!("{} = bitcast {ty} poison to {ty}", load.value)]));
        }
        Some(edits)
    }

    /// Unused words of a load are dropped later in any case, but not unused parts of a word, nor what is volatile.
    fn narrow_load(&mut self, lines: &[String], at: usize) -> Option<Edits> {
        let load = VectorAccess::of_load(&lines[at]).filter(|load| !self.variables.contains(load.pointer))?;
        // clang loads a whole vector of three as one of four, under this name.
        let is_whole = load.value.starts_with("%loadVec");
        if is_whole || load.element_bytes >= 4 && load.volatile.is_empty() || !self.is_used_once(load.value) {
            return None;
        }
        let (_, user) = lines.get(at + 1)?.split_once(" = ")?;
        let mut indices: Vec<usize> = if load.is_first_operand_of("extractelement", user) {
            let Component::Fixed(index) = last_index(user)? else { return None };
            vec![index]
        } else if load.is_first_operand_of("shufflevector", user) && user.contains(" poison, <") {
            mask(user)?.into_iter().flatten().collect()
        } else {
            return None;
        };
        indices.retain(|&index| index < load.length);
        indices.sort_unstable();
        indices.dedup();
        if indices.len() == load.length {
            return None;
        }

        let VectorAccess { value, volatile, ty, element, location, .. } = &load;
        let (mut loads, mut vector) = (Vec::new(), "poison".to_owned());
        for index in indices {
            let name = self.new_name();
            let source = load.address(&Component::Fixed(index), &name, &mut loads);
            loads.push(format!("{name} = load {volatile}{element}, {source}{location}"));
            loads.push(format!("{name}.vector = insertelement {ty} {vector}, {element} {name}, i32 {index}"));
            vector = format!("{name}.vector");
        }
        loads.push(format!("{value} = bitcast {ty} {vector} to {ty}"));
        Some(vec![(at, loads)])
    }

    fn is_used_once(&self, value: &str) -> bool {
        self.mentions.get(value) == Some(&2)
    }

    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("%component-{}", self.names)
    }
}

impl<'a> VectorAccess<'a> {
    fn of_load(line: &'a str) -> Option<Self> {
        let (value, rest) = line.split_once(" = load ")?;
        let (ty, place) = rest.split_once(", ")?;
        Self::new(value, ty, place)
    }

    fn of_store(line: &'a str) -> Option<Self> {
        let (data, place) = line.strip_prefix("store ")?.split_once(", ")?;
        let (ty, value) = data.rsplit_once(' ').filter(|(_, value)| value.starts_with('%'))?;
        Self::new(value, ty, place)
    }

    fn new(value: &'a str, qualified_type: &'a str, place: &'a str) -> Option<Self> {
        let (volatile, ty) = qualified_type.split_at(qualified_type.find('<')?);
        let (length, element) = ty.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
        let element_bytes = match element {
            "i8" => 1,
            "i16" | "half" => 2,
            "i32" | "float" => 4,
            "i64" | "double" => 8,
            _ => return None,
        };
        let (pointer, rest) = place.split_once(", align ").filter(|_| matches!(volatile, "" | "volatile "))?;
        let location = attachment(place, "!dbg").map(|node| format!(", !dbg !{node}")).unwrap_or_default();
        let (length, alignment) = (length.parse().ok()?, name_at(rest).parse().ok()?);
        Some(Self { value, volatile, ty, length, element, element_bytes, pointer, alignment, location })
    }

    fn is_first_operand_of(&self, opcode: &str, instruction: &str) -> bool {
        instruction.starts_with(&format!("{opcode} {} {},", self.ty, self.value))
    }

    /// Appends the instruction that finds a component. Returns its typed pointer and alignment, as an access has them.
    fn address(&self, component: &Component, name: &str, lines: &mut Vec<String>) -> String {
        let Self { element, pointer, .. } = self;
        let pointer_type = match pointer.find(')') {
            Some(end) if pointer.starts_with("ptr addrspace(") => &pointer[..=end],
            _ => "ptr",
        };
        let offset = match component {
            Component::Fixed(index) => index * self.element_bytes,
            Component::Computed(_) => self.element_bytes,
        };
        lines.push(format!("{name}.address = getelementptr {element}, {pointer}, {}", component.operand()));
        format!("{pointer_type} {name}.address, align {}", 1 << (self.alignment | offset).trailing_zeros())
    }
}

impl Component {
    fn operand(&self) -> String {
        match self {
            Self::Fixed(index) => format!("i32 {index}"),
            Self::Computed(operand) => operand.clone(),
        }
    }
}

fn without_attachments(instruction: &str) -> &str {
    instruction.split_once(", !").map_or(instruction, |(operands, _)| operands)
}

/// The index of an `insertelement` or an `extractelement`.
fn last_index(instruction: &str) -> Option<Component> {
    let (_, operand) = without_attachments(instruction).rsplit_once(", ")?;
    let (_, index) = operand.split_once(' ')?;
    Some(index.parse().map_or_else(|_| Component::Computed(operand.to_owned()), Component::Fixed))
}

/// What a `shufflevector` picks for each of its results. An undefined one picks nothing.
fn mask(instruction: &str) -> Option<Vec<Option<usize>>> {
    let (before, picks) = without_attachments(instruction).rsplit_once(" x i32> ")?;
    if picks == "zeroinitializer" {
        return Some(vec![Some(0); before.rsplit_once('<')?.1.parse().ok()?]);
    }
    let picks = picks.strip_prefix('<')?.strip_suffix('>')?.split(", ");
    Some(picks.map(|pick| pick.strip_prefix("i32 ")?.parse().ok()).collect())
}
