//! The items and closures of a pipeline, and the counters that they update.
//!
//! No check depends on how fast a thread runs. Where a delayed thread could make a correct run exceed
//! a bound, the other threads are slowed down first, for longer than any scheduling delay.

use std::panic;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parlin::CancellationToken;

use super::plan::{Call, Event, Parameters, Plan, Stage, mix};

/// The time to create a huge item. Its size is not visible to the library, but its cost is.
const HUGE_ITEM_DURATION: Duration = Duration::from_micros(300);
/// Each call past `Limits::calls_past_stop` sleeps for this long, until `THROTTLED_CALL_COUNT` calls
/// for each thread have done so. The thread that found the stop has that time to publish it.
const THROTTLE_DURATION: Duration = Duration::from_millis(5);
const THROTTLED_CALL_COUNT: usize = 1000;
/// The timeout of the first `Event::AwaitOverlap`, and its growth with each later one. Early timeouts
/// let a thread finish its chunk. The last ones are of seconds, so a loaded machine passes too.
const FIRST_OVERLAP_TIMEOUT: Duration = Duration::from_micros(100);
const OVERLAP_TIMEOUT_GROWTH: f64 = 1.6;
/// A stall ends after an interval without calls, or after `MAX_STALL_INTERVAL_COUNT` intervals.
const STALL_INTERVAL: Duration = Duration::from_millis(3);
const MAX_STALL_INTERVAL_COUNT: usize = 60;

/// The payloads of the panics that the probe raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// An `Event::Panic` for the item with this ID.
    Panic(u64),
    /// An `Event::Cancel` in the oracle.
    Cancel,
    /// A limit was exceeded. The panic ends a run that might otherwise not end.
    LimitExceeded,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub calls: usize,
    /// The last call of the sequential run, after which the result is decided.
    pub last_required_call: Option<Call>,
    pub calls_past_stop: usize,
    pub live_items: usize,
    pub live_huge_items: usize,
}

impl Limits {
    pub const NONE: Self = Self {
        calls: usize::MAX,
        last_required_call: None,
        calls_past_stop: usize::MAX,
        live_items: usize::MAX,
        live_huge_items: usize::MAX,
    };
}

/// A counter that records its maximum.
#[derive(Debug, Default)]
pub struct PeakCounter {
    current: AtomicUsize,
    peak: AtomicUsize,
}

impl PeakCounter {
    fn increment(&self) -> usize {
        let current = self.current.fetch_add(1, SeqCst).wrapping_add(1);
        self.peak.fetch_max(current, SeqCst);
        current
    }

    fn decrement(&self) {
        self.current.fetch_sub(1, SeqCst);
    }

    pub fn current(&self) -> usize {
        self.current.load(SeqCst)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(SeqCst)
    }
}

/// Carries out a plan's events during one run, and counts what the run does.
pub struct Probe {
    /// Its events are sorted by call.
    pub plan: Plan,
    pub token: CancellationToken,
    limits: Limits,
    /// The calls so far, in order. Only the oracle records them, and it skips all delays.
    pub trace: Option<Mutex<Vec<Call>>>,
    pub call_count: AtomicUsize,
    /// The value of `call_count` when the result was decided.
    call_count_at_stop: OnceLock<usize>,
    pub dequeued_count: AtomicUsize,
    pub entry_count: AtomicUsize,
    pub live_items: PeakCounter,
    pub live_huge_items: PeakCounter,
    pub running_calls: PeakCounter,
    pub overlapping_calls: PeakCounter,
    overlap_wait_count: AtomicUsize,
    pub has_panicked: AtomicBool,
    /// The first limit that was exceeded.
    pub violation: OnceLock<String>,
}

/// The item type of every stage. It counts itself in the probe's `live_items`.
pub struct Item {
    pub id: u64,
    /// The source position that the item comes from.
    pub position: u64,
    is_huge: bool,
    probe: Arc<Probe>,
}

