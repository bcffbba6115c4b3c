//! The state that all threads of a pool share, and how a queued job is made known to them.

use crossbeam_utils::CachePadded;

use super::broadcast_queue::BroadcastQueue;
use super::event::EventCount;
use super::find_job::JobFilter;
use super::injection::InjectionLimits;
use super::job::Job;
use super::lifecycle::Lifecycle;
use super::private_work::WatchedLists;
use super::thread_data::ThreadData;
use crate::pool::primitives::append_only_list::AppendOnlyList;
use crate::pool::primitives::bitmap::AtomicBitmap;
use crate::pool::primitives::config::{CallerParticipation, Config};
use crate::pool::primitives::global_queue::GlobalQueue;
use crate::pool::primitives::idle::IdleWorkers;
use crate::pool::primitives::job_class::{ClassSet, CostHint, JobClass, QueueEntry};
use crate::pool::primitives::priority::{PerPriority, Priority};
use crate::pool::primitives::slots::{Slot, Slots};
use crate::pool::primitives::thread_set::ThreadSet;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Mutex, Ordering, Weak, fence, thread};
use crate::unwind::Payload;

/// A scan of the local queues passes this many empty ones before it starts to unmark them. More
/// lengthen every scan. Fewer make a series of short loops set and clear a shared bit each time.
const MAX_STALE_MARKS: usize = 4;

/// The bodies of the threads that a pool starts on demand. They are defined in a higher layer.
pub(crate) struct ThreadMains {
    pub(crate) injected: fn(&Arc<Registry>, usize),
    pub(crate) monitor: fn(&Arc<Registry>),
}

pub(crate) struct Registry {
    pub(crate) config: Config,
    pub(crate) thread_mains: ThreadMains,
    pub(crate) slots: Slots,
    pub(crate) idle: IdleWorkers,
    pub(crate) threads: CachePadded<ThreadSet>,
    pub(crate) injection: CachePadded<InjectionLimits>,
    pub(crate) lifecycle: Lifecycle,
    pub(super) watched_lists: CachePadded<WatchedLists>,

    global_queues: PerPriority<GlobalQueue<Job>>,
    global_queue_id: QueueId,
    pub(crate) slot_data: Box<[ThreadData]>,
    /// For threads without a slot of their own: as many as have worked at the same time.
    pub(crate) slotless_data: AppendOnlyList<ThreadData>,
    /// Marks each slot whose local queue may have a job. The index `num_threads` stands for all of
    /// `slotless_data`. A thread sets a mark after its push and a fence, and whoever clears a mark
    /// checks the queue again after a fence, so a queue with a job stays marked.
    marked_queues: PerPriority<AtomicBitmap>,
    /// Marks each slot whose oldest job may be a [wide fork](ThreadData::has_wide_fork). It is a hint.
    wide_queues: PerPriority<AtomicBitmap>,
    /// Whether a job of another priority than `Normal` was ever queued. It is set before the fence
    /// that follows the push.
    uses_priorities: AtomicBool,
    /// The `Background` jobs that hold a slot and cannot yield it.
    pub(crate) background_owner_count: CachePadded<AtomicUsize>,

    pub(crate) broadcast_queues: Box<[CachePadded<BroadcastQueue>]>,
    /// Held while a broadcast fills the queues, so that all workers get broadcasts in one order.
    pub(crate) broadcast_lock: Mutex<()>,
    /// Set by the first broadcast. Whoever depends on that has waited for it, so `Relaxed`.
    pub(crate) has_broadcast: AtomicBool,

    stall_event: EventCount,
    /// This and `injected_call_count` are statistics, so `Relaxed`.
    pub(crate) spare_count: AtomicUsize,
    /// The calls of external threads that went through the global queue.
    pub(crate) injected_call_count: AtomicUsize,
    /// Whether a wait in `current_thread_index` has ever timed out. A hint, so `Relaxed`.
    pub(crate) has_index_timeout: AtomicBool,
}

