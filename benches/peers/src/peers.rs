//! The same work in the other decoders, each on its fastest path.

use std::path::Path;

use bytes::Bytes;
use kafka_protocol::records::RecordBatchDecoder;
use krabka_protocol::records::validate_one_v2_batch;

use crate::data;
use crate::work::{Tally, length};

/// `None` for a format that it cannot read. It is faster when it need not collect headers.
pub fn krabka(mut log: &[u8], with_headers: bool) -> Option<Tally> {
    let mut tally = Tally::default();
    while !log.is_empty() {
        let batch = validate_one_v2_batch(log).ok()?;
        let (base_offset, base_time) = (
            batch.header.base_offset.get(),
            batch.header.base_timestamp.get(),
        );
        let walked = if with_headers {
            batch.validate_records_with(Default::default(), |record| {
                let headers: usize = record
                    .headers
                    .iter()
                    .map(|header| header.key.len() + length(header.value))
                    .sum();
                let bytes = length(record.key) + length(record.value) + headers;
                tally.add(
                    base_offset + i64::from(record.offset_delta),
                    base_time + record.timestamp_delta,
                    bytes,
                );
            })
        } else {
            batch.validate_record_summaries_with(Default::default(), |summary| {
                let offset = base_offset + i64::from(summary.offset_delta);
                tally.add(
                    offset,
                    base_time + summary.timestamp_delta,
                    length(summary.key) + length(summary.value),
                );
            })
        };
        walked.ok()?;
        log = &log[batch.total_len..];
    }
    Some(tally)
}

/// `None` for a format that it cannot read.
pub fn kafka_protocol(mut log: Bytes) -> Option<Tally> {
    let mut tally = Tally::default();
    while !log.is_empty() {
        for record in RecordBatchDecoder::decode(&mut log).ok()?.records {
            let headers: usize = record
                .headers
                .iter()
                .map(|(key, value)| key.len() + length(value.as_deref()))
                .sum();
            let bytes = length(record.key.as_deref()) + length(record.value.as_deref()) + headers;
            tally.add(record.offset, record.timestamp, bytes);
        }
    }
    Some(tally)
}

/// The records a second of Kafka's own classes, warmed, and what they saw.
pub fn java(log: &Path) -> (f64, Tally) {
    let output = data::kafka()
        .args(["run", "JavaPeer"])
        .arg(log)
        .output()
        .expect("kafka.sh runs");
    let report: serde_json::Value =
        serde_json::from_slice(&output.stdout).expect("JavaPeer prints JSON");
    (
        report["recordsPerSecond"].as_f64().expect("a rate"),
        data::tally_in(&report),
    )
}
