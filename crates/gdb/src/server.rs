//! Serves one session. The job runs on the calling thread, and the protocol on another, which sends it things to do.

use std::sync::mpsc::{self, Receiver};

use gdbstub::stub::{DisconnectReason, GdbStub};
use ventus_base::Error;
use ventus_base::output::Batch;
use ventus_device::Options;
use ventus_exec::Stop;
use ventus_job::{Job, Outcome};
use ventus_report::{Mode, Verdict};

use crate::link::Link;
use crate::stepper::{Requests, Stepper};
use crate::target::{Session, Task};

/// A packet is large enough for a vector register, and lets GDB read memory in few requests.
const PACKET_BYTES: usize = 16 << 10;

/// Runs the job in functional mode as GDB directs. `notify` gets each fault or finding as it stops the program. The
/// output files are left for the caller to commit.
pub fn serve(job: &Job, options: &Options, link: Link, notify: fn(&str)) -> Result<(Outcome, Batch), Error> {
    let (tasks, to_do) = mpsc::channel::<Task>();
    let (statuses, status) = mpsc::channel();
    let protocol = std::thread::spawn(move || {
        let mut session = Session::new(tasks, status, notify);
        let stub = GdbStub::builder(link).packet_buffer_size(PACKET_BYTES).build();
        // Unless GDB detaches, the job ends with the session.
        if let Some(DisconnectReason::Disconnect) =
            stub.ok().and_then(|stub| stub.run_blocking::<Session>(&mut session).ok())
        {
            session.detach();
        }
    });
    let outcome = run_as_directed(job, options, &to_do);
    let _ = statuses.send(outcome.as_ref().map_or(2, |(outcome, _)| Verdict::exit_status(outcome.report().verdict())));
    drop(to_do);
    protocol.join().map_err(|_| Error::new("the GDB server failed"))?;
    outcome
}

fn run_as_directed(job: &Job, options: &Options, to_do: &Receiver<Task>) -> Result<(Outcome, Batch), Error> {
    let mut run = job.start(&options.clone().mode(Mode::Functional))?;
    let (mut first_thread, mut is_detached) = (1, false);
    while let Some(running) = run.next_launch()? {
        let mut stepper = Stepper::new(running, first_thread);
        while !stepper.is_over {
            if is_detached {
                stepper.run(&Requests::default());
            } else if let Ok(task) = to_do.recv() {
                is_detached = task(&mut stepper).is_break();
            } else {
                stepper.abandon(Stop::Interrupted);
            }
        }
        first_thread = stepper.first_thread;
    }
    run.finish()
}
