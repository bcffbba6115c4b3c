//! One case's result: a row of the results file and of the Markdown table.

use std::fmt;

use itertools::Itertools;
use parlin_benches::timing::{self, Timing, TimingOptions, format_seconds};
use parlin_benches::{Benchmark, Implementation, Metric};
use serde::{Deserialize, Serialize};

/// A ratio between this and its inverse is a tie.
pub const TIE_RATIO: f64 = 0.97;
/// A case is compared with the hardware's limit if parlin takes at least this many seconds, and its ratio
/// is under `MIN_CLEAR_WIN_RATIO`.
const MIN_LIMIT_SECONDS: f64 = 1e-3;
const MIN_CLEAR_WIN_RATIO: f64 = 1.1;
/// Work is small if the sequential loop takes under this many seconds.
pub const SMALL_WORK_SECONDS: f64 = 20e-6;

pub const TABLE_HEADER: &str = "\
| Case | Sequential | rayon | Best other peer | parlin | Ratio | Ratio in the pool | CPU, rayon | CPU, parlin |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |";

/// Times are in seconds per call, and of the case's metric unless a field's name says otherwise.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub case: String,
    /// The wall time of the sequential loop, even if the metric is CPU time.
    pub work: f64,
    pub sequential: f64,
    pub rayon: f64,
    pub parlin: f64,
    best_peer_name: Option<String>,
    best_peer: Option<f64>,
    /// The times of calls from a thread of the library's pool. Only short calls have them.
    rayon_in_pool: Option<f64>,
    parlin_in_pool: Option<f64>,
    rayon_cpu: f64,
    parlin_cpu: f64,
    /// `name=seconds` for each peer, separated by semicolons.
    all_peers: String,
    pub is_headline: bool,
    /// See [`timing::measure_share_of_limit`]. Only long cases that parlin does not clearly win have it.
    pub share_of_limit: Option<f64>,
}

impl Score {
    pub fn measure(benchmark: &Benchmark<'_>, options: TimingOptions) -> Self {
        let timings = timing::time_variants(benchmark, options);
        let get_timing = |implementation| {
            let entry = timings.iter().find(|entry| entry.0 == implementation);
            entry
                .unwrap_or_else(|| panic!("{} has no {implementation:?} variant", benchmark.name))
                .1
        };
        let get_metric = |timing: Timing| match benchmark.metric {
            Metric::WallTime => timing.wall,
            Metric::CpuTimeOfSparseCalls(_) => timing.cpu,
        };
        let sequential = get_timing(Implementation::Sequential);
        let rayon = get_timing(Implementation::Rayon);
        let parlin = get_timing(Implementation::Parlin);
        let in_pool = timing::time_in_pool(benchmark, options, rayon);
        let share_of_limit = (parlin.wall >= MIN_LIMIT_SECONDS
            && rayon.wall < MIN_CLEAR_WIN_RATIO * parlin.wall)
            .then(|| timing::measure_share_of_limit(benchmark, options))
            .flatten();
        let peers = timings.iter().filter_map(|&(implementation, timing)| match implementation {
            Implementation::Peer(name) => Some((name, get_metric(timing))),
            _ => None,
        });
        let (best_peer_name, best_peer) = peers.clone().min_by(|a, b| a.1.total_cmp(&b.1)).unzip();
        Self {
            case: benchmark.name.clone(),
            work: sequential.wall,
            sequential: get_metric(sequential),
            rayon: get_metric(rayon),
            parlin: get_metric(parlin),
            best_peer_name: best_peer_name.map(str::to_owned),
            best_peer,
            rayon_in_pool: in_pool.map(|[rayon, _]| rayon.wall),
            parlin_in_pool: in_pool.map(|[_, parlin]| parlin.wall),
            rayon_cpu: rayon.cpu,
            parlin_cpu: parlin.cpu,
            all_peers: peers.map(|(name, seconds)| format!("{name}={seconds:.3e}")).join(";"),
            is_headline: benchmark.is_headline,
            share_of_limit,
        }
    }

    /// rayon's time over parlin's.
    pub fn ratio(&self) -> f64 {
        self.rayon / self.parlin
    }

    /// rayon's time over parlin's, when each is called from inside its pool.
    pub fn in_pool_ratio(&self) -> Option<f64> {
        Some(self.rayon_in_pool? / self.parlin_in_pool?)
    }

    pub fn best_peer(&self) -> Option<(&str, f64)> {
        self.best_peer_name.as_deref().zip(self.best_peer)
    }

    pub fn is_small_work(&self) -> bool {
        self.work < SMALL_WORK_SECONDS
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_peer = |(name, seconds)| format!("{name} {}", format_seconds(seconds));
        let format_ratio = |ratio: f64| format!("{ratio:.2}x");
        let cells = [
            self.case.clone(),
            format_seconds(self.sequential),
            format_seconds(self.rayon),
            self.best_peer().map_or_else(String::new, format_peer),
            format_seconds(self.parlin),
            format_ratio(self.ratio()),
            self.in_pool_ratio().map_or_else(String::new, format_ratio),
            format_seconds(self.rayon_cpu),
            format_seconds(self.parlin_cpu),
        ];
        write!(f, "| {} |", cells.join(" | "))
    }
}
