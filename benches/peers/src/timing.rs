//! Timing several jobs against each other.

use std::time::{Duration, Instant};

const LEAST_ROUNDS: usize = 3;
const LEAST_TIME: Duration = Duration::from_secs(4);

/// Each job's best time in seconds, which is infinite for one that gives `None`.
///
/// The jobs take turns, so that noise falls on all alike.
pub fn best_times<const JOBS: usize>(jobs: [&dyn Fn() -> Option<()>; JOBS]) -> [f64; JOBS] {
    let (start, mut rounds, mut best) = (Instant::now(), 0, [f64::INFINITY; JOBS]);
    while rounds < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        for (job, best) in jobs.iter().zip(&mut best) {
            let start = Instant::now();
            if job().is_some() {
                *best = best.min(start.elapsed().as_secs_f64());
            }
        }
        rounds += 1;
    }
    best
}

/// A row of a Markdown table: two times, and the second over the first.
pub fn print_pair(name: &str, [first, second]: [f64; 2]) {
    println!(
        "| {name} | {} | {} | {:.2} |",
        shown(first),
        shown(second),
        second / first
    );
}

pub fn shown(seconds: f64) -> String {
    format!("{:.1?}", Duration::from_secs_f64(seconds))
}
