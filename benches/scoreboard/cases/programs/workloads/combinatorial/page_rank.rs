//! PageRank by power iteration, on a graph in which a few pages receive most of the links.

use fastrand::Rng;

use super::lib::prelude::*;

const PAGES: usize = 50_000;
const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-7;

/// For each page, the pages that link to it, and how many links it has itself.
type LinkGraph = (Vec<Vec<u32>>, Vec<u32>);

pub fn generate_input(rng: &mut Rng) -> LinkGraph {
    let link_counts: Vec<_> = (0..PAGES).map(|_| rng.u32(1..16)).collect();
    let mut sources = vec![Vec::new(); PAGES];
    for (page, &count) in (0..).zip(&link_counts) {
        for _ in 0..count {
            sources[(rng.f64().powi(3) * PAGES as f64) as usize].push(page);
        }
    }
    (sources, link_counts)
}

pub fn run((sources, link_counts): &LinkGraph) -> Vec<f64> {
    let mut ranks = vec![1.0 / PAGES as f64; PAGES];
    loop {
        let contributions: Vec<_> = (ranks.par_iter().zip(link_counts.par_iter()))
            .map(|(rank, &count)| rank / f64::from(count))
            .collect();
        let next: Vec<_> = sources
            .par_iter()
            .map(|sources| sources.iter().map(|&page| contributions[page as usize]).sum::<f64>())
            .map(|inflow| (1.0 - DAMPING) / PAGES as f64 + DAMPING * inflow)
            .collect();
        let change: f64 = ranks.par_iter().zip(next.par_iter()).map(|(a, b)| (a - b).abs()).sum();
        if change < TOLERANCE {
            return next;
        }
        ranks = next;
    }
}
