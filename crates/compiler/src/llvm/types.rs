//! Types, and their layout in memory, which is the same for the `nvptx` and `spir` targets.

use std::rc::Rc;

/// Also generic, in OpenCL C 2.0.
pub const PRIVATE_SPACE: u32 = 0;
pub const LOCAL_SPACE: u32 = 3;
pub const CONSTANT_SPACE: u32 = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Type {
    /// Also a type that has no values here, such as an image.
    Void,
    Int(u32),
    /// Of 16, 32 or 64 bits.
    Float(u32),
    /// Into this address space.
    Pointer(u32),
    Vector(u32, Rc<Type>),
    Array(u64, Rc<Type>),
    Struct {
        fields: Rc<[Type]>,
        packed: bool,
    },
}

impl Type {
    /// A vector's element, or a scalar itself.
    pub fn element(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    pub fn element_count(&self) -> usize {
        if let Self::Vector(count, _) = self { *count as usize } else { 1 }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct { .. })
    }

    /// Of a scalar or a vector.
    pub fn bits(&self) -> u32 {
        match self {
            Self::Int(bits) | Self::Float(bits) => *bits,
            Self::Pointer(_) => 32,
            Self::Vector(count, element) => count.saturating_mul(element.bits()),
            _ => 0,
        }
    }

    /// The registers that a value takes. Each element starts a new one.
    pub fn words(&self) -> usize {
        match self {
            Self::Vector(count, element) => element.words().saturating_mul(*count as usize),
            Self::Array(count, element) => element.words().saturating_mul(*count as usize),
            Self::Struct { fields, .. } => fields.iter().map(Self::words).fold(0, usize::saturating_add),
            scalar => scalar.bits().div_ceil(32) as usize,
        }
    }

    pub fn alignment(&self) -> u64 {
        let bytes = u64::from(self.bits().div_ceil(8)).next_power_of_two();
        match self {
            Self::Array(_, element) => element.alignment(),
            Self::Struct { packed: true, .. } => 1,
            Self::Struct { fields, .. } => fields.iter().map(Self::alignment).max().unwrap_or(1),
            Self::Vector(..) => bytes,
            _ => bytes.min(16),
        }
    }

    /// With its padding. It stops far above any memory's size, so that sums of sizes cannot overflow.
    pub fn size(&self) -> u64 {
        let unpadded = match self {
            Self::Array(count, element) => element.size().saturating_mul(*count),
            Self::Struct { .. } => self.members().last().map_or(0, |(offset, field)| offset + field.size()),
            _ => self.bits().div_ceil(8).into(),
        };
        unpadded.min(1 << 40).next_multiple_of(self.alignment())
    }

    /// The fields or elements, each with its offset.
    pub fn members(&self) -> Box<dyn Iterator<Item = (u64, &Self)> + '_> {
        match self {
            Self::Struct { fields, packed } => Box::new(fields.iter().scan(0u64, |end, field| {
                let offset = end.next_multiple_of(if *packed { 1 } else { field.alignment() });
                *end = offset + field.size();
                Some((offset, field))
            })),
            Self::Array(count, element) => Box::new((0..*count).map(|index| (index * element.size(), &**element))),
            Self::Vector(count, element) => {
                Box::new((0..u64::from(*count)).map(|index| (index * element.size(), &**element)))
            }
            _ => Box::new(std::iter::empty()),
        }
    }

    /// What an index selects, as the fixed offset or else the stride, and its type.
    pub fn step_into(&self, index: usize) -> (Option<u64>, &Self) {
        match self {
            Self::Array(_, element) | Self::Vector(_, element) => (None, element),
            _ => self.members().nth(index).map_or((Some(0), self), |(offset, field)| (Some(offset), field)),
        }
    }
}
