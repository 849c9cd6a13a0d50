//! Our answers against Kafka's, on files that Kafka wrote.

use std::fs::{self, File};
use std::path::Path;

use kafka_segment::retention::{Level, Settings, Source};
use kafka_segment::{
    Batch, BatchStream, Batches, ErrorKind, OpenOptions, Partition, Result, Scratch, Segment,
};
use serde_json::{Value, json};

use crate::support::*;

pub fn data_records<'a>(batches: impl Iterator<Item = Result<Batch<'a>>>) -> Vec<Value> {
    let (mut scratch, mut records) = (Scratch::new(), Vec::new());
    for batch in batches
        .map(Result::unwrap)
        .filter(|batch| !batch.header().is_control())
    {
        records.extend(
            batch
                .records(&mut scratch)
                .unwrap()
                .map(|record| record_json(&record.unwrap())),
        );
    }
    records
}

/// Without indexes to tell, padding is a zero tail.
fn until_padding<'a>(
    batches: impl Iterator<Item = Result<Batch<'a>>>,
) -> impl Iterator<Item = Result<Batch<'a>>> {
    batches.filter(
        |batch| !matches!(batch, Err(error) if matches!(error.kind(), ErrorKind::ZeroTail { .. })),
    )
}

#[allow(unsafe_code)]
pub fn mapped_and_read(path: &Path) -> [Segment; 2] {
    // SAFETY: nothing changes a test's files while it holds these segments.
    let mapped = unsafe { Segment::open_mapped(path) }.unwrap();
    let read = OpenOptions::new().allow_mapping(false).open(path).unwrap();
    assert!(mapped.is_mapped() && !read.is_mapped());
    [mapped, read]
}

fn for_each_partition(mut check: impl FnMut(&Case, &str, &Partition)) {
    let mut checked = 0;
    for case in Case::undamaged() {
        for name in case.partitions() {
            check(
                &case,
                &name,
                &Partition::open(case.data().join(&name)).unwrap(),
            );
            checked += 1;
        }
    }
    assert!(checked > 20);
}

#[test]
fn every_way_of_reading_gives_kafkas_records() {
    for_each_partition(|case, name, partition| {
        let expected = case.expected(name, "records.jsonl");
        assert_eq!(
            data_records(partition.batches()),
            expected,
            "{}/{name}",
            case.name
        );
        let mut ways: [Vec<Value>; 8] = Default::default();
        for file in partition.segments() {
            let bytes = fs::read(file.path()).unwrap();
            ways[0].extend(data_records(until_padding(Batches::from_slice(&bytes))));
            ways[1].extend(data_records(until_padding(BatchStream::new(
                File::open(file.path()).unwrap(),
            ))));
            for (segment, ways) in mapped_and_read(file.path())
                .iter()
                .zip(ways[2..].chunks_mut(3))
            {
                ways[0].extend(data_records(segment.batches()));
                ways[1].extend(
                    segment
                        .owned_records()
                        .map(|record| record_json(&record.unwrap().as_record())),
                );
                let owned: Vec<_> = segment.owned_batches().map(Result::unwrap).collect();
                ways[2].extend(data_records(owned.iter().map(|batch| Ok(batch.as_batch()))));
            }
        }
        for (way, records) in ways.iter().enumerate() {
            assert_eq!(records, &expected, "{}/{name}, way {way}", case.name);
        }
    });
}

#[test]
fn segments_are_as_kafka_counts_them() {
    for_each_partition(|case, name, partition| {
        let expected = &case.expected(name, "segments.json")[0];
        let label = format!("{}/{name}", case.name);
        assert_eq!(
            partition.log_start_offset().unwrap(),
            expected["logStartOffset"],
            "{label}"
        );
        assert_eq!(
            partition.log_end_offset().unwrap(),
            expected["logEndOffset"],
            "{label}"
        );
        let segments = expected["segments"].as_array().unwrap();
        assert_eq!(partition.segments().len(), segments.len(), "{label}");
        for (file, expected) in partition.segments().iter().zip(segments) {
            for segment in mapped_and_read(file.path()) {
                for summary in [segment.summary().unwrap(), segment.scan_summary().unwrap()] {
                    let ours = json!({
                        "baseOffset": segment.base_offset(),
                        "size": summary.size,
                        "fileSize": segment.file_size(),
                        "maxTimestamp": summary.max_timestamp.unwrap_or(-1),
                        "largestTimestamp": segment.largest_timestamp().unwrap().timestamp,
                        "nextOffset": summary.next_offset.or(segment.base_offset()),
                        "mtime": segment.modified(),
                    });
                    assert_eq!(&ours, expected, "{label}");
                }
            }
        }
    });
}