impl Item {
    /// Changes the ID so that it also depends on `value`.
    pub fn mix_in(mut self, value: u64) -> Self {
        self.id = mix(self.id, value);
        self
    }

    pub fn is_match(&self) -> bool {
        self.probe.plan.matches.contains(&self.id)
    }

    /// Returns `Err(id)` for an item that matches.
    pub fn into_result(self) -> Result<Self, u64> {
        if self.is_match() { Err(self.id) } else { Ok(self) }
    }

    pub fn get_key(&self, key_count: usize) -> u64 {
        mix(self.id, 0) % key_count as u64
    }

    pub fn get_inner_len(&self, parameters: Parameters) -> u64 {
        match parameters.long_inner {
            Some((position, len)) if position == self.position => len,
            _ => mix(self.id, 1) % (parameters.max_inner_len + 1),
        }
    }

    /// Creates the item at `index` of this item's inner iterator.
    pub fn create_inner(&self, index: u64) -> Self {
        self.probe.create_item(mix(self.id, index), self.position).visit(Stage::Inner)
    }

    /// Reports a call of `stage` to the probe, which may block or panic.
    pub fn visit(self, stage: Stage) -> Self {
        self.probe.record_call(Call { stage, id: self.id });
        self
    }
}

impl Clone for Item {
    fn clone(&self) -> Self {
        self.probe.count_item(self.id, self.position, false)
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.probe.live_items.decrement();
        if self.is_huge {
            self.probe.live_huge_items.decrement();
        }
    }
}

impl Probe {
    pub fn new(mut plan: Plan, limits: Limits) -> Self {
        plan.events.sort_by_key(|(trigger, _)| *trigger);
        Self {
            plan,
            token: CancellationToken::new(),
            limits,
            trace: None,
            call_count: AtomicUsize::new(0),
            call_count_at_stop: OnceLock::new(),
            dequeued_count: AtomicUsize::new(0),
            entry_count: AtomicUsize::new(0),
            live_items: PeakCounter::default(),
            live_huge_items: PeakCounter::default(),
            running_calls: PeakCounter::default(),
            overlapping_calls: PeakCounter::default(),
            overlap_wait_count: AtomicUsize::new(0),
            has_panicked: AtomicBool::new(false),
            violation: OnceLock::new(),
        }
    }

    pub fn for_oracle(plan: Plan, max_call_count: usize) -> Self {
        let limits = Limits { calls: max_call_count, ..Limits::NONE };
        Self { trace: Some(Mutex::default()), ..Self::new(plan, limits) }
    }

    fn is_oracle(&self) -> bool {
        self.trace.is_some()
    }

    pub fn create_item(self: &Arc<Self>, id: u64, position: u64) -> Item {
        let is_huge = self.plan.has_huge_items
            && !self.is_oracle()
            && self.call_count_at_stop.get().is_none();
        if is_huge {
            thread::sleep(HUGE_ITEM_DURATION);
        }
        self.count_item(id, position, is_huge)
    }

    fn count_item(self: &Arc<Self>, id: u64, position: u64, is_huge: bool) -> Item {
        let live_count = self.live_items.increment();
        let huge_count = if is_huge { self.live_huge_items.increment() } else { 0 };
        let item = Item { id, position, is_huge, probe: Arc::clone(self) };
        self.check_limit("live items", live_count, self.limits.live_items);
        self.check_limit("live huge items", huge_count, self.limits.live_huge_items);
        item
    }

    /// Returns the closure that turns a source position into an item, and visits `Stage::Entry`.
    pub fn get_entry_fn(self: &Arc<Self>) -> impl Fn(u64) -> Item + Send + Sync + use<> {
        let probe = Arc::clone(self);
        move |position| probe.create_item(position, position).visit(Stage::Entry)
    }

