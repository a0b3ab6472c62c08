//! The timing model against the RTL's measurements, and on machines that nobody has built.

mod accounting;
mod measurements;
mod parity;
mod shapes;
mod timeline;
