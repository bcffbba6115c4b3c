//! Parses a web server's log, and reports its traffic, its failures and its slow requests.

use fastrand::Rng;

use super::lib::prelude::*;

struct Request<'a> {
    path: &'a str,
    status: u16,
    bytes: u64,
    millis: u32,
}

pub fn generate_input(rng: &mut Rng) -> String {
    let line = |second: u32| {
        if rng.u32(..500) == 0 {
            return "-- log rotated --\n".to_owned();
        }
        let (host, item) = (rng.u8(..), rng.u32(..5_000));
        let status = if rng.u32(..50) == 0 { 503 } else { 200 };
        let (bytes, millis) = (rng.u32(200..90_000), rng.u32(1..60) * rng.u32(1..60));
        format!("10.0.0.{host} [{second}] GET /items/{item} {status} {bytes} {millis}ms\n")
    };
    (0..100_000).map(line).collect()
}

/// The bytes sent, the paths that failed, and the 99th percentile of the time taken.
pub fn run(log: &str) -> (u64, Vec<String>, u32) {
    let requests: Vec<_> = log.par_lines().filter_map(parse_request).collect();
    let bytes = requests.par_iter().map(|request| request.bytes).sum();
    let failures = requests
        .par_iter()
        .filter(|request| request.status >= 500)
        .map(|request| request.path.to_owned())
        .collect();
    let mut times: Vec<_> = requests.par_iter().map(|request| request.millis).collect();
    times.par_sort_unstable();
    (bytes, failures, times[times.len() * 99 / 100])
}

fn parse_request(line: &str) -> Option<Request<'_>> {
    let mut fields = line.split(' ');
    Some(Request {
        path: fields.nth(3)?,
        status: fields.next()?.parse().ok()?,
        bytes: fields.next()?.parse().ok()?,
        millis: fields.next()?.strip_suffix("ms")?.parse().ok()?,
    })
}
