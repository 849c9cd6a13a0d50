//! The small files and the names of a log directory: what parses also survives being written again.

use std::fmt::Write;

use kafka_segment::files::{
    LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata, ProducerSnapshot, TransactionIndex,
};
use kafka_segment::{FileName, KafkaId, PartitionName, PartitionState, Result};

/// Gives the same bytes to every parser.
pub fn check(input: &[u8]) {
    if let Some(index) = parsed(TransactionIndex::parse, input) {
        let whole = index.entries.len() * TransactionIndex::ENTRY_SIZE;
        assert_eq!(whole + index.trailing_bytes, input.len());
    }
    producer_snapshot(input);
    checkpoints(input);
    if let Ok(name) = str::from_utf8(input) {
        names(name);
    }
}

/// An error must point into the file, and be safe to print.
fn parsed<T>(parse: fn(&[u8]) -> Result<T>, bytes: &[u8]) -> Option<T> {
    let outcome = parse(bytes).inspect_err(|error| {
        assert!(error.is_damage());
        assert!(error.position().is_some_and(|at| at <= bytes.len() as u64));
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
    });
    outcome.ok()
}

fn producer_snapshot(input: &[u8]) {
    let as_given = parsed(ProducerSnapshot::parse, input);
    let mut sealed = input.to_vec();
    super::reseal_snapshot(&mut sealed);
    assert!(as_given.is_none() || sealed == input);
    if let Some(snapshot) = parsed(ProducerSnapshot::parse, &sealed) {
        assert_eq!(10 + 46 * snapshot.producers.len(), input.len());
    }
}

fn checkpoints(input: &[u8]) {
    if let Some(offsets) = parsed(OffsetCheckpoint::parse, input) {
        let mut text = format!("0\n{}\n", offsets.iter().count());
        for (topic, partition, offset) in offsets.iter() {
            assert_eq!(offsets.get(topic, partition), Some(offset));
            writeln!(text, "{topic} {partition} {offset}").unwrap();
        }
        assert_reads_as(OffsetCheckpoint::parse, &text, &offsets);
    }
    if let Some(leaders) = parsed(LeaderEpochCheckpoint::parse, input) {
        let mut text = format!("0\n{}\n", leaders.epochs.len());
        for leader in &leaders.epochs {
            writeln!(text, "{} {}", leader.epoch, leader.start_offset).unwrap();
        }
        assert_reads_as(LeaderEpochCheckpoint::parse, &text, &leaders);
    }
    if let Some(metadata) = parsed(PartitionMetadata::parse, input) {
        let text = format!("version: 0\ntopic_id: {}", metadata.topic_id);
        assert_reads_as(PartitionMetadata::parse, &text, &metadata);
    }
}

/// As Kafka writes it, and as a Windows editor saves it.
fn assert_reads_as<T: PartialEq>(parse: fn(&[u8]) -> Result<T>, text: &str, expected: &T) {
    for text in [text, &format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert!(parse(text.as_bytes()).unwrap() == *expected, "{text:?}");
    }
}

fn names(text: &str) {
    if let Some(name) = FileName::parse(text) {
        assert!(name.offset >= 0);
        assert_eq!(FileName::parse(&name.to_string()), Some(name));
    }
    if let Some(mut name) = PartitionName::parse(text) {
        assert!(name.partition >= 0 && text.starts_with(&name.topic));
        name.state = PartitionState::Live;
        assert_eq!(PartitionName::parse(&name.to_string()), Some(name));
    }
    if let Ok(id) = text.parse::<KafkaId>() {
        assert_eq!(id.as_str(), text);
    }
}
