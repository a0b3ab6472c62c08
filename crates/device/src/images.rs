//! The programs that a device has loaded.
//!
//! All programs are linked for the same addresses, so only one is in memory at a time. The others wait here, each with
//! its variables as its last launch left them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use ventus_base::Error;
use ventus_exec::{Compiled, Decoded, Detached, Memory};
use ventus_program::{PROGRAM_RANGES, Program};

/// What has been made of a program's code. Both parts notice by themselves if the code changes.
#[derive(Default)]
pub(crate) struct KeptCode {
    pub decoded: Option<Decoded>,
    pub compiled: Compiled,
}

struct Image {
    program: Weak<Program>,
    bytes: Detached,
    code: KeptCode,
}

#[derive(Default)]
pub(crate) struct Images {
    /// The program that is in memory, unless there is none or dumps have brought their own code.
    resident: Weak<Program>,
    /// It goes with whatever code is in memory.
    pub code: KeptCode,
    /// By the address of the program, which the weak reference keeps from being used again.
    waiting: HashMap<usize, Image>,
}

impl Images {
    /// Puts a program in memory. With `afresh`, its variables get their first values even if it has run before.
    pub fn activate(&mut self, program: &Arc<Program>, afresh: bool, memory: &mut Memory) -> Result<(), Error> {
        let wanted = Arc::downgrade(program);
        if !self.resident.ptr_eq(&wanted) {
            self.put_aside(memory);
            if let Some(Image { bytes, code, .. }) = self.waiting.remove(&wanted.as_ptr().addr()) {
                memory.attach(bytes)?;
                (self.resident, self.code) = (wanted, code);
            } else {
                let _span = tracing::info_span!("load", program = %program.path.display()).entered();
                self.waiting.retain(|_, image| image.program.strong_count() > 0);
                program.load(memory)?;
                self.resident = wanted;
                return Ok(());
            }
        }
        if afresh { program.reload(memory) } else { Ok(()) }
    }

    /// Call it when a dump has written where programs lie. What is there then belongs to no program.
    pub fn disown(&mut self) {
        self.resident = Weak::new();
    }

    fn put_aside(&mut self, memory: &mut Memory) {
        let program = std::mem::take(&mut self.resident);
        let (bytes, code) = (memory.detach(&PROGRAM_RANGES), std::mem::take(&mut self.code));
        if program.strong_count() > 0 {
            self.waiting.insert(program.as_ptr().addr(), Image { program, bytes, code });
        }
    }
}
