//! The work in a thread's stack frames that it has not published.
//!
//! The *owner* pushes and pops entries with plain stores, and publishes them all when its
//! [split flag](super::split_flag) is set. An owner that blocks or computes cannot poll that flag, so
//! an idle thread may publish the entries for it, as a *visitor*.
//!
//! | Owner | Visitor |
//! | --- | --- |
//! | Stores the head | Clears `is_watched` |
//! | Passes a light fence | Passes a heavy fence |
//! | If `is_watched` is clear, takes the lock | Takes the lock, and loads the head |
//!
//! At least one of them sees the other's store. So an entry that the visitor finds stays valid until
//! it unlocks. One that it misses has been popped, or its owner has the list watched again.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::sync::{
    AtomicBool, AtomicPtr, Mutex, Ordering, asymmetric_fence, set_scoped, thread_local,
};

/// The header of work in a stack frame.
pub(crate) struct PrivateWork {
    /// What [`PrivateList::get_head`] returned before this work was pushed.
    pub(crate) older: *mut PrivateWork,
    /// Makes the work stealable. It does not unwind. It gets the pointer that was pushed, and from a
    /// visitor the owner's handle.
    pub(crate) publish: unsafe fn(NonNull<PrivateWork>, Option<OwnerHandle>),
}

/// Describes the owner to a visitor. The scheduler knows its type.
#[derive(Clone, Copy)]
pub(crate) struct OwnerHandle(pub(crate) NonNull<()>);

/// All entries are newer than the owner's current split flag, and were created with its current
/// task, priority and context. A scope that replaces one of those starts with
/// [`publish_private_work`], and so also ends with an empty list.
#[derive(Default)]
pub(crate) struct PrivateList {
    /// The newest entry, or null. Only the owner writes it, with a `Release` that pairs with the
    /// visitor's `Acquire`.
    head: AtomicPtr<PrivateWork>,
    /// Whether idle threads know that they must visit the list. The fences and the lock order it.
    is_watched: AtomicBool,
    visit: Mutex<VisitState>,
}

#[derive(Default)]
struct VisitState {
    /// `None` while the owner has not asked for a visit.
    owner: Option<OwnerHandle>,
    /// The newest entry that a visitor has published, as it has all older ones, or null.
    published_head: *mut PrivateWork,
}

// SAFETY: the pointers are dereferenced only as the protocol above allows.
unsafe impl Send for VisitState {}

thread_local! {
    /// The list that this thread owns, or null outside a pool.
    static CURRENT: Cell<*const PrivateList> = const { Cell::new(ptr::null()) };
}

impl PrivateList {
    /// Makes this list the current one until the result is dropped.
    ///
    /// # Safety
    ///
    /// No other thread may have it as its current list meanwhile, and it must outlive the result.
    /// Results must be dropped in last-in, first-out order.
    #[inline]
    pub(crate) unsafe fn make_current(&self) -> impl Sized + use<> {
        set_scoped(&CURRENT, ptr::from_ref(self))
    }

    /// Returns this thread's list.
    ///
    /// # Safety
    ///
    /// The thread must be working in a pool, and must not use the result after it has left that.
    #[inline(always)]
    pub(crate) unsafe fn get_current<'a>() -> &'a Self {
        // SAFETY: entering a pool makes a list current, which outlives the thread's stay there.
        unsafe { &*CURRENT.with(Cell::get) }
    }

    /// Returns the newest entry, or null.
    #[inline(always)]
    pub(crate) fn get_head(&self) -> *mut PrivateWork {
        self.head.load(Ordering::Relaxed)
    }

    /// Pushes or pops an entry, and returns whether the list is watched.
    ///
    /// # Safety
    ///
    /// Only the owner may call it. `head` must be a new entry whose link is the current head, or else
    /// the current head's link. An entry must stay valid until the owner has published it, or has
    /// popped it with the result `true`. After `false`, the owner must [`watch`](Self::watch) the
    /// list before anything else.
    #[inline(always)]
    pub(crate) unsafe fn set_head(&self, head: *mut PrivateWork) -> bool {
        self.head.store(head, Ordering::Release);
        asymmetric_fence::light();
        self.is_watched.load(Ordering::Relaxed)
    }

    /// Makes `newest` the head, and the list watched. If a visitor has published some entries, it
    /// publishes the others.
    ///
    /// # Safety
    ///
    /// Only the owner may call it. `newest` must be the entry for which `set_head` has just returned
    /// false, and `owner` must stay valid until [`unwatch`](Self::unwatch).
    pub(crate) unsafe fn watch(&self, newest: *mut PrivateWork, owner: OwnerHandle) {
        let mut visit = self.visit.lock();
        self.head.store(newest, Ordering::Release);
        visit.owner = Some(owner);
        self.is_watched.store(true, Ordering::Relaxed);
        let was_visited = !visit.published_head.is_null();
        drop(visit);
        if was_visited {
            self.publish_as_owner();
        }
    }

    /// Withdraws the owner's handle from its empty list. Returns whether the list was watched.
    pub(crate) fn unwatch(&self) -> bool {
        debug_assert!(self.get_head().is_null());
        let mut visit = self.visit.lock();
        visit.owner = None;
        self.is_watched.swap(false, Ordering::Relaxed)
    }

    /// The visitor's first step. Returns whether the list was watched.
    pub(crate) fn begin_visit(&self) -> bool {
        self.is_watched() && self.is_watched.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    /// Publishes the entries, unless the owner has used the list since `begin_visit`.
    ///
    /// # Safety
    ///
    /// This thread must have passed a heavy fence since the last call of `begin_visit` on any thread.
    pub(crate) unsafe fn publish_as_visitor(&self) {
        let mut visit = self.visit.lock();
        if let Some(owner) = visit.owner.filter(|_| !self.is_watched()) {
            let head = self.head.load(Ordering::Acquire);
            // SAFETY: the owner has seen that the list is unwatched, or will with its next push or
            // pop. So it waits for the lock before any of these entries ends.
            unsafe { publish_entries(head, visit.published_head, Some(owner)) };
            visit.published_head = head;
        }
    }

    #[cold]
    #[inline(never)]
    fn publish_as_owner(&self) {
        let mut visit = self.visit.lock();
        let head = self.get_head();
        self.head.store(ptr::null_mut(), Ordering::Release);
        let published_head = std::mem::take(&mut visit.published_head);
        drop(visit);
        // SAFETY: the entries are in frames that enclose this one, and have left the list.
        unsafe { publish_entries(head, published_head, None) };
    }
}

/// Publishes the entries from `head` up to `end`, oldest first.
///
/// # Safety
///
/// They must be valid and unpublished, and no other thread may publish them.
unsafe fn publish_entries(
    head: *mut PrivateWork,
    end: *mut PrivateWork,
    owner: Option<OwnerHandle>,
) {
    let mut entries = Vec::new();
    let mut link = head;
    while let Some(entry) = NonNull::new(link).filter(|_| link != end) {
        // SAFETY: by this function's contract.
        link = unsafe { entry.as_ref() }.older;
        entries.push(entry);
    }
    for entry in entries.into_iter().rev() {
        // SAFETY: as above.
        unsafe { (entry.as_ref().publish)(entry, owner) };
    }
}

/// Publishes all of this thread's private work, which empties its list.
#[inline(always)]
pub(crate) fn publish_private_work() {
    // SAFETY: the pointer is null, or a list that outlives an enclosing `make_current`.
    if let Some(list) = unsafe { CURRENT.with(Cell::get).as_ref() }
        && !list.get_head().is_null()
    {
        list.publish_as_owner();
    }
}
