//! The checker of one launch: how it begins and ends.

use crate::diagnostics::{At, Diagnostics, Explanation};
use crate::history::Clock;
use crate::regions::Regions;
use crate::shadow::{ReadShared, Shadow};
use crate::state::Group;
use std::sync::Arc;
use ventus_exec::{Launch, Memory, WarpId, lanes_in};
use ventus_isa::Operand;
use ventus_machine::Revision;
use ventus_program::{Invocation, Program};
use ventus_report::{Finding, Kind};

/// The checker of one launch.
pub struct Checker {
    pub(crate) launch: Launch,
    pub(crate) revision: Revision,
    pub(crate) regions: Regions,
    pub(crate) global: Shadow,
    pub(crate) read_shared: ReadShared,
    pub(crate) clock: Clock,
    /// The resident groups, in the order of their slots.
    pub(crate) groups: Vec<Group>,
    pub(crate) latest: WarpId,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) spare_groups: Vec<Group>,
}

/// The tables that outlast a launch, because making them costs more than a small launch does, and fragments the host's
/// heap. Clearing them costs only as much as the launch touched.
#[derive(Default)]
pub struct Shadows {
    global: Option<(Shadow, ReadShared)>,
    groups: Vec<Group>,
}

impl Checker {
    /// Makes a checker for a launch whose memory has been loaded. A launch from a dump has no `call`.
    pub fn new(
        launch: &Launch,
        program: Option<Arc<Program>>,
        call: Option<&Invocation>,
        memory: &Memory,
        revision: Revision,
        shadows: &mut Shadows,
    ) -> Self {
        let (global, read_shared) = shadows.global.take().unwrap_or_else(|| (Shadow::for_global(), ReadShared::new()));
        Self {
            launch: launch.clone(),
            revision,
            regions: Regions::new(launch, program.as_deref(), call, memory),
            global,
            read_shared,
            spare_groups: std::mem::take(&mut shadows.groups),
            clock: Clock::default(),
            groups: Vec::new(),
            latest: WarpId::default(),
            diagnostics: Diagnostics::new(launch, program, memory),
        }
    }

    /// Returns the findings and notes so far, in the order in which they were first met.
    pub fn found(&self) -> &[Finding] {
        &self.diagnostics.found
    }

    /// Returns the findings and notes, and gives the shadows back for the next launch.
    pub fn finish(mut self, shadows: &mut Shadows) -> Vec<Finding> {
        self.read_shared.forget(&self.global);
        self.global.restart(&[]);
        shadows.global = Some((self.global, self.read_shared));
        shadows.groups = self.spare_groups;
        shadows.groups.extend(self.groups);
        self.diagnostics.finish()
    }

    /// Adds what only the checker knows to the fault that ended the launch.
    pub fn annotate(&mut self, fault: &mut Finding) {
        let WarpId { group, index } = self.latest;
        let Some(state) = self.groups.get(group.0 as usize).map(|group| &group.warps[index as usize]) else { return };
        let place = match fault.address {
            Some(address) if fault.kind == Kind::OutOfBounds => self.regions.near_global(address),
            _ => None,
        };
        self.diagnostics.annotate(fault, &state.calls, place);
    }

    /// Reports that an undefined value decides `what`, which is an address, a branch or a value in global memory.
    #[cold]
    pub(crate) fn report_undefined(&mut self, at: &At, operands: &[Operand], lanes: u32, what: &str) {
        let state = &mut self.groups[at.id.group.0 as usize].warps[at.id.index as usize];
        let lane = lanes_in(lanes).next().unwrap_or(0);
        let origin = state.values.take_origin(operands, lanes);
        let lane = if at.instruction.is_vector() { lane } else { at.first_lane() };
        self.diagnostics.report(Kind::Uninitialised, at, lane, &state.calls, |names| {
            let cause = format!("{what} depends on a value that was never written");
            origin.add_to(
                Explanation::new(cause, "write it first; local and private memory and registers start with garbage"),
                names,
                &self.regions,
                at.warp,
            )
        });
    }
}
