//! What a program has been built into, and the bytes that stand for that outside the process.

use std::path::Path;
use std::sync::Arc;

use opencl_sys::*;
use serde::{Deserialize, Serialize};

/// What messages call a program's source.
pub const SOURCE_NAME: &str = "source.cl";
/// JSON follows this line. An executable has no such line, since it is the ELF file that `ventus-emu build` writes.
const UNLINKED_MARK: &[u8] = b"ventus-emu objects 1\n";

#[derive(Clone)]
pub enum Binary {
    Unlinked(Unlinked),
    Executable(Arc<ventus_program::Program>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Unlinked {
    pub is_library: bool,
    /// The LLVM IR of each source.
    pub objects: Vec<String>,
}

impl Binary {
    /// Only our own compiler records the signatures that arguments are held against.
    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        if let Some(json) = bytes.strip_prefix(UNLINKED_MARK) {
            return serde_json::from_slice(json).ok().map(Self::Unlinked);
        }
        let program = ventus_program::Program::parse(Path::new(SOURCE_NAME), bytes).ok()?;
        let is_ours = program.has_our_start_up && program.kernels.iter().all(|kernel| kernel.signature.is_some());
        is_ours.then(|| Self::Executable(Arc::new(program)))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Unlinked(unlinked) => {
                [UNLINKED_MARK, &serde_json::to_vec(unlinked).expect("objects are plain data")].concat()
            }
            Self::Executable(program) => program.file().to_vec(),
        }
    }

    pub fn binary_type(&self) -> cl_program_binary_type {
        match self {
            Self::Unlinked(Unlinked { is_library: false, .. }) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Self::Unlinked(Unlinked { is_library: true, .. }) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Self::Executable(_) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }
    }
}