/// Identifies the queue and the pool in which a task was put. Each queue has its own allocation, so
/// that threads that spawn do not contend for one reference count.
#[derive(Clone)]
pub(crate) struct QueueId(Arc<Weak<Registry>>);

impl QueueId {
    pub(crate) fn new(pool: Weak<Registry>) -> Self {
        Self(Arc::new(pool))
    }

    pub(crate) fn pool(&self) -> Option<Arc<Registry>> {
        self.0.upgrade()
    }

    pub(crate) fn is_in(&self, pool: &Registry) -> bool {
        std::ptr::eq(self.0.as_ptr(), pool)
    }
}

impl PartialEq for QueueId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Registry {
    pub(crate) fn new(config: Config, thread_mains: ThreadMains) -> Arc<Self> {
        let num_threads = config.num_threads;
        Arc::new_cyclic(|pool| Self {
            thread_mains,
            slots: Slots::new(num_threads),
            idle: IdleWorkers::new(num_threads.min(config.cpu_count)),
            threads: CachePadded::default(),
            injection: CachePadded::default(),
            lifecycle: Lifecycle::default(),
            watched_lists: CachePadded::default(),
            global_queues: PerPriority::default(),
            global_queue_id: QueueId::new(pool.clone()),
            slot_data: (0..num_threads).map(|_| ThreadData::default()).collect(),
            slotless_data: AppendOnlyList::default(),
            marked_queues: std::array::from_fn(|_| AtomicBitmap::empty(num_threads + 1)),
            wide_queues: std::array::from_fn(|_| AtomicBitmap::empty(num_threads + 1)),
            uses_priorities: AtomicBool::new(false),
            background_owner_count: CachePadded::default(),
            broadcast_queues: (0..num_threads).map(|_| CachePadded::default()).collect(),
            broadcast_lock: Mutex::default(),
            has_broadcast: AtomicBool::new(false),
            stall_event: EventCount::default(),
            spare_count: AtomicUsize::new(0),
            injected_call_count: AtomicUsize::new(0),
            has_index_timeout: AtomicBool::new(false),
            config,
        })
    }

    #[inline]
    pub(crate) fn num_threads(&self) -> usize {
        self.slots.count()
    }

    /// Passes a panic that has no waiter to the pool's handler.
    pub(crate) fn report_panic(&self, payload: Payload) {
        self.config.handlers.report_panic(payload);
    }

    /// Returns the builder of a thread that runs one task of this pool, outside its limits.
    pub(crate) fn dedicated_thread_builder(&self) -> thread::Builder {
        self.config.auxiliary_thread_builder("long")
    }

    /// Runs `body` on such a thread as on one of the pool's own, between its handlers.
    pub(crate) fn as_own_thread(&self, body: impl FnOnce()) {
        self.config.run_auxiliary_thread(self.num_threads(), body);
    }

    /// Spawns a dedicated thread with the pool's affinity mask. It runs no handlers.
    pub(crate) fn spawn_dedicated_thread(
        &self,
        body: impl FnOnce() + Send + 'static,
    ) -> std::io::Result<()> {
        let cpu_set = self.config.cpu_set;
        let thread_main = move || {
            cpu_set.apply_to_current_thread();
            body();
        };
        self.dedicated_thread_builder().spawn(thread_main).map(drop)
    }

    /// Returns whether a broadcast may have set up thread-local state that only workers have.
    #[inline]
    pub(crate) fn is_restricted_to_workers(&self) -> bool {
        self.has_broadcast.load(Ordering::Relaxed)
    }

    /// Returns whether external threads must leave all work to the pool's own threads.
    #[inline]
    pub(crate) fn rejects_callers(&self) -> bool {
        self.config.caller_participation == CallerParticipation::Never
            || self.is_restricted_to_workers()
    }

