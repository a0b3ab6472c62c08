//! The layout of a struct that a kernel takes, so that a host's idea of it can be checked.

use serde::{Deserialize, Serialize};

use crate::llvm::{Module, Type};

/// Only the scalars that start within so many bytes are listed, since a struct may hold a large array.
const LISTED_BYTES: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StructLayout {
    pub bytes: usize,
    /// The first scalars, each with its offset, and its type as `--arg` spells it. Single bytes are left out, since the
    /// IR also pads with those, and so are the members of unions.
    pub scalars: Vec<(usize, String)>,
}

impl StructLayout {
    pub(crate) fn of(ty: &Type, module: &Module) -> Self {
        let mut layout = Self { bytes: ty.size() as usize, scalars: Vec::new() };
        layout.add(0, ty, module);
        layout
    }

    /// Clang leaves a struct out of the IR unless the code indexes an array of them.
    pub(crate) fn named(name: &str, module: &Module) -> Option<Self> {
        module.named_types.get(&*format!("struct.{name}")).map(|ty| Self::of(ty, module))
    }

    fn add(&mut self, offset: usize, ty: &Type, module: &Module) {
        if ty.is_aggregate() {
            let is_union = module.named_types.iter().any(|(name, union)| name.starts_with("union.") && union == ty);
            if is_union || ty.size() == 0 {
                return;
            }
            let members = ty.members().map(|(start, member)| (offset + start as usize, member));
            for (start, member) in members.take_while(|(start, _)| *start < LISTED_BYTES) {
                self.add(start, member, module);
            }
        } else if let bits @ (16 | 32 | 64) = ty.element().bits() {
            let name = format!("{}{bits}", if let Type::Float(_) = ty.element() { 'f' } else { 'i' });
            let offsets = (offset..).step_by(bits as usize / 8).take(ty.element_count());
            self.scalars.extend(offsets.map(|offset| (offset, name.clone())));
        }
    }
}
