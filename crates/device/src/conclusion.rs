//! Turns a launch that has ended into its part of the report, and keeps what the next launch can use.

use ventus_base::{Error, ErrorKind};
use ventus_exec::{Launch, Memory, Stop};
use ventus_isa::DefaultFloatMode;
use ventus_machine::{FaultKind, Revision, RtlFault};
use ventus_program::{PRINT_BUFFER_BYTES, Program, read_printed};
use ventus_report::{Explainer, Finding, Kind};

use crate::device::Device;
use crate::in_progress::{Engine, InProgress};

impl InProgress {
    /// Puts a stop into words, with what only the checker knows of it.
    pub(crate) fn explain(&mut self, stop: &Stop, memory: &Memory) -> Finding {
        let mut finding = Explainer { launch: &self.launch, program: self.program.as_deref(), memory }.stop(stop);
        if let Some(checker) = &mut self.checker {
            checker.annotate(&mut finding);
        }
        finding
    }
}

/// Returns the error that a caller gets when a launch stops.
pub(crate) fn error_of(finding: &Finding) -> Error {
    Error::new(&finding.message).of_kind(match finding.kind {
        Kind::Interrupted => ErrorKind::Cancelled,
        Kind::OutOfMemory => ErrorKind::OutOfMemory,
        _ => ErrorKind::KernelFault,
    })
}

impl Device {
    /// Adds the launch to the report, whether or not it ran to its end. One that could still run on is cancelled.
    pub(crate) fn conclude(&mut self, mut ended: Box<InProgress>) -> Result<(), Error> {
        let stop = ended.ending.take().unwrap_or(Err(Stop::Interrupted)).err();
        let fault = stop.map(|stop| ended.explain(&stop, &self.heap.memory));
        let InProgress { launch, program, shares_local_buffers, state, engine, checker, host_time, span, .. } = *ended;
        let _span = span.entered();

        let cycles = match (&engine, &self.hardware.gpu) {
            (Engine::Timed(timed), Some(gpu)) => Some(gpu.cycles(timed)),
            _ => None,
        };
        if cycles.is_some() && fault.is_some() {
            self.hardware.gpu = None;
        }
        let (counts, caveats) = (state.counts(), state.caveats());
        let printed = self.take_printed(&launch);
        let record = self.reporter.add_launch(&launch, counts, host_time);
        record.cycles = cycles;
        record.cycles_are_estimate =
            cycles.is_some() && caveats.iter().any(|caveat| caveat.fault.kind() == FaultKind::Lacks);
        record.printed = printed.as_deref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        record.printed_bytes = printed.unwrap_or_default();

        let explainer = Explainer { launch: &launch, program: program.as_deref(), memory: &self.heap.memory };
        for fault in faults_of_shape(&launch, shares_local_buffers, program.as_deref(), self.hardware.machine.revision)
        {
            self.reporter.note(explainer.launch_caveat(fault));
        }
        for caveat in &caveats {
            self.reporter.note(explainer.caveat(caveat));
        }
        if let Some(checker) = checker {
            for finding in checker.finish(&mut self.shadows) {
                self.reporter.add_checked(finding);
            }
        }

        let (decoded, work) = state.end();
        tracing::info!(counts.warp_instructions, cycles, stopped = fault.is_some(), "ended");
        tracing::debug!(?work);
        self.work += work;
        self.images.code.decoded = Some(decoded);
        self.heap.unstage();
        let Some(fault) = fault else { return Ok(()) };
        let error = error_of(&fault);
        self.reporter.add_fault(fault);
        Err(error)
    }

    /// Returns what `printf` wrote, if the launch has a buffer for it.
    fn take_printed(&mut self, launch: &Launch) -> Option<Vec<u8>> {
        let _float_mode = DefaultFloatMode::enter();
        let printed = read_printed(launch, &self.heap.memory)?;
        if printed.is_cut_short {
            let (kernel, limit) = (&launch.kernel, PRINT_BUFFER_BYTES >> 20);
            let text = format!("`{kernel}` filled the printf buffer of {limit} MiB, and the rest is lost");
            self.reporter.note(Finding::new(Kind::PrintCutShort, text));
        }
        Some(printed.text)
    }
}

/// Returns the faults of the RTL that a launch meets whatever its code does.
fn faults_of_shape(
    launch: &Launch,
    shares_local_buffers: bool,
    program: Option<&Program>,
    revision: Revision,
) -> Vec<RtlFault> {
    const UNALIASED_LOCAL_BYTES: u32 = 32 << 10;
    let mut faults = Vec::new();
    let has_partial_warp = !launch.items_per_group().is_multiple_of(launch.lanes);
    if has_partial_warp && !program.is_some_and(|program| program.has_our_start_up) {
        faults.push(RtlFault::SurplusLanes);
    }
    if launch.local_bytes > UNALIASED_LOCAL_BYTES {
        faults.push(RtlFault::LocalMemoryAliases);
    }
    if shares_local_buffers && launch.group_count() > 1 {
        faults.push(RtlFault::SharedLocalArguments);
    }
    faults.retain(|fault| fault.affects(revision));
    faults
}