    /// Returns whether an external thread may work in the pool even if no slot is free.
    #[inline]
    pub(crate) fn always_admits_callers(&self) -> bool {
        self.config.caller_participation == CallerParticipation::Always
            && !self.is_restricted_to_workers()
            && !self.slots.has_reduced_limit()
    }

    /// Returns whether a slot holder may be waiting for the core of another.
    #[inline]
    pub(crate) fn is_oversubscribed(&self) -> bool {
        self.num_threads() > self.config.cpu_count
            && self.slots.count_held() > self.config.cpu_count
    }

    /// Returns whether a further thread that spins would take a core from one of the pool's.
    pub(crate) fn occupies_all_cores(&self) -> bool {
        self.slots.count_held() + self.idle.count_searching() >= self.config.cpu_count
    }

    /// Returns whether a worker is free to start a queued job, once it has woken.
    #[inline]
    pub(crate) fn has_idle_worker(&self) -> bool {
        self.slots.has_slot_for_worker() && self.idle.has_idle_worker()
    }

    #[track_caller]
    pub(crate) fn set_concurrency_limit(self: &Arc<Self>, limit: usize) {
        let num_threads = self.num_threads();
        assert!(
            (1..=num_threads).contains(&limit),
            "the concurrency limit must be in 1..={num_threads}, but is {limit}"
        );
        self.slots.set_limit(limit);
        self.notify_if_job_queued();
        self.notify_if_stalled();
        self.wake_monitor();
    }

    #[inline]
    pub(crate) fn uses_priorities(&self) -> bool {
        self.uses_priorities.load(Ordering::Relaxed)
    }

