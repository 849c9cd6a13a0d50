//! Builds batches and segments of shapes that no broker would write, or that are slow to get from one.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_segment::Batches;

pub const TRANSACTIONAL: u16 = 0x10;
pub const CONTROL: u16 = 0x20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestRecord {
    pub timestamp: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// A magic 2 batch. Its records have consecutive offsets.
#[derive(Clone, Debug, Default)]
pub struct TestBatch {
    pub base_offset: i64,
    pub attributes: u16,
    pub producer_id: Option<i64>,
    pub records: Vec<TestRecord>,
}

impl TestBatch {
    /// A record for each timestamp, with the same value.
    pub fn new(base_offset: i64, timestamps: &[i64], value: &[u8]) -> Self {
        let record = |&timestamp| TestRecord {
            timestamp,
            value: Some(value.to_vec()),
            ..Default::default()
        };
        Self {
            base_offset,
            records: timestamps.iter().map(record).collect(),
            ..Default::default()
        }
    }

    pub fn transactional(self, producer_id: i64) -> Self {
        Self {
            attributes: self.attributes | TRANSACTIONAL,
            producer_id: Some(producer_id),
            ..self
        }
    }

    pub fn marker(offset: i64, timestamp: i64, producer_id: i64, commit: bool) -> Self {
        let mut marker = Self {
            attributes: CONTROL,
            ..Self::new(offset, &[timestamp], &[0; 6])
        };
        marker.records[0].key = Some(vec![0, 0, 0, commit.into()]);
        marker.transactional(producer_id)
    }

    pub fn encode(&self) -> Vec<u8> {
        self.encode_with(0, &self.payload())
    }

    /// The records, uncompressed.
    pub fn payload(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        for (delta, record) in self.records.iter().enumerate() {
            let mut body = vec![0];
            varint(
                &mut body,
                record.timestamp.wrapping_sub(self.records[0].timestamp),
            );
            varint(&mut body, delta as i64);
            sized(&mut body, record.key.as_deref());
            sized(&mut body, record.value.as_deref());
            varint(&mut body, record.headers.len() as i64);
            for (key, value) in &record.headers {
                sized(&mut body, Some(key));
                sized(&mut body, value.as_deref());
            }
            sized(&mut payload, Some(&body));
        }
        payload
    }

    /// This batch's header around any payload, with a right checksum.
    pub fn encode_with(&self, codec: u16, payload: &[u8]) -> Vec<u8> {
        let count = self.records.len() as i32;
        let timestamps = || self.records.iter().map(|record| record.timestamp);
        let epoch_and_sequence = if self.producer_id.is_some() {
            [0; 6]
        } else {
            [0xff; 6]
        };
        let mut batch = [
            &self.base_offset.to_be_bytes()[..],
            &(payload.len() as i32 + 49).to_be_bytes(),
            &[0, 0, 0, 0, 2, 0, 0, 0, 0],
            &(self.attributes | codec).to_be_bytes(),
            &(count - 1).max(0).to_be_bytes(),
            &timestamps().next().unwrap_or(-1).to_be_bytes(),
            &timestamps().max().unwrap_or(-1).to_be_bytes(),
            &self.producer_id.unwrap_or(-1).to_be_bytes(),
            &epoch_and_sequence,
            &count.to_be_bytes(),
            payload,
        ]
        .concat();
        reseal(&mut batch);
        batch
    }
}

/// Gives a changed magic 2 batch a right checksum again.
pub fn reseal(batch: &mut [u8]) {
    let checksum = crc32c::crc32c(&batch[21..]);
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
}

fn varint(out: &mut Vec<u8>, value: i64) {
    let mut rest = (value << 1 ^ value >> 63) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn sized(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend(bytes.unwrap_or_default());
}

pub fn encode_all(batches: impl IntoIterator<Item = TestBatch>) -> Vec<u8> {
    batches
        .into_iter()
        .flat_map(|batch| batch.encode())
        .collect()
}

/// Writes a closed segment with the indexes that a broker gives it, and returns the log's path.
pub fn write_segment(partition: &Path, base_offset: i64, log: &[u8]) -> PathBuf {
    let (mut offsets, mut times) = (Vec::new(), Vec::new());
    let (mut largest, mut indexed, mut last_entry) = ((-1, 0), -1, 0);
    let mut index_time = |(timestamp, relative): (i64, i32)| {
        if timestamp > indexed {
            times.extend([&timestamp.to_be_bytes()[..], &relative.to_be_bytes()].concat());
            indexed = timestamp;
        }
    };
    for header in Batches::from_slice(log)
        .map_while(Result::ok)
        .map(|batch| batch.header())
    {
        let relative = (header.last_offset() - base_offset) as i32;
        if header.max_timestamp().unwrap_or(-1) > largest.0 {
            largest = (header.max_timestamp().unwrap(), relative);
        }
        if header.position() - last_entry > 4096 {
            offsets.extend(
                [
                    relative.to_be_bytes(),
                    (header.position() as i32).to_be_bytes(),
                ]
                .concat(),
            );
            index_time(largest);
            last_entry = header.position();
        }
    }
    index_time(largest);
    fs::create_dir_all(partition).unwrap();
    let path = partition.join(log_name(base_offset));
    fs::write(&path, log).unwrap();
    fs::write(path.with_extension("index"), offsets).unwrap();
    fs::write(path.with_extension("timeindex"), times).unwrap();
    path
}

pub fn log_name(base_offset: i64) -> String {
    format!("{base_offset:020}.log")
}
