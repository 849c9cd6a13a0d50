//! Real Kafka on damaged and on salvaged partitions.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_segment::audit::salvage::salvage;
use kafka_segment::audit::verify::{Verifier, verify};
use kafka_segment::{BatchHeader, Partition};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::kafka::{self, Broker};
use crate::support::*;

fn batches(partition: &Path) -> Vec<(PathBuf, BatchHeader)> {
    let partition = Partition::open(partition).unwrap();
    let batches = partition.batches().map(Result::unwrap);
    (batches.map(|batch| (batch.path().unwrap().to_owned(), batch.header()))).collect()
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
    set_mtime(path, 1_600_000_000_000);
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn a_broker_serves_every_surviving_record_of_a_salvaged_partition() {
    let (case, home) = (Case::own("broker"), TempDir::new().unwrap());
    copy_tree(&case.data(), &home.path().join("data"));
    // The records are old, and the open transaction must not time out.
    let settings = [
        "log.initial.task.delay.ms=3600000",
        "log.cleaner.backoff.ms=3600000",
        "transaction.abort.timed.out.transaction.cleanup.interval.ms=3600000",
    ];
    let mut broker = Broker::start_in(home, &settings);
    let topics = [
        ("invoices", "read_committed"),
        ("invoices", "read_uncommitted"),
        ("codec-zstd", "read_committed"),
    ];
    let consume = |broker: &Broker| {
        topics
            .map(|(topic, level)| broker.consume(topic, 0, &[&format!("isolation.level={level}")]))
    };
    let mut expected = consume(&broker);
    assert!(expected[0].len() < expected[1].len());
    broker.stop();

    for topic in ["invoices", "codec-zstd"] {
        let partition = broker.log_dir().join(format!("{topic}-0"));
        let batches = batches(&partition);
        // A consumer's position would never reach the open transaction across a gap just before it.
        let stable = Partition::open(&partition)
            .unwrap()
            .last_stable_offset()
            .unwrap();
        let doomed = batches.iter().enumerate().filter(|(index, (_, header))| {
            *index == 2 || (header.is_control() && header.next_offset() != stable)
        });
        for (_, (log, header)) in doomed {
            edit(log, |log| log[header.position() as usize..][..40].fill(0));
            let lost = header.base_offset().unwrap()..header.next_offset();
            for (_, records) in topics
                .iter()
                .zip(&mut expected)
                .filter(|((name, _), _)| *name == topic)
            {
                records.retain(|record| !lost.contains(&record["offset"].as_i64().unwrap()));
            }
        }
        let copy = broker.dir().join("saved").join(name_of(&partition));
        let salvaged = salvage(&partition, &copy).unwrap();
        assert!(!salvaged.is_lossless());
        fs::remove_dir_all(&partition).unwrap();
        fs::rename(copy, partition).unwrap();
    }
    broker.restart(&[]);
    assert_eq!(consume(&broker), expected, "after a clean start");
    broker.kill();
    fs::remove_file(broker.log_dir().join("recovery-point-offset-checkpoint")).unwrap();
    broker.restart(&[]);
    assert_eq!(consume(&broker), expected, "after a recovery");
    let written = broker.produce(&[json!({"topic": "codec-zstd", "value": "more"})], &[]);
    assert_eq!(
        written,
        [expected[2].last().unwrap()["offset"].as_i64().unwrap() + 1]
    );
    broker.stop();
    assert_eq!(verify(broker.log_dir()).findings, []);
}

/// Damages a copy of `invoices-0` in one of several ways.
fn damage(partition: &Path, mut random: impl FnMut(usize) -> usize) {
    let batches = batches(partition);
    let (log, header) = &batches[random(batches.len())];
    let (start, size) = (header.position() as usize, header.size() as usize);
    match random(10) {
        0 => edit(log, |log| log[start + random(size)] ^= 1 << random(8)),
        1 => edit(log, |log| log[start + 5 + random(3)] ^= 1 << random(8)),
        2 => edit(log, |log| log[start + random(8)] ^= 1 << random(8)),
        3 => edit(log, |log| log[start + 8 + random(4)] ^= 1 << random(8)),
        4 => edit(log, |log| log.truncate(start + random(size))),
        5 => edit(log, |log| log[start + random(30)..start + size].fill(0)),
        7 => edit(
            &partition.join(["leader-epoch-checkpoint", "partition.metadata"][random(2)]),
            |text| text.truncate(5),
        ),
        8 => edit(
            &partition.join("00000000000000000049.snapshot"),
            |snapshot| snapshot[random(50)] ^= 1,
        ),
        6 => edit(log, |log| log.extend(vec![0; 1 + random(100)])),
        _ => edit(&log.with_extension("timeindex"), |index| {
            index.resize(120, 0)
        }),
    }
    if random(4) == 0 {
        let log = &batches[random(batches.len())].0;
        fs::remove_file(log.with_extension(["index", "timeindex"][random(2)])).unwrap();
    }
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn the_forecast_is_what_kafka_does_with_random_damage() {
    const INDEX_INTERVAL: u32 = 200;
    let root = TempDir::new().unwrap();
    let mut disagreements = Vec::new();
    for start in ["clean", "unclean"] {
        let (mut state, mut cases) = (1u64, Vec::new());
        for number in 0..500 {
            let partition = root.path().join(format!("{start}/case-{number}"));
            copy_tree(&testdata().join("broker/data/invoices-0"), &partition);
            files_below(&partition)
                .iter()
                .for_each(|file| set_mtime(file, 1_600_000_000_000));
            damage(&partition, |bound| {
                state = state
                    .wrapping_mul(6364136223846793005)
                    .wrapping_add(1442695040888963407);
                (state >> 33) as usize % bound
            });
            let report = json!(
                Verifier::new()
                    .index_interval(INDEX_INTERVAL)
                    .verify([&partition])
            );
            let forecast = report["forecasts"][0][format!("{start}_start")].clone();
            if !forecast.is_null() && forecast["outcome"] != "splits" {
                cases.push((partition.to_str().unwrap().to_owned(), forecast, report));
            }
        }
        assert!(cases.len() > 400);
        let interval = INDEX_INTERVAL.to_string();
        let paths = cases.iter().map(|(path, ..)| path.as_str());
        let arguments: Vec<&str> = [&interval, start].into_iter().chain(paths).collect();
        let outcomes = kafka::json_lines(&kafka::run("Restart", &arguments));
        assert_eq!(outcomes.len(), cases.len());
        for ((path, forecast, report), outcome) in cases.iter().zip(outcomes) {
            let fails = |outcome: &Value| outcome["outcome"] == "fails";
            if *forecast != outcome && !(fails(forecast) && fails(&outcome)) {
                let findings = &report["findings"];
                disagreements.push(format!(
                    "{path}\n{findings}\nwe: {forecast}\nKafka: {outcome}"
                ));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
}
