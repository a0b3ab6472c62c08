//! Calls the callbacks of events, in order, on a thread of their own.
//!
//! A program may hold a lock while it enqueues, and take the same lock in its callback, so the calling thread cannot
//! be used. Other programs expect a callback to have run once its event has ended, so that thread waits a little.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::boundary::locked;

/// A callback that takes longer than this is probably waiting for its caller.
const PATIENCE: Duration = Duration::from_millis(100);

pub type Callback = Box<dyn FnOnce() + Send>;

struct Backlog {
    callbacks: VecDeque<Callback>,
    /// The thread exists only while it has work, so that a program that forks has none to lose.
    has_thread: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { callbacks: VecDeque::new(), has_thread: false });
static EMPTIED: Condvar = Condvar::new();

pub fn call(callbacks: Vec<Callback>) {
    if callbacks.is_empty() {
        return;
    }
    let mut backlog = locked(&BACKLOG);
    backlog.callbacks.extend(callbacks);
    if std::mem::replace(&mut backlog.has_thread, true) {
        return;
    }
    if std::thread::Builder::new().name("ventus-callback".to_owned()).spawn(work_off).is_ok() {
        drop(EMPTIED.wait_timeout_while(backlog, PATIENCE, |backlog| backlog.has_thread));
    } else {
        drop(backlog);
        work_off();
    }
}

fn work_off() {
    loop {
        let mut backlog = locked(&BACKLOG);
        let Some(callback) = backlog.callbacks.pop_front() else {
            backlog.has_thread = false;
            return EMPTIED.notify_all();
        };
        drop(backlog);
        callback();
    }
}
