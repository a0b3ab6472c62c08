//! The source lines behind a launch. Those of a program are read once, however often it is launched.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use ventus_program::{Program, SourceMap};

/// The sources of one program. The default has none, like a dump without an ELF file.
#[derive(Default)]
pub struct Source {
    pub map: SourceMap,
    program: Option<Arc<Program>>,
    texts: RefCell<HashMap<PathBuf, Rc<[String]>>>,
}

impl Source {
    /// The lines of a source file. A file that cannot be found has no lines.
    pub fn lines(&self, file: &Path) -> Rc<[String]> {
        let read = || {
            let text = self.program.as_ref().and_then(|program| program.source_text(file));
            text.unwrap_or_default().lines().map(str::to_owned).collect()
        };
        self.texts.borrow_mut().entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// Whether `pc` is in the code that every warp runs before its kernel.
    pub fn is_start_up(&self, pc: u32) -> bool {
        let (Some(program), Some(function)) = (&self.program, self.map.function_at(pc)) else { return false };
        self.map.function_at(program.entry) == Some(function)
            && program.kernels.iter().all(|kernel| kernel.address != program.entry)
    }
}

#[derive(Default)]
pub struct Sources {
    /// Each source holds on to its program, so no other program can come to have the same address.
    by_program: HashMap<Option<*const Program>, Rc<Source>>,
}

impl Sources {
    pub fn of(&mut self, program: Option<&Arc<Program>>) -> Rc<Source> {
        let read = || {
            let map = program.map(|program| program.source_map().clone()).unwrap_or_default();
            Rc::new(Source { map, program: program.cloned(), texts: RefCell::default() })
        };
        self.by_program.entry(program.map(Arc::as_ptr)).or_insert_with(read).clone()
    }
}
