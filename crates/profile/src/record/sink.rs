//! Where a warp's cycles go once their cause is known.

use crate::sites::Sites;
use crate::span::Span;
use crate::trace::Traces;

/// The counts of each instruction, and any traces of the launch.
pub struct Sink<'a> {
    pub sites: Sites,
    pub traces: Option<Traces<'a>>,
}

impl Sink<'_> {
    #[inline(always)]
    pub fn trace(&mut self, span: Span) {
        if let Some(traces) = &mut self.traces {
            traces.span(span, &self.sites);
        }
    }
}
