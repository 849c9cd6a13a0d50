//! The work that is timed: check every checksum, and visit every field of every record.

use kafka_segment::{Batch, Headers, Result, Scratch, Segment};

/// What a walk saw. `BenchData` in `tests/kafka` computes the same digest as it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub records: u64,
    pub digest: i64,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, offset: i64, timestamp: i64, bytes: usize) {
        self.records += 1;
        self.digest = self
            .digest
            .wrapping_add(offset)
            .wrapping_add(timestamp)
            .wrapping_add(bytes as i64);
    }

    #[inline(always)]
    pub fn add_batch(&mut self, batch: &Batch<'_>, scratch: &mut Scratch) -> Result<()> {
        self.add_records(batch.records(scratch)?)
    }

    #[inline(always)]
    pub fn add_records(&mut self, records: kafka_segment::Records<'_>) -> Result<()> {
        for record in records {
            let record = record?;
            let bytes = payload_bytes(record.key(), record.value(), record.headers());
            self.add(record.offset(), record.timestamp().unwrap_or(-1), bytes);
        }
        Ok(())
    }
}

#[inline(always)]
pub fn length(bytes: Option<&[u8]>) -> usize {
    bytes.map_or(0, <[u8]>::len)
}

#[inline(always)]
fn payload_bytes(key: Option<&[u8]>, value: Option<&[u8]>, headers: Headers<'_>) -> usize {
    let mut bytes = length(key) + length(value);
    for header in headers {
        bytes += header.key().len() + length(header.value());
    }
    bytes
}

/// The loop of the README.
pub fn iterate(segment: &Segment) -> Result<Tally> {
    let (mut tally, mut scratch) = (Tally::default(), Scratch::new());
    for batch in segment.batches() {
        tally.add_batch(&batch?, &mut scratch)?;
    }
    Ok(tally)
}

pub fn lend(segment: &Segment) -> Result<Tally> {
    let (mut tally, mut scratch) = (Tally::default(), Scratch::new());
    segment
        .batches()
        .lend(|batch| tally.add_batch(batch, &mut scratch))?;
    Ok(tally)
}

pub fn owned(segment: &Segment) -> Result<Tally> {
    let mut tally = Tally::default();
    for record in segment.owned_records() {
        let record = record?;
        let bytes = payload_bytes(record.key(), record.value(), record.headers());
        tally.add(record.offset(), record.timestamp().unwrap_or(-1), bytes);
    }
    Ok(tally)
}
