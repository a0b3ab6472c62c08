//! Handles, and the counts that a program keeps on them.
//!
//! An object lives while the program's count is above 0, or while another object or a command needs it. A handle is
//! only ever looked up and never followed, so a stale or foreign one is an error like any other.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ffi::c_void;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};

use super::entries::{FromC, Made};
use super::{Result, locked};
use crate::dispatch::DISPATCH;

/// A handle is used again only when this many others have been freed after it.
const QUARANTINE: usize = 1024;

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

pub trait Object: Send + Sync + 'static {
    /// The error for a handle that is not one of this kind.
    const INVALID: cl_int;
}

pub type Ref<T> = Arc<Shared<T>>;

/// An object with its handle.
pub struct Shared<T> {
    object: T,
    handle: Handle,
}

/// The address of a word that points to the dispatch table. The loader reads that word, so it is never freed.
struct Handle(usize);

#[derive(Default)]
struct Table {
    entries: HashMap<usize, Entry>,
    free: VecDeque<usize>,
}

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    count: cl_uint,
    /// It is present while the count is above 0. It must not be dropped under the table's lock.
    held: Option<Arc<dyn Any + Send + Sync>>,
}

/// The handle of an object that is never freed.
pub fn address_of(word: &'static &'static cl_icd_dispatch) -> *mut c_void {
    std::ptr::from_ref(word).cast_mut().cast()
}

impl<T: Object> Shared<T> {
    /// The program's count starts at 0, and [`Self::hand_out`] raises it.
    pub fn new(object: T) -> Ref<T> {
        let mut table = locked(&TABLE);
        let reused = if table.free.len() > QUARANTINE { table.free.pop_front() } else { None };
        let address = reused.unwrap_or_else(|| address_of(Box::leak(Box::new(&DISPATCH))).expose_provenance());
        let shared = Arc::new(Self { object, handle: Handle(address) });
        table.entries.insert(address, Entry { object: Arc::<Self>::downgrade(&shared), count: 0, held: None });
        shared
    }

    pub fn find(handle: *mut c_void) -> Result<Ref<T>> {
        let object = locked(&TABLE).entries.get(&handle.addr()).and_then(|entry| entry.object.upgrade());
        object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }

    pub fn handle(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.handle.0)
    }

    /// Returns the handle, and counts that the program has it.
    pub fn hand_out(self: &Arc<Self>) -> *mut c_void {
        self.with_entry(|entry| {
            entry.count += 1;
            entry.held.get_or_insert_with(|| self.clone());
        });
        self.handle()
    }

    pub fn reference_count(&self) -> cl_uint {
        self.with_entry(|entry| entry.count)
    }

    fn with_entry<R>(&self, act: impl FnOnce(&mut Entry) -> R) -> R {
        act(locked(&TABLE).entries.get_mut(&self.handle.0).expect("a living object is in the table"))
    }
}

pub fn retain<T: Object>(object: Ref<T>) -> Result {
    object.hand_out();
    Ok(())
}

pub fn release<T: Object>(object: Ref<T>) -> Result {
    let no_longer_held = object.with_entry(|entry| {
        entry.count = entry.count.checked_sub(1).ok_or(T::INVALID)?;
        Ok(entry.held.take_if(|_| entry.count == 0))
    });
    no_longer_held.map(drop)
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut table = locked(&TABLE);
        table.entries.remove(&self.0);
        table.free.push_back(self.0);
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T: Object> FromC<*mut c_void> for Ref<T> {
    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        Shared::find(handle)
    }
}

impl<T: Object> Made for Ref<T> {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (self.hand_out(), CL_SUCCESS)
    }
}
