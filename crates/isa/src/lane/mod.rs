//! What each operation makes of one lane, as pure functions. Every engine uses these, so the engines cannot disagree.

mod approximate;
mod float;
mod float_mode;
mod half;
mod integer;
mod shuffle;
pub mod softfloat;

pub use float_mode::DefaultFloatMode;
pub use half::rounding_loses_bf16_nan;