    /// Returns the closure that creates the items of the second source of `chain` or `interleave`.
    pub fn get_second_source_fn(self: &Arc<Self>) -> impl Fn(usize) -> Item + Send + Sync + use<> {
        let probe = Arc::clone(self);
        move |index| probe.create_item(mix(u64::MAX, index as u64), 0).visit(Stage::Inner)
    }

    /// Returns the sequential iterator behind `par_bridge`.
    pub fn dequeue_items(self: &Arc<Self>) -> impl Iterator<Item = Item> + Send + use<> {
        let probe = Arc::clone(self);
        (0..self.plan.source_len).map(move |position| {
            probe.dequeued_count.fetch_add(1, SeqCst);
            probe.create_item(position, position)
        })
    }

    fn check_limit(&self, name: &str, count: usize, limit: usize) {
        if count > limit {
            self.violation.get_or_init(|| format!("more than {limit} {name}"));
        }
        if self.violation.get().is_some() {
            interrupt(Interruption::LimitExceeded);
        }
    }

    fn record_call(&self, call: Call) {
        let call_count = self.call_count.fetch_add(1, SeqCst) + 1;
        if call.stage == Stage::Entry {
            self.entry_count.fetch_add(1, SeqCst);
        }
        self.check_limit("calls", call_count, self.limits.calls);
        if let Some(trace) = &self.trace {
            trace.lock().unwrap().push(call);
        }
        if self.limits.last_required_call == Some(call) {
            self.call_count_at_stop.get_or_init(|| call_count);
        }
        self.check_calls_past_stop(call_count);
        let events = &self.plan.events;
        let events = &events[events.partition_point(|(trigger, _)| *trigger < call)..];
        for (_, event) in events.iter().take_while(|(trigger, _)| *trigger == call) {
            self.run_event(call, *event);
        }
    }

    fn check_calls_past_stop(&self, call_count: usize) {
        let Some(call_count_at_stop) = self.call_count_at_stop.get() else { return };
        let count = call_count.saturating_sub(*call_count_at_stop);
        if count > self.limits.calls_past_stop {
            let limit = self.limits.calls_past_stop + THROTTLED_CALL_COUNT * self.plan.thread_count;
            self.check_limit("calls past the stop", count, limit);
            thread::sleep(THROTTLE_DURATION);
        }
    }

    fn run_event(&self, call: Call, event: Event) {
        match event {
            Event::Panic => {
                self.has_panicked.store(true, SeqCst);
                interrupt(Interruption::Panic(call.id));
            }
            Event::Cancel if self.is_oracle() => interrupt(Interruption::Cancel),
            Event::Cancel => self.token.cancel(),
            _ if self.is_oracle() => {}
            Event::Sleep(duration) => {
                self.running_calls.increment();
                thread::sleep(duration);
                self.running_calls.decrement();
            }
            Event::AwaitOverlap(overlap) => self.await_overlap(overlap),
            Event::Stall => self.wait_until_quiescent(),
        }
    }

    fn await_overlap(&self, overlap: usize) {
        let wait_index = self.overlap_wait_count.fetch_add(1, SeqCst);
        let timeout = FIRST_OVERLAP_TIMEOUT.mul_f64(OVERLAP_TIMEOUT_GROWTH.powi(wait_index as i32));
        let start = Instant::now();
        self.overlapping_calls.increment();
        while self.overlapping_calls.peak() < overlap && start.elapsed() < timeout {
            thread::sleep(FIRST_OVERLAP_TIMEOUT);
        }
        self.overlapping_calls.decrement();
    }

    fn wait_until_quiescent(&self) {
        for _ in 0..MAX_STALL_INTERVAL_COUNT {
            let call_count = self.call_count.load(SeqCst);
            thread::sleep(STALL_INTERVAL);
            if self.call_count.load(SeqCst) == call_count {
                return;
            }
        }
    }
}

/// Unwinds without calling the panic hook, which would print a message.
fn interrupt(interruption: Interruption) -> ! {
    panic::resume_unwind(Box::new(interruption))
}
