//! Looking into a launch from outside, as a debugger does.

use ventus_isa::{Instruction, Width};

use super::core::Execution;
use super::group::Group;
use crate::bus::{Bus, Spaces};
use crate::stop::BusError;
use crate::warp::{GroupId, Warp, WarpId};

impl Execution<'_> {
    fn with_spaces<T>(&mut self, group: GroupId, act: impl FnOnce(&[Warp], &mut Spaces) -> T) -> T {
        let Group { warps, local, .. } = &mut self.groups[group.0 as usize];
        let result = act(warps, &mut Spaces::new(&mut self.memory, local, &self.code.span, &mut self.stores_into_code));
        for address in self.stores_into_code.drain(..) {
            self.code.revalidate(address, &self.memory);
        }
        result
    }

    /// Shows the instruction at the warp's pc to the inspector, if there is one.
    pub(super) fn inspect(&mut self, id: WarpId, instruction: &Instruction) {
        let Some(inspector) = self.inspector.take() else { return };
        self.with_spaces(id.group, |warps, spaces| {
            let warp = &warps[id.index as usize];
            inspector.inspect(id, warp.pc, instruction, warp, spaces);
        });
        self.inspector = Some(inspector);
    }

    /// Reads memory as the group sees it, up to the first byte that is in no buffer.
    pub fn read_bytes(&mut self, group: GroupId, address: u32, count: usize) -> Vec<u8> {
        self.with_spaces(group, |_, spaces| {
            (address..=u32::MAX).take(count).map_while(|at| Some(spaces.load(at, Width::U8).ok()? as u8)).collect()
        })
    }

    pub fn write_bytes(&mut self, group: GroupId, address: u32, bytes: &[u8]) -> Result<(), BusError> {
        self.with_spaces(group, |_, spaces| {
            (address..=u32::MAX).zip(bytes).try_for_each(|(at, &byte)| spaces.store(at, Width::U8, byte.into()))
        })
    }
}