#[test]
fn time_lookups_agree_with_kafka_and_look_behind_untimed_segments() {
    for_each_partition(|case, name, partition| {
        let records = case.expected(name, "records.jsonl");
        let start = partition.log_start_offset().unwrap();
        for lookup in case.expected(name, "lookups.json")[0]["lookups"]
            .as_array()
            .unwrap()
        {
            let target = lookup["target"].as_i64().unwrap();
            let reaches = |record: &&Value| {
                record["timestamp"].as_i64() >= Some(target)
                    && record["offset"].as_i64() >= Some(start)
            };
            let expected = if lookup["offset"].is_null() {
                records.iter().find(reaches)
            } else {
                Some(lookup)
            };
            let expected = expected.map(|found| {
                (
                    found["offset"].as_i64().unwrap(),
                    found["timestamp"].as_i64().unwrap(),
                )
            });
            let found = partition
                .find_time(target)
                .unwrap()
                .map(|found| (found.offset, found.timestamp));
            assert_eq!(found, expected, "{}/{name} at {target}", case.name);
            if start == partition.segments()[0].base_offset() {
                let mapped = partition
                    .segments()
                    .iter()
                    .map(|file| mapped_and_read(file.path())[0].clone());
                let found = mapped
                    .filter_map(|segment| segment.find_time(target).unwrap())
                    .next();
                assert_eq!(found.map(|found| (found.offset, found.timestamp)), expected);
            }
        }
    });
}

#[test]
fn a_seek_lands_on_the_first_batch_that_reaches_the_offset() {
    for_each_partition(|_, name, partition| {
        for segment in partition
            .segments()
            .iter()
            .flat_map(|file| mapped_and_read(file.path()))
        {
            let headers: Vec<_> = segment.headers().map(Result::unwrap).collect();
            for offset in headers
                .iter()
                .flat_map(|header| [header.last_offset(), header.next_offset()])
            {
                let first = segment
                    .batches_from(offset)
                    .unwrap()
                    .next()
                    .map(|batch| batch.unwrap().header());
                assert_eq!(
                    first.as_ref(),
                    headers.iter().find(|header| header.last_offset() >= offset),
                    "{name}"
                );
            }
        }
    });
}

#[test]
fn retention_predicts_what_the_broker_deleted() {
    for case in [Some(Case::own("incident")), Case::corpus("incident-before")]
        .into_iter()
        .flatten()
    {
        for (name, answer) in case.json["retention"]["partitions"].as_object().unwrap() {
            let partition = Partition::open(case.data().join(name)).unwrap();
            let topic = &partition.name().unwrap().topic;
            let config = case.json["topics"][topic]["effectiveConfig"]
                .as_object()
                .unwrap();
            let level = Level::new(
                Source::Topic,
                config
                    .iter()
                    .map(|(name, value)| (name, value.as_str().unwrap())),
            );
            let policy = Settings::for_topic(topic).with(level.unwrap()).policy();
            let report = partition.retention_eligible(&policy, case.now()).unwrap();
            let ours = report
                .segments()
                .filter_map(|(segment, verdict)| Some((segment.base_offset, verdict.fate.rule()?)));
            assert_eq!(ours.collect::<Vec<_>>(), deletions(answer), "{name}");
            assert!(
                report
                    .verdicts
                    .iter()
                    .all(|verdict| verdict.after_restart.is_none())
            );
            assert!(report.problems.is_empty() && !report.high_watermark_assumed);
        }
    }
}

#[test]
fn all_600_retention_scenarios_match() {
    let Some(corpus) = shared("corpus") else {
        return;
    };
    let scenarios = parse_lines(
        &read_maybe_gzipped(&corpus.join("retention/expected/retention.jsonl")).unwrap(),
    );
    assert_eq!(scenarios.len(), 600);
    scenarios.iter().for_each(check_scenario);
}

/// The counts are in a table of that folder's README, where `...` and `(id)` stand for parts of names.
#[test]
fn public_sources_have_their_published_counts() {
    let Some(root) = shared("public-segments") else {
        return;
    };
    let readme = fs::read_to_string(root.join("README.md")).unwrap();
    let rows = readme
        .lines()
        .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let mut sources = std::collections::BTreeSet::new();
    for row in rows.filter(|row| row.len() == 8 && row[3].parse::<usize>().is_ok()) {
        let (start, end) = row[2]
            .split_once("...")
            .or(row[2].split_once("(id)"))
            .unwrap_or((row[2], row[2]));
        let source = children(&root)
            .into_iter()
            .find(|path| name_of(path).starts_with(row[1]))
            .unwrap();
        let directories = children(&source)
            .into_iter()
            .filter(|path| path.is_dir())
            .flat_map(|path| children(&path));
        let mut named = directories
            .filter(|path| name_of(path).starts_with(start) && name_of(path).ends_with(end));
        let partition = Partition::open(named.next().unwrap()).unwrap();
        for way in 0..2 {
            let (mut batches, mut offsets, mut scratch) = (0, Vec::new(), Scratch::new());
            for file in partition.segments() {
                for batch in mapped_and_read(file.path())[way].batches() {
                    batches += 1;
                    offsets.extend(offsets_of(batch.unwrap().records(&mut scratch).unwrap()));
                }
            }
            let span = if offsets.len() == 1 {
                offsets[0].to_string()
            } else {
                format!("{}-{}", offsets[0], offsets.last().unwrap())
            };
            assert_eq!(
                [batches.to_string(), offsets.len().to_string(), span],
                row[3..6],
                "{row:?}"
            );
        }
        sources.insert(row[1]);
    }
    assert_eq!(sources.len(), 12);
}
