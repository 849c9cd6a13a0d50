//! Readers, verify and retention beside a broker that rolls, compacts and deletes under load.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use kafka_segment::audit::verify::verify;
use kafka_segment::retention::Policy;
use kafka_segment::{Error, Partition, Record, Result, Scratch};

use crate::support::kafka::{Broker, script};
use crate::support::kseg;

const TOPICS: [&str; 5] = [
    "expiring",
    "preallocated",
    "compacted",
    "transactions",
    "recreated",
];

/// Checks a record of `Load.java`, and gives whether its transaction was aborted.
fn check(topic: &str, record: &Record<'_>, previous: &mut i64) -> bool {
    let (body, stored) = record.value().unwrap().split_last_chunk().unwrap();
    let mut crc = flate2::Crc::new();
    [topic.as_bytes(), record.key().unwrap(), body]
        .iter()
        .for_each(|part| crc.update(part));
    assert_eq!(crc.sum().to_be_bytes(), *stored, "{topic}: {record:?}");
    if topic != "transactions" {
        assert_eq!(record.offset().to_be_bytes(), body[..8], "{topic}");
    }
    assert!(
        record.offset() > *previous,
        "{topic}: {record:?} after {previous}"
    );
    *previous = record.offset();
    body[8] == 1
}

/// Only what a broker's deletions explain may go wrong.
fn tolerate(topic: &str, outcome: Result<u64>) -> u64 {
    let is_absent = |error: &Error| matches!(error.kind(), kafka_segment::ErrorKind::Io(cause) if cause.kind() == std::io::ErrorKind::NotFound);
    outcome.unwrap_or_else(|error| {
        assert!(
            error.is_race() || (topic == "recreated" && is_absent(&error)),
            "{error}"
        );
        0
    })
}

fn read_all(topic: &str, partition: &Path) -> Result<u64> {
    let (partition, mut scratch) = (Partition::open(partition)?, Scratch::new());
    let (mut count, mut previous) = (0, -1);
    for batch in partition.batches() {
        let read = batch.and_then(|batch| {
            let records = batch
                .records(&mut scratch)?
                .filter(|_| !batch.header().is_control());
            records
                .map(|record| record.map(|record| check(topic, &record, &mut previous)))
                .map(|it| it.map(|_| 1))
                .sum()
        });
        count += tolerate(topic, read);
    }
    Ok(count)
}

fn read_committed(partition: &Path) -> Result<u64> {
    let (partition, mut scratch) = (Partition::open(partition)?, Scratch::new());
    let (mut count, mut previous) = (0, -1);
    for batch in partition.read_committed()? {
        for record in batch?.records(&mut scratch)? {
            let record = record?;
            assert!(
                !check("transactions", &record, &mut previous),
                "{record:?} was aborted"
            );
            count += 1;
        }
    }
    Ok(count)
}

fn predict(topic: &str, partition: &Path) -> Result<u64> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let policy = Policy::delete().with_retention_ms(1500);
    let report = Partition::open(partition)?.retention_eligible(&policy, now)?;
    for problem in &report.problems {
        assert!(problem.is_race(), "{topic}: {problem}");
    }
    Ok(report.segments().count() as u64)
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn nothing_that_a_busy_broker_does_is_taken_for_damage() {
    let broker = Broker::start(&[
        "log.initial.task.delay.ms=100",
        "log.retention.check.interval.ms=200",
        "log.segment.delete.delay.ms=100",
        "log.cleaner.backoff.ms=100",
        "replica.high.watermark.checkpoint.interval.ms=200",
        "log.flush.start.offset.checkpoint.interval.ms=200",
        "log.flush.offset.checkpoint.interval.ms=200",
        "metadata.log.max.record.bytes.between.snapshots=4000",
    ]);
    let mut command = script("run", "Load");
    let mut load = command
        .args([broker.bootstrap(), "60"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let ready = BufReader::new(load.stdout.take().unwrap()).lines().next();
    assert_eq!(ready.unwrap().unwrap(), "ready");
    let (data, done) = (broker.log_dir(), AtomicBool::new(false));
    let partition = |topic: &str| data.join(format!("{topic}-0"));
    crate::support::kafka::wait_until("the partitions", || {
        TOPICS[..4].iter().all(|topic| partition(topic).exists())
    });
    let each_topic = |read: fn(&str, &Path) -> Result<u64>| -> u64 {
        (TOPICS
            .iter()
            .map(|topic| tolerate(topic, read(topic, &partition(topic)))))
        .sum()
    };
    let loops: [(&str, &(dyn Fn() -> u64 + Sync)); 5] = [
        ("records read", &|| each_topic(read_all)),
        ("committed records read", &|| {
            tolerate("transactions", read_committed(&partition("transactions")))
        }),
        ("segments judged", &|| each_topic(predict)),
        ("records verified", &|| {
            let report = verify(&data);
            assert!(report.is_sound(), "{:#?}", report.findings);
            report.totals.records
        }),
        ("commands run", &|| {
            for ran in [kseg!("verify", data), kseg!("retention", data, "--json")] {
                assert_eq!(ran.status, 0, "{ran:?}");
            }
            2
        }),
    ];
    let counts: BTreeMap<&str, u64> = std::thread::scope(|scope| {
        let repeat = |once: &(dyn Fn() -> u64 + Sync)| {
            let mut count = 0;
            while !done.load(Ordering::Relaxed) {
                count += once();
                std::thread::sleep(Duration::from_millis(10));
            }
            count
        };
        let threads = loops.map(|(name, once)| (name, scope.spawn(move || repeat(once))));
        let status = load.wait();
        done.store(true, Ordering::Relaxed);
        assert!(status.unwrap().success());
        threads
            .map(|(name, thread)| (name, thread.join().unwrap()))
            .into()
    });
    assert!(counts.values().all(|count| *count > 0), "{counts:?}");
    let log = std::fs::read_to_string(broker.dir().join("broker.log")).unwrap();
    let work = [
        "Rolled new log segment",
        "Swapping in cleaned segment",
        "Deleted log ",
        "is scheduled for deletion",
    ];
    let work = work.map(|line| (line, log.matches(line).count()));
    println!("{counts:?}\n{work:?}");
    assert!(work.iter().all(|(_, count)| *count > 0), "{work:?}");

    broker.stop();
    let report = verify(&data);
    assert!(report.is_sound(), "{:#?}", report.findings);
}
