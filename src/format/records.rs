//! Walking the records of one batch.

use std::fmt;

use super::batch::Place;
use super::header::BatchHeader;
use super::record::{Flaw, Record};
use super::{legacy, prefetch, rarely};
use crate::Result;

/// What is needed from a batch to decode its records. It borrows nothing, so the owned form
/// shares it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Decoder {
    /// Magic 2 records still to come. Legacy sets have no count and end with their bytes.
    remaining: i32,
    legacy: bool,
    base_offset: i64,
    base_timestamp: i64,
    /// All ones, or zero where the broker's timestamp overrides those of the records.
    timestamp_mask: i64,
    prefetch_distance: usize,
}

impl Decoder {
    /// `base_offset` is added to the offset that each record stores.
    #[inline(always)]
    pub(crate) fn new(header: &BatchHeader, base_offset: i64, prefetch_distance: usize) -> Self {
        let legacy = header.magic() < 2;
        let own_base = if legacy { 0 } else { header.base_timestamp };
        Self {
            remaining: if legacy { 0 } else { header.count },
            legacy,
            prefetch_distance,
            base_offset,
            base_timestamp: header.append_time().unwrap_or(own_base),
            // Left in sight, the mask becomes a choice that takes two more registers.
            timestamp_mask: std::hint::black_box(-i64::from(header.append_time().is_none())),
        }
    }

    /// Takes the next record off `input`. After a flaw it gives no more.
    #[inline(always)]
    pub(crate) fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Record<'a>>, Flaw> {
        // Closures here would not always be inlined, and the iterator would then live in memory.
        let parsed = if self.remaining > 0 {
            self.remaining -= 1;
            Record::parse(input, self.prefetch_distance)
        } else if self.remaining == 0 && input.is_empty() {
            return Ok(None);
        } else {
            match uncounted(input, self.remaining, self.legacy, self.prefetch_distance) {
                Ok((record, rest)) => {
                    *input = rest;
                    Ok(record)
                }
                Err(flaw) => Err(flaw),
            }
        };
        let mut record = match parsed {
            Ok(record) => record,
            Err(flaw) => {
                rarely();
                (self.remaining, *input) = (0, &[]);
                return Err(flaw);
            }
        };
        record.offset = self.base_offset.wrapping_add(record.offset);
        record.timestamp = self
            .base_timestamp
            .wrapping_add(record.timestamp & self.timestamp_mask);
        Ok(Some(record))
    }
}

/// What follows the counted records. Keeping it out of line keeps the magic 2 loop in registers.
#[cold]
#[inline(never)]
fn uncounted(
    mut input: &[u8],
    remaining: i32,
    is_legacy: bool,
    prefetch_distance: usize,
) -> Result<(Record<'_>, &[u8]), Flaw> {
    match is_legacy {
        true => {
            let record = legacy::parse(&mut input)?;
            prefetch::ahead(record.message.unwrap_or_default(), prefetch_distance);
            Ok((record, input))
        }
        false if remaining < 0 => Err(&"the batch's record count is negative"),
        false => Err(&"bytes follow the batch's last record"),
    }
}

/// The records of one batch, from [`Batch::records`](crate::Batch::records). It ends after an error.
#[derive(Clone)]
pub struct Records<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) decoder: Decoder,
    /// The address of the payload, for positions in errors.
    payload_start: usize,
    place: Place<'a>,
}

impl<'a> Records<'a> {
    #[inline(always)]
    pub(crate) fn new(payload: &'a [u8], decoder: Decoder, place: Place<'a>) -> Self {
        Self {
            rest: payload,
            decoder,
            payload_start: payload.as_ptr().addr(),
            place,
        }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let start = self.rest.as_ptr();
        match self.decoder.next(&mut self.rest) {
            Ok(Some(record)) => Some(Ok(record)),
            Ok(None) => None,
            Err(flaw) => Some(Err(self
                .place
                .flawed(start.addr() - self.payload_start, flaw))),
        }
    }
}

impl std::iter::FusedIterator for Records<'_> {}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records")
            .field("bytes_left", &self.rest.len())
            .finish_non_exhaustive()
    }
}
