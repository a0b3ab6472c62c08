//! The native code of one program, kept from launch to launch for each of its kernels.

use super::kernel::Native;
use crate::code::Code;
use crate::launch::Launch;

/// When more kernels than this have native code, that of the least recently used one is dropped.
const KEPT_KERNELS: usize = 64;

/// What is the same in every launch that one [`Native`] serves, and may be built into its code.
struct Key {
    kernel: String,
    lanes: u32,
    warps_per_group: u32,
    is_inspected: bool,
}

/// The kernels' native code, with the most recently used last.
#[derive(Default)]
pub(crate) struct NativeCache(Vec<(Key, Box<Native>)>);

impl NativeCache {
    /// Returns the native code for a launch. There is none if the host, or the level of SIMD that was asked for, has no
    /// compiler.
    pub fn for_launch(&mut self, launch: &Launch, code: &Code, is_inspected: bool) -> Option<&mut Native> {
        let (jit, host_lanes) = code.simd().jit()?;
        let Launch { ref kernel, lanes, warps_per_group, .. } = *launch;
        let suits = |(key, native): &(Key, Box<Native>)| {
            (&key.kernel, key.lanes, key.warps_per_group, key.is_inspected, native.style())
                == (kernel, lanes, warps_per_group, is_inspected, (jit, host_lanes))
        };
        let used = match self.0.iter().rposition(suits) {
            Some(index) => self.0.remove(index),
            None => {
                let key = Key { kernel: kernel.clone(), lanes, warps_per_group, is_inspected };
                (key, Box::new(Native::new(jit, host_lanes)))
            }
        };
        if self.0.len() == KEPT_KERNELS {
            self.0.remove(0);
        }
        self.0.push(used);
        let (_, native) = self.0.last_mut()?;
        native.begin_launch(launch, code);
        Some(native)
    }
}
