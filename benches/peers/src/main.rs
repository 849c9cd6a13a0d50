//! Prints, as Markdown, how fast each decoder reads segments that Kafka wrote.
//!
//! Usage: `kafka-segment-peers [--java] DIRECTORY [SHAPE...]`, where `BenchData` filled the directory.

mod peers;
#[path = "../../decode/work.rs"]
mod work;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_segment::{OpenOptions, ParallelBatches, Result, Segment};
use rayon::iter::ParallelIterator;
use work::Tally;

const SHAPES: [&str; 12] = [
    "plain-200", "headers", "single", "plain-1k", "gzip", "lz4", "zstd", "snappy", "mixed", "legacy-v0", "legacy-v1",
    "legacy-v1-gzip",
];
const LEAST_ROUNDS: usize = 3;
const LEAST_TIME: Duration = Duration::from_secs(4);

fn main() -> Result<()> {
    let (flags, words): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let (directory, chosen) = words.split_first().expect("a directory that BenchData wrote");
    println!("Millions of records a second, and times the best peer or the share of mapped access.\n");
    println!("| Shape | Java | kafka-protocol | krabka | Mapped | Two threads | Owned | Open + mapped | Open + read, lent | Open + read |");
    println!("|---|---|---|---|---|---|---|---|---|---|");
    for shape in SHAPES.into_iter().filter(|shape| chosen.is_empty() || chosen.iter().any(|name| name == shape)) {
        compare(Path::new(directory), shape, flags.iter().any(|flag| flag == "--java"))?;
    }
    Ok(())
}

fn tally_in(json: &serde_json::Value) -> Tally {
    Tally { records: json["records"].as_u64().expect("a count"), digest: json["digest"].as_i64().expect("a digest") }
}

fn compare(directory: &Path, shape: &str, with_java: bool) -> Result<()> {
    let path: PathBuf = directory.join(format!("{shape}-0/00000000000000000000.log"));
    let answer = fs::read(directory.join(format!("{shape}.json"))).expect("an answer file");
    let expected = tally_in(&serde_json::from_slice(&answer).expect("JSON"));
    // SAFETY: nothing changes the benchmark's files while it runs.
    let log = Bytes::from_owner(unsafe { memmap2::Mmap::map(&File::open(&path).expect("a log")) }.expect("a mapping"));
    let mapped = Segment::open(&path)?;
    let open_read = || OpenOptions::new().allow_mapping(false).open(&path);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("two threads");
    let has_headers = peers::krabka(&log, false) != Some(expected);
    let ours = |tally: Result<Tally>| Some(tally.expect("an intact segment"));

    let [kafka_protocol, krabka, one, two, owned, opened, lent, read] = best_rates(expected, [
        &|| peers::kafka_protocol(log.clone()),
        &|| peers::krabka(&log, has_headers),
        &|| ours(work::iterate(&mapped)),
        &|| ours(pool.install(|| parallel(&mapped))),
        &|| ours(work::owned(&mapped)),
        &|| ours(Segment::open(&path).and_then(|segment| work::iterate(&segment))),
        &|| ours(open_read().and_then(|segment| work::lend(&segment))),
        &|| ours(open_read().and_then(|segment| work::iterate(&segment))),
    ]);
    let (java, seen) = if with_java { peers::java(&path) } else { (0.0, expected) };
    assert_eq!(seen, expected);

    let best = java.max(kafka_protocol).max(krabka);
    let rate = |rate: f64| if rate > 0.0 { format!("{:.1}", rate / 1e6) } else { "-".to_owned() };
    let times = |ours: f64| if best > 0.0 { format!("{} ({:.2}x)", rate(ours), ours / best) } else { rate(ours) };
    let share = |ours: f64| format!("{} ({:.0}%)", rate(ours), 100.0 * ours / opened);
    let cells = [rate(java), rate(kafka_protocol), rate(krabka), times(one), times(two), rate(owned), rate(opened), share(lent), share(read)];
    println!("| {shape} | {} |", cells.join(" | "));
    Ok(())
}

fn parallel(segment: &Segment) -> Result<Tally> {
    let tallies = segment.batches().par_map(|_, records| {
        let mut tally = Tally::default();
        tally.add_records(records).map(|()| tally)
    });
    tallies.try_reduce(Tally::default, |a, b| Ok(Tally { records: a.records + b.records, digest: a.digest.wrapping_add(b.digest) }))
}

/// Each walk's best rate. They take turns, so that noise falls on all alike. 0 is "cannot read it".
fn best_rates<const WALKS: usize>(expected: Tally, walks: [&dyn Fn() -> Option<Tally>; WALKS]) -> [f64; WALKS] {
    let (start, mut rounds, mut best) = (Instant::now(), 0, [0.0_f64; WALKS]);
    while rounds < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        for (walk, best) in walks.iter().zip(&mut best) {
            let start = Instant::now();
            if let Some(tally) = walk() {
                *best = best.max(tally.records as f64 / start.elapsed().as_secs_f64());
                assert_eq!(tally, expected);
            }
        }
        rounds += 1;
    }
    best
}
