//! The host threads of one device, which last from launch to launch.

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::team::Team;
use super::worker::HelperCode;
use crate::execution::Execution;
use crate::functional::turns::run_in_order;
use crate::native::Native;
use crate::stop::Stop;

pub struct HostThreads {
    /// The number of threads, counting the caller's.
    count: usize,
    /// The pool starts with the first launch that is long enough, and is kept with the id of the process that started
    /// it.
    pool: Option<(ThreadPool, u32)>,
}

impl HostThreads {
    pub const MAX: usize = 256;

    /// `count` must be from 1 to [`Self::MAX`].
    pub fn new(count: usize) -> Self {
        assert!((1..=Self::MAX).contains(&count), "there cannot be {count} threads");
        Self { count, pool: None }
    }

    /// Runs the rest of a launch, all of whose earlier groups have ended.
    pub(in crate::functional) fn run(
        &mut self,
        execution: &mut Execution,
        native: Option<&mut Native>,
        helpers: &mut Vec<HelperCode>,
    ) -> Result<(), Stop> {
        let groups_left = execution.launch().group_count() - execution.counts().groups_finished;
        let threads = self.count.min(groups_left as usize);
        if threads <= 1 {
            return run_in_order(execution, native, u64::MAX);
        }
        let mut team = Team::new(execution, native, threads);
        if team.proves_long()?
            && let Some(pool) = self.started()
        {
            team.run_waves(pool, helpers)?;
        }
        team.run_alone(u64::MAX)
    }

    /// Returns the pool, which it starts if need be. If the host cannot start threads, the launch runs on one.
    fn started(&mut self) -> Option<&ThreadPool> {
        self.forget_if_forked();
        if self.pool.is_none() {
            let builder = ThreadPoolBuilder::new().num_threads(self.count - 1);
            let pool = builder.thread_name(|index| format!("ventus-emu-{index}")).build();
            let pool = pool.inspect_err(|cause| tracing::warn!(%cause, "no threads could be started"));
            self.pool = pool.ok().map(|pool| (pool, std::process::id()));
        }
        self.pool.as_ref().map(|(pool, _)| pool)
    }

    /// The child of a `fork` has none of its parent's threads, so it would wait for them for ever.
    fn forget_if_forked(&mut self) {
        std::mem::forget(self.pool.take_if(|(_, owner)| *owner != std::process::id()));
    }
}

impl Drop for HostThreads {
    fn drop(&mut self) {
        self.forget_if_forked();
    }
}
