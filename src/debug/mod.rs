//! A GDB server. The job runs on the calling thread, and the protocol on another, which sends it things to do.

mod link;
mod monitor;
mod registers;
mod stepper;
mod target;

use std::ops::ControlFlow;
use std::sync::mpsc;

use gdbstub::stub::{DisconnectReason, GdbStub};
pub use link::Link;

use crate::exec::Stop;
use crate::run::Driver;
use crate::timing::Gpu;
use crate::{Error, Job, Mode, Options, Outcome, Verdict};
use stepper::{Orders, Stepper};
use target::{Session, Task};

/// Large enough for a vector register, and for memory in a few reads.
const PACKET_BYTES: usize = 16 << 10;

/// Runs the job in functional mode as GDB directs. `tell` gets each fault or finding as it stops the program.
pub fn serve(job: &Job, options: &Options, link: Link, tell: fn(&str)) -> Result<Outcome, Error> {
    let ((tasks, to_do), (statuses, status)) = (mpsc::channel::<Task>(), mpsc::channel());
    let protocol = std::thread::spawn(move || {
        let mut session = Session::new(tasks, status, tell);
        let stub = GdbStub::builder(link).packet_buffer_size(PACKET_BYTES).build();
        // Unless it detaches, the job ends with the session.
        if let Some(DisconnectReason::Disconnect) =
            stub.ok().and_then(|stub| stub.run_blocking::<Session>(&mut session).ok())
        {
            session.detach();
        }
    });
    let (mut first_thread, mut is_detached) = (1, false);
    let driver: &mut Driver = &mut |execution, program, checker| {
        let mut stepper = Stepper::new(execution, program, checker, first_thread);
        loop {
            if let Some(result) = stepper.result.take() {
                first_thread = stepper.first_thread;
                return result;
            }
            if is_detached {
                stepper.run(&Orders::default());
            } else {
                is_detached = to_do.recv().map_err(|_| Stop::Interrupted)?(&mut stepper).is_break();
            }
        }
    };
    let options = options.clone().mode(Mode::Functional);
    let outcome = job.run_driven(&options, &mut |_| ControlFlow::Continue(()), &mut Gpu::run, None, Some(driver));
    let _ = statuses.send(outcome.as_ref().map_or(2, |outcome| Verdict::exit_status(outcome.report().verdict())));
    drop(to_do);
    protocol.join().map_err(|_| Error::new("the GDB server failed"))?;
    outcome
}
