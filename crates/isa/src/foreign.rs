//! Words that some version of Ventus runs and we do not, so that a refusal can name them.

use std::fmt::{self, Display};

use super::Mma;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foreign {
    /// A ray-tracing instruction, with its mnemonic or a word for what it does.
    RayTracing(&'static str),
    /// A DMA instruction, with a word for what it does.
    Dma(&'static str),
    /// An `mma` whose types do not go with each other or with its shape.
    IllegalMma(&'static str),
}

impl Foreign {
    /// Recognises a word that matches no row of the tables.
    pub fn of(word: u32) -> Option<Self> {
        let (opcode, funct3, funct7) = (word & 0x7f, word >> 12 & 7, word >> 25);
        let has_f32_result = funct3 & 1 == 1;
        Some(match (opcode, funct3) {
            (Mma::OPCODE, 0..4) if funct7 == 0x71 => {
                Self::RayTracing(["traverse", "release", "enqueue", "group traverse"][funct3 as usize])
            }
            (0x5f, 3) if funct7 & 1 == 1 => Self::RayTracing("vlrt.w"),
            (0x5f, 4) if funct7 & 1 == 1 => Self::RayTracing("vsrt.w"),
            (0x41, 0 | 1) if word >> 27 == 0 => Self::Dma("copy"),
            (0x41, 3) if word >> 27 == 0 => Self::Dma("tensor copy"),
            (0x41, 4) if word >> 27 == 0 => Self::Dma("fence"),
            (Mma::OPCODE, _) => Self::IllegalMma(match word >> 28 {
                0 if has_f32_result && word >> 27 == 0 => "tf32 goes only with the k8 shapes",
                2 if !has_f32_result => "bf16 goes only with an f32 result",
                3.. => "its inputs are none of tf32, f16 and bf16",
                _ => return None,
            }),
            _ => return None,
        })
    }
}

impl Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RayTracing(name) => write!(f, "a ray-tracing instruction ({name}), which is not emulated"),
            Self::Dma(name) => write!(f, "a DMA instruction ({name}), which is not emulated"),
            Self::IllegalMma(why) => write!(f, "an illegal mma: {why}"),
        }
    }
}
