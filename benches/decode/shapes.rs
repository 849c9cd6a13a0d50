//! Segments of the usual shapes, made without Java. `benches/peers` uses ones that Kafka wrote.

use std::io::Write;

use crate::build::{TestBatch, TestRecord};
use crate::work::{Tally, length};

const UNCOMPRESSED_BYTES: usize = 64 << 20;
const BATCH_BYTES: usize = 16 << 10;

pub struct Shape {
    pub name: &'static str,
    value_size: usize,
    headers: usize,
    batch_size: usize,
    codec: u16,
}

const fn shape(
    name: &'static str,
    value_size: usize,
    headers: usize,
    batch_size: usize,
    codec: u16,
) -> Shape {
    Shape {
        name,
        value_size,
        headers,
        batch_size,
        codec,
    }
}

pub const SHAPES: [Shape; 8] = [
    shape("plain-200", 200, 0, BATCH_BYTES, 0),
    shape("headers", 200, 2, BATCH_BYTES, 0),
    shape("single", 100, 0, 0, 0),
    shape("plain-1k", 1024, 0, BATCH_BYTES, 0),
    shape("gzip", 200, 0, BATCH_BYTES, 1),
    shape("snappy", 200, 0, BATCH_BYTES, 2),
    shape("lz4", 200, 0, BATCH_BYTES, 3),
    shape("zstd", 200, 0, BATCH_BYTES, 4),
];

impl Shape {
    /// The log, and what a walk over it must see.
    pub fn build(&self) -> (Vec<u8>, Tally) {
        let (mut log, mut tally, mut written) = (Vec::new(), Tally::default(), 0);
        while written < UNCOMPRESSED_BYTES {
            let mut batch = TestBatch {
                base_offset: tally.records as i64,
                ..Default::default()
            };
            for _ in 0..(self.batch_size / (self.value_size + 20)).max(1) {
                let record = self.record(tally.records);
                let headers: usize = record
                    .headers
                    .iter()
                    .map(|(key, value)| key.len() + length(value.as_deref()))
                    .sum();
                let bytes = length(record.key.as_deref()) + self.value_size + headers;
                tally.add(tally.records as i64, record.timestamp, bytes);
                batch.records.push(record);
            }
            let payload = batch.payload();
            written += payload.len();
            log.extend(batch.encode_with(self.codec, &self.compress(payload)));
        }
        (log, tally)
    }

    fn record(&self, number: u64) -> TestRecord {
        let mut value = Vec::new();
        let mut noise = number;
        while value.len() < self.value_size {
            noise = noise
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let (user, price) = (noise >> 50, noise >> 30 & 0xfff);
            write!(
                value,
                r#"{{"user":"user-{user}","event":"checkout","price":{price},"currency":"EUR"}}"#
            )
            .unwrap();
        }
        value.truncate(self.value_size);
        let header = |index: usize| {
            (
                format!("header-{index}").into_bytes(),
                Some(format!("{noise:016x}").into_bytes()),
            )
        };
        TestRecord {
            timestamp: 1_700_000_000_000 + number as i64 / 8,
            key: Some(format!("key-{:07}", noise >> 44).into_bytes()),
            value: Some(value),
            headers: (0..self.headers).map(header).collect(),
        }
    }

    fn compress(&self, payload: Vec<u8>) -> Vec<u8> {
        use structured_zstd::encoding::{CompressionLevel, compress_to_vec};
        const LZ4_FRAME_START: [u8; 7] = [0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82];
        match self.codec {
            1 => sirocco::compress(
                sirocco::Format::Gzip,
                sirocco::deflate::Level::DEFAULT,
                &payload,
            ),
            2 => snap::raw::Encoder::new().compress_vec(&payload).unwrap(),
            3 => {
                let block = lz4_flex::block::compress(&payload);
                [
                    &LZ4_FRAME_START[..],
                    &(block.len() as u32).to_le_bytes(),
                    &block,
                    &[0; 4],
                ]
                .concat()
            }
            4 => compress_to_vec(&payload[..], CompressionLevel::Default),
            _ => payload,
        }
    }
}
