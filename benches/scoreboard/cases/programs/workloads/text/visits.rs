//! Groups a web site's page views into visits, and finds those that reach the checkout.

use fastrand::Rng;

use super::lib::prelude::*;

const VIEW_COUNT: usize = 400_000;
const USER_COUNT: f64 = 20_000.0;
const CHECKOUT_PAGE: u16 = 7;
/// A longer pause between two views ends a visit.
const MAX_PAUSE_SECONDS: u32 = 1_800;

/// A user, a time in seconds, and a page.
type View = (u32, u32, u16);

pub fn generate_input(rng: &mut Rng) -> Vec<View> {
    let generate_view = |index| {
        let user = (rng.f64().powi(2) * USER_COUNT) as u32;
        (user, index as u32 / 5, rng.u16(..40))
    };
    (0..VIEW_COUNT).map(generate_view).collect()
}

/// Returns the user and the duration of each such visit.
pub fn run(log: &[View]) -> Vec<(u32, u32)> {
    let mut views = log.to_vec();
    views.par_sort_by_key(|(user, _, _)| *user);
    let visits = views.par_chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= MAX_PAUSE_SECONDS);
    let purchases = visits.filter(|visit| visit.iter().any(|view| view.2 == CHECKOUT_PAGE));
    purchases.map(|visit| (visit[0].0, visit[visit.len() - 1].1 - visit[0].1)).collect()
}
