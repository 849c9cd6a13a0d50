//! Decoding, beside the peers.

use std::fs::File;
use std::path::Path;

use bytes::Bytes;
use kafka_segment::{OpenOptions, ParallelBatches, Result, Segment};
use rayon::iter::ParallelIterator;

use crate::data::{Data, SHAPES};
use crate::peers;
use crate::timing::best_times;
use crate::work::{self, Tally};

pub fn run(data: &Data, chosen: &[String], with_java: bool) -> Result<()> {
    println!(
        "| Shape | Java | kafka-protocol | krabka | Mapped | Two threads | Owned | Open + mapped | Open + read, lent | Open + read |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
    let mut shapes = SHAPES
        .into_iter()
        .filter(|shape| chosen.is_empty() || chosen.iter().any(|name| name == shape));
    shapes.try_for_each(|shape| {
        compare(
            shape,
            &data.log(256, shape),
            data.answer(256, shape),
            with_java,
        )
    })
}

fn compare(shape: &str, path: &Path, expected: Tally, with_java: bool) -> Result<()> {
    // SAFETY: nothing changes the benchmark's files while it runs.
    let map = unsafe { memmap2::Mmap::map(&File::open(path).expect("a log")) };
    let log = Bytes::from_owner(map.expect("a mapping"));
    let mapped = Segment::open(path)?;
    let open_read = || OpenOptions::new().allow_mapping(false).open(path);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .expect("two threads");
    let has_headers = peers::krabka(&log, false) != Some(expected);
    let peer = |tally: Option<Tally>| tally.map(|tally| assert_eq!(tally, expected));
    let ours = |tally: Result<Tally>| peer(Some(tally.expect("an intact segment")));

    let seconds = best_times([
        &|| peer(peers::kafka_protocol(log.clone())),
        &|| peer(peers::krabka(&log, has_headers)),
        &|| ours(work::iterate(&mapped)),
        &|| ours(pool.install(|| parallel(&mapped))),
        &|| ours(work::owned(&mapped)),
        &|| ours(Segment::open(path).and_then(|segment| work::iterate(&segment))),
        &|| ours(open_read().and_then(|segment| work::lend(&segment))),
        &|| ours(open_read().and_then(|segment| work::iterate(&segment))),
    ]);
    let [kafka_protocol, krabka, one, two, owned, opened, lent, read] =
        seconds.map(|seconds| expected.records as f64 / seconds);
    let (java, seen) = if with_java {
        peers::java(path)
    } else {
        (0.0, expected)
    };
    assert_eq!(seen, expected);

    let best = java.max(kafka_protocol).max(krabka);
    let rate = |rate: f64| {
        if rate > 0.0 {
            format!("{:.1}", rate / 1e6)
        } else {
            "-".to_owned()
        }
    };
    let times = |ours: f64| {
        if best > 0.0 {
            format!("{} ({:.2}x)", rate(ours), ours / best)
        } else {
            rate(ours)
        }
    };
    let share = |ours: f64| format!("{} ({:.0}%)", rate(ours), 100.0 * ours / opened);
    let cells = [
        rate(java),
        rate(kafka_protocol),
        rate(krabka),
        times(one),
        times(two),
        rate(owned),
        rate(opened),
        share(lent),
        share(read),
    ];
    println!("| {shape} | {} |", cells.join(" | "));
    Ok(())
}

fn parallel(segment: &Segment) -> Result<Tally> {
    let tallies = segment.batches().par_map(|_, records| {
        let mut tally = Tally::default();
        tally.add_records(records).map(|()| tally)
    });
    tallies.try_reduce(Tally::default, |a, b| {
        Ok(Tally {
            records: a.records + b.records,
            digest: a.digest.wrapping_add(b.digest),
        })
    })
}
