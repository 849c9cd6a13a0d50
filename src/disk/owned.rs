//! The iterators whose items are `Send + 'static`.

use std::iter::FusedIterator;

use super::cursor::Cursor;
use crate::format::owned::Payload;
use crate::{OwnedBatch, OwnedRecord, Result, Scratch};

/// The batches of a segment, from [`Segment::owned_batches`](crate::Segment::owned_batches).
/// It ends after an error.
#[derive(Debug)]
pub struct OwnedBatches(pub(crate) Cursor);

impl Iterator for OwnedBatches {
    type Item = Result<OwnedBatch>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let cursor = &mut self.0;
        Some(cursor.next_range().transpose()?.map(|range| OwnedBatch {
            position: cursor.position_of(&range),
            bytes: cursor.window.buffer.slice(range),
            path: cursor.segment.shared_path().cloned(),
            crc: cursor.crc,
        }))
    }
}

impl FusedIterator for OwnedBatches {}

/// The data records of a segment, from [`Segment::owned_records`](crate::Segment::owned_records).
/// It ends after an error.
///
/// ```
/// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
/// let records = kafka_segment::Segment::open(path)?.owned_records();
/// let count = std::thread::spawn(move || records.count());
/// assert!(count.join().unwrap() > 0);
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Debug)]
pub struct OwnedRecords {
    cursor: Cursor,
    payload: Payload,
    scratch: Scratch,
    failed: bool,
}

impl OwnedRecords {
    pub(crate) fn new(cursor: Cursor) -> Self {
        Self {
            scratch: cursor.segment.options().scratch(),
            cursor,
            payload: Payload::default(),
            failed: false,
        }
    }

    #[inline(always)]
    fn next_record(&mut self) -> Result<Option<OwnedRecord>> {
        loop {
            if let Some(record) = self.payload.next(self.cursor.segment.shared_path())? {
                return Ok(Some(record));
            }
            if self.failed || !self.load_batch()? {
                return Ok(None);
            }
        }
    }

    fn load_batch(&mut self) -> Result<bool> {
        if !self.cursor.holds_next_batch() {
            self.payload.release();
        }
        let Some(range) = self.cursor.next_range()? else {
            return Ok(false);
        };
        let batch = self.cursor.lend(range);
        if !batch.header().is_control() {
            self.payload
                .load(&batch, &self.cursor.window.buffer, &mut self.scratch)?;
        }
        Ok(true)
    }
}

impl Iterator for OwnedRecords {
    type Item = Result<OwnedRecord>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_record()
            .inspect_err(|_| self.failed = true)
            .transpose()
    }
}

impl FusedIterator for OwnedRecords {}
