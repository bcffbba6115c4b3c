//! The geometric means over the scoreboard, and the lists of cases in which parlin is slower.

use std::collections::HashMap;

use parlin_benches::timing::format_seconds;

use crate::score::{Score, TIE_RATIO};

/// A case is listed if parlin takes more than `MAX_SLOWDOWN` times the sequential time, plus
/// `MAX_OVERHEAD_SECONDS`.
const MAX_SLOWDOWN: f64 = 1.15;
const MAX_OVERHEAD_SECONDS: f64 = 0.5e-6;
/// A tie is listed if it is under this share of the hardware's limit.
const MIN_SHARE_OF_LIMIT: f64 = 0.9;
/// A case has regressed if its ratio is under this fraction of the baseline's. A higher threshold
/// would list the variation between runs.
const REGRESSION_THRESHOLD: f64 = 0.8;

pub fn print_summary(scores: &[Score]) {
    let small_work = || scores.iter().filter(|score| score.is_small_work());
    let large_work = scores.iter().filter(|score| !score.is_small_work());
    let is_program = |score: &&Score| score.case.contains("program: ");
    println!();
    print_mean("on small work", small_work().map(Score::ratio));
    print_mean(
        "on small work, called inside the pool",
        small_work().filter_map(Score::in_pool_ratio),
    );
    print_mean("on large work", large_work.map(Score::ratio));
    print_mean("on whole programs", scores.iter().filter(is_program).map(Score::ratio));

    print_losses(&format!("Under {TIE_RATIO}x rayon"), scores, |score| {
        Some(("rayon", score.ratio())).filter(|(_, ratio)| *ratio < TIE_RATIO)
    });
    print_losses(&format!("Under {TIE_RATIO}x rayon, called inside the pool"), scores, |score| {
        Some(("rayon", score.in_pool_ratio()?)).filter(|(_, ratio)| *ratio < TIE_RATIO)
    });
    print_losses(&format!("Under {TIE_RATIO}x another peer"), scores, |score| {
        let (name, seconds) = score.best_peer()?;
        Some((name, seconds / score.parlin)).filter(|(_, ratio)| *ratio < TIE_RATIO)
    });
    let ties: Vec<_> =
        scores.iter().filter(|score| score.share_of_limit.is_some()).cloned().collect();
    let title = format!("Long ties and losses under {MIN_SHARE_OF_LIMIT}x the hardware's limit");
    print_losses(&title, &ties, |score| {
        Some(("a sequential run on each core", score.share_of_limit?))
            .filter(|(_, share)| *share < MIN_SHARE_OF_LIMIT)
    });
    let overhead = format_seconds(MAX_OVERHEAD_SECONDS);
    let title = format!("Slower than {MAX_SLOWDOWN} times the sequential loop plus {overhead}");
    print_losses(&title, scores, |score| {
        let is_slow = score.parlin > MAX_SLOWDOWN * score.sequential + MAX_OVERHEAD_SECONDS;
        is_slow.then_some(("the sequential loop", score.sequential / score.parlin))
    });
}

/// Compares ratios to rayon and not times, because the machine's speed varies between runs.
pub fn print_regressions(scores: &[Score], baseline: &[Score]) {
    let baseline_ratios: HashMap<_, _> =
        baseline.iter().map(|score| (&score.case, score.ratio())).collect();
    let get_change = |score: &Score| Some(score.ratio() / baseline_ratios.get(&score.case)?);
    if let Some((mean, case_count)) = geometric_mean(scores.iter().filter_map(get_change)) {
        println!("\nGeometric mean: {mean:.2}x the baseline's ratio, over {case_count} cases.");
    }
    print_losses(&format!("Under {REGRESSION_THRESHOLD}x the baseline's ratio"), scores, |score| {
        Some(("the baseline", get_change(score)?))
            .filter(|(_, change)| *change < REGRESSION_THRESHOLD)
    });
}

/// Returns the geometric mean of `ratios` and their number, or `None` if there are none.
pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<(f64, usize)> {
    let logarithms: Vec<_> = ratios.map(f64::ln).collect();
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    (!logarithms.is_empty()).then_some((mean, logarithms.len()))
}

fn print_mean(description: &str, ratios: impl Iterator<Item = f64>) {
    if let Some((mean, case_count)) = geometric_mean(ratios) {
        println!("Geometric mean {description}: {mean:.2}x rayon, over {case_count} cases.");
    }
}

/// Lists the cases for which `find_loss` returns a faster implementation and parlin's relative
/// speed, with the lowest speed first.
fn print_losses(title: &str, scores: &[Score], find_loss: impl Fn(&Score) -> Option<(&str, f64)>) {
    let mut losses: Vec<_> =
        scores.iter().filter_map(|score| Some((score, find_loss(score)?))).collect();
    losses.sort_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
    println!("\n{title}: {} of {} cases.", losses.len(), scores.len());
    for (score, (name, ratio)) in losses {
        println!("- {} ({}): {ratio:.2}x {name}", score.case, format_seconds(score.parlin));
    }
}