    /// Returns the priorities at which jobs may be queued, highest first.
    #[inline]
    pub(crate) fn priorities(&self) -> &'static [Priority] {
        if self.uses_priorities() { &Priority::DESCENDING } else { &[Priority::Normal] }
    }

    #[inline]
    pub(crate) fn global_queue(&self, priority: Priority) -> &GlobalQueue<Job> {
        &self.global_queues[priority as usize]
    }

    pub(crate) fn global_queue_id(&self) -> &QueueId {
        &self.global_queue_id
    }

    /// Queues `job` in the global queue of the current priority.
    pub(crate) fn push_global(self: &Arc<Self>, job: Job) {
        let priority = Priority::current();
        let class = job.class();
        self.global_queue(priority).push(job);
        self.notify_pushed(None, priority, class, CostHint::Long);
    }

    /// Makes sure that a job that was just pushed gets a thread. `local_index` is the index of its
    /// queue in `marked_queues`, or `None` for the global queue. It passes a `SeqCst` fence.
    #[inline]
    pub(crate) fn notify_pushed(
        self: &Arc<Self>,
        local_index: Option<usize>,
        priority: Priority,
        class: JobClass,
        cost_hint: CostHint,
    ) {
        if priority != Priority::Normal && !self.uses_priorities() {
            self.uses_priorities.store(true, Ordering::Relaxed);
        }
        fence(Ordering::SeqCst);
        let marks = &self.marked_queues[priority as usize];
        if let Some(index) = local_index.filter(|index| !marks.contains(*index)) {
            marks.insert(index);
            fence(Ordering::SeqCst);
        }
        if JobFilter::Worker.accepted_classes(self, priority).contains(class) {
            self.idle.notify_parked(cost_hint, &self.slots);
        }
        if class.is_monitored() {
            let is_fair = local_index.is_none() && priority == Priority::Normal;
            if class == JobClass::Task && (is_fair || priority == Priority::High) {
                self.inject_if_owners_hold_all_slots();
            }
            self.wake_monitor();
            self.notify_if_stalled();
        }
    }

    /// Call when workers may be able to run jobs that they had to leave queued.
    pub(crate) fn notify_if_job_queued(&self) {
        // Pairs with the fence in `notify_pushed`: whoever woke no worker had pushed before.
        fence(Ordering::SeqCst);
        if self.has_job_for(JobFilter::Worker) {
            self.idle.notify_parked(CostHint::Long, &self.slots);
        }
        self.notify_if_watching();
    }

    #[inline]
    pub(crate) fn release_slot(&self, slot: Slot) {
        if self.slots.release(slot) {
            self.notify_if_job_queued();
        }
        self.notify_if_stalled();
        self.wake_workers_if_finished();
    }

    /// Notified when the pool [stalls](Self::is_stalled), and when a job is queued while it is.
    pub(crate) fn stall_event(&self) -> &EventCount {
        &self.stall_event
    }

    /// The caller has passed a `SeqCst` fence or update since the change that may stall the pool.
    #[inline]
    pub(crate) fn notify_if_stalled(&self) {
        if self.stall_event.has_waiters() && self.is_stalled() {
            self.stall_event.notify_all();
        }
    }

    pub(crate) fn iter_thread_data(&self) -> impl Iterator<Item = &ThreadData> {
        self.slot_data.iter().chain(self.slotless_data.iter())
    }

    /// Iterates over the local queues that have a job of `priority` in `classes`, beginning at the
    /// slot `start`. It takes time in proportion to the non-empty queues, not to all threads.
    pub(crate) fn iter_victims(
        &self,
        priority: Priority,
        classes: ClassSet,
        start: usize,
    ) -> impl Iterator<Item = &ThreadData> {
        let marks = &self.marked_queues[priority as usize];
        let queues_at = move |index: usize| {
            let slot_data = self.slot_data.get(index);
            let slotless_data = slot_data.is_none().then(|| self.slotless_data.iter());
            slot_data.into_iter().chain(slotless_data.into_iter().flatten())
        };
        let has_job =
            move |index| queues_at(index).any(|data| data.queue.has_job(priority, ClassSet::ALL));
        let mut stale_count = 0;
        let check_mark = move |index: &usize| {
            if has_job(*index) {
                return true;
            }
            stale_count += 1;
            if stale_count > MAX_STALE_MARKS && marks.remove(*index) {
                fence(Ordering::SeqCst);
                if has_job(*index) {
                    // Another worker may have parked while the mark was missing.
                    marks.insert(*index);
                    fence(Ordering::SeqCst);
                    self.idle.notify_parked(CostHint::Long, &self.slots);
                    return true;
                }
            }
            false
        };
        let queues = marks.iter_from(start).filter(check_mark).flat_map(queues_at);
        queues.filter(move |data| data.queue.has_job(priority, classes))
    }

    pub(super) fn mark_wide_queue(&self, index: usize, priority: Priority) {
        let marks = &self.wide_queues[priority as usize];
        if !marks.contains(index) {
            marks.insert(index);
        }
    }

    /// Finds a local queue whose oldest job is a wide fork, beginning at the slot `start`.
    ///
    /// A waiting thread runs only jobs that it depends on, so one that starts with too small a subtree
    /// is idle later. Without this preference, the even join tree of `many_cores` takes 8% longer, and
    /// is behind rayon.
    pub(super) fn find_wide_victim(&self, priority: Priority, start: usize) -> Option<&ThreadData> {
        let marks = &self.wide_queues[priority as usize];
        marks.iter_from(start).find_map(|index| {
            let victim = self.slot_data.get(index).filter(|data| data.has_wide_fork(priority));
            if victim.is_none() {
                marks.remove(index);
            }
            victim
        })
    }

    pub(crate) fn has_job(&self, priority: Priority, classes: ClassSet) -> bool {
        self.global_queue(priority).has_job(classes)
            || self.iter_victims(priority, classes, 0).next().is_some()
    }

    /// Returns whether any queue has a job that `filter` accepts.
    pub(crate) fn has_job_for(&self, filter: JobFilter) -> bool {
        let has_job = |priority| self.has_job(priority, filter.accepted_classes(self, priority));
        self.priorities().iter().copied().any(has_job)
    }
}
