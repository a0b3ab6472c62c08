//! A program as a tree of nodes, any of which can be taken out without breaking the rest, and its encoding.

use std::collections::BTreeSet;

use ventus_isa::{Field, Operand, Row};

/// An instruction with one value for each of its row's fields. Those too large for a field get a prefix.
#[derive(Debug, Clone)]
pub struct Op {
    pub row: &'static Row,
    pub values: Vec<u32>,
}

pub type Label = usize;

#[derive(Debug, Clone)]
pub enum Part {
    Op(Op),
    /// An op whose last value is the distance to a label: from another label, or else from itself.
    Targeted {
        op: Op,
        to: Label,
        from: Option<Label>,
    },
    Label(Label),
    Body(Vec<Node>),
}

#[derive(Debug, Clone)]
pub struct Node {
    pub id: u32,
    pub parts: Vec<Part>,
    /// The node reads what the first this many warps of the group wrote.
    pub warps_needed: u32,
}

#[derive(Default)]
pub struct Code {
    pub words: Vec<u32>,
    /// The node that each word is from.
    pub owners: Vec<Option<u32>>,
}

/// Makes an op. `values` may leave out a last mask field, and the op is then not masked.
pub fn op(name: &str, values: &[u32]) -> Op {
    let row = Row::named(name).expect("the generator names only rows that exist");
    Op {
        row,
        values: values.iter().copied().chain(row.has(Field::Vm).then_some(1)).take(row.fields().count()).collect(),
    }
}

/// Sets a scalar register to `base` plus any constant. It must not be `base` itself.
pub fn add_constant(register: u32, base: u32, value: u32) -> Vec<Op> {
    let low = ((value << 20) as i32 >> 20) as u32;
    if low == value {
        return vec![op("addi", &[register, base, value])];
    }
    let mut ops = vec![op("lui", &[register, value.wrapping_sub(low)])];
    if low != 0 {
        ops.push(op("addi", &[register, register, low]));
    }
    if base != 0 {
        ops.push(op("add", &[register, register, base]));
    }
    ops
}

impl Op {
    pub fn value(&self, field: Field) -> Option<u32> {
        self.row.fields().zip(&self.values).find(|(other, _)| *other == field).map(|(_, &value)| value)
    }

    pub fn set(&mut self, field: Field, value: u32) {
        for (other, old) in self.row.fields().zip(&mut self.values) {
            if other == field {
                *old = value;
            }
        }
    }

    pub fn register(&self, field: Field) -> Option<Operand> {
        match field {
            Field::V0 => Some(Operand::Vector(0)),
            Field::Vm => (self.value(field)? == 0).then_some(Operand::Vector(0)),
            _ if field.is_scalar_register() => Some(Operand::Scalar(self.value(field)? as u8)),
            _ if field.is_vector_register() => Some(Operand::Vector(self.value(field)? as u8)),
            _ => None,
        }
    }

    pub fn registers(&self) -> impl Iterator<Item = Operand> {
        self.row.fields().chain(self.row.has(Field::V0).then_some(Field::V0)).filter_map(|field| self.register(field))
    }

    /// Returns the `regext` or `regexti` that the op needs, if any.
    pub fn prefix(&self) -> Option<Op> {
        let high = |fields: &[Field]| fields.iter().find_map(|&field| self.value(field)).map_or(0, |value| value >> 5);
        let [rd, rs1, rs2] =
            [[Field::Rd, Field::Vd], [Field::Rs1, Field::Vs1], [Field::Rs2, Field::Vs2]].map(|pair| high(&pair));
        let overflows =
            |&field: &Field| self.value(field).is_some_and(|value| field.extract(field.insert(value)) != value);
        if let Some(immediate) = [Field::Simm5, Field::Uimm5].into_iter().find(overflows) {
            return Some(op("regexti", &[(high(&[immediate]) & 0x3f) << 6 | rs2 << 3 | rd]));
        }
        // Upstream's models differ in which bits extend an accumulator, so both do.
        let rs3 = if self.row.sources.contains(&Field::Vd) { rd } else { high(&[Field::Rs3]) };
        Some(rs3 << 9 | rs2 << 6 | rs1 << 3 | rd).filter(|&bits| bits != 0).map(|bits| op("regext", &[bits]))
    }

    fn word(&self) -> u32 {
        self.row.fields().zip(&self.values).fold(self.row.bits, |word, (field, &value)| word | field.insert(value))
    }
}

impl Node {
    /// Lists the node's ops, with those of its bodies.
    pub fn ops(&self) -> Vec<&Op> {
        let of_part = |part| match part {
            &Part::Op(ref op) | &Part::Targeted { ref op, .. } => vec![op],
            Part::Body(nodes) => nodes.iter().flat_map(Self::ops).collect(),
            Part::Label(_) => Vec::new(),
        };
        self.parts.iter().flat_map(of_part).collect()
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.parts.iter().flat_map(|part| if let Part::Body(nodes) = part { &nodes[..] } else { &[] })
    }

    fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        self.parts.iter_mut().filter_map(|part| if let Part::Body(nodes) = part { Some(nodes) } else { None })
    }
}

/// Every node, each before its children.
pub fn flatten(nodes: &[Node]) -> Vec<&Node> {
    let with_descendants =
        |node| std::iter::once(node).chain(Node::children(node).flat_map(|child| flatten(std::slice::from_ref(child))));
    nodes.iter().flat_map(with_descendants).collect()
}

/// Puts each of these nodes' children in its place.
pub fn remove(nodes: &mut Vec<Node>, ids: &BTreeSet<u32>) {
    for mut node in std::mem::take(nodes) {
        for body in node.bodies_mut() {
            remove(body, ids);
        }
        if ids.contains(&node.id) {
            for body in node.bodies_mut() {
                nodes.append(body);
            }
        } else {
            nodes.push(node);
        }
    }
}

impl Code {
    pub fn push_op(&mut self, op: &Op, owner: Option<u32>) {
        self.words.extend(op.prefix().iter().chain([op]).map(Op::word));
        self.owners.resize(self.words.len(), owner);
    }

    pub fn push_node(&mut self, node: &Node) {
        let (mut labels, mut targeted) = ([0; 4], Vec::new());
        for part in &node.parts {
            match part {
                Part::Op(op) => self.push_op(op, Some(node.id)),
                Part::Targeted { op, to, from } => {
                    self.push_op(op, Some(node.id));
                    targeted.push((self.words.len() - 1, op, *to, *from));
                }
                Part::Label(label) => labels[*label] = self.words.len(),
                Part::Body(nodes) => {
                    for child in nodes {
                        self.push_node(child);
                    }
                }
            }
        }
        for (index, op, to, from) in targeted {
            let mut op = op.clone();
            op.values.pop();
            op.values.push((4 * labels[to]).wrapping_sub(4 * from.map_or(index, |from| labels[from])) as u32);
            self.words[index] = op.word();
        }
    }
}
