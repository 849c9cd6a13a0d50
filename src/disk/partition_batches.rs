//! The walk over all segments of a partition.

use std::iter::FusedIterator;
use std::ops::Range;

use super::batches::lend;
use super::cursor::Cursor;
use crate::format::batch::Place;
use crate::{Batch, BatchHeader, Error, Partition, Result, SegmentFile};

impl Partition {
    /// Every batch on disk, also those before the log start and those of aborted transactions.
    pub fn batches(&self) -> PartitionBatches<'_> {
        self.batches_from(i64::MIN)
    }

    /// The batches from the first one that reaches `offset`. It may start with earlier records.
    pub fn batches_from(&self, offset: i64) -> PartitionBatches<'_> {
        PartitionBatches {
            partition: self,
            waiting: self.segments_from(offset),
            current: None,
            from: offset,
        }
    }
}

/// The batches of a partition, in order.
///
/// An error ends the segment that it is in, and the walk goes on with the next. A segment that
/// has vanished gives [`ErrorKind::Gone`](crate::ErrorKind::Gone).
#[derive(Debug)]
pub struct PartitionBatches<'a> {
    partition: &'a Partition,
    waiting: &'a [SegmentFile],
    current: Option<(&'a SegmentFile, Cursor)>,
    from: i64,
}

impl<'a> PartitionBatches<'a> {
    /// Lends each batch to `visit`, and stops at the first error of either.
    ///
    /// This saves a reference count a batch, which counts on small batches.
    #[inline(always)]
    pub fn lend<E: From<Error>>(
        self,
        visit: impl FnMut(&Batch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        lend(self, Self::next_lent, visit)
    }

    #[inline(always)]
    pub(crate) fn next_lent(&mut self) -> Option<Result<Batch<'_>>> {
        Some(
            self.step(Cursor::next_range)?
                .map(|(range, _, cursor)| cursor.lend(range)),
        )
    }

    /// See [`Cursor::glimpse`].
    #[cfg(feature = "state")]
    #[inline]
    pub(crate) fn glimpse(&self) -> Option<Batch<'_>> {
        self.current.as_ref()?.1.glimpse()
    }

    /// The next header, and the batch too if `wanted` says so. Other batches are not read.
    pub(crate) fn next_header(
        &mut self,
        wanted: impl Fn(&BatchHeader) -> bool,
    ) -> Option<Result<(BatchHeader, Option<Batch<'_>>)>> {
        let found = self.step(
            |cursor| -> Result<Option<(BatchHeader, Option<Range<usize>>)>> {
                let Some(header) = cursor.peek_header()? else {
                    return Ok(None);
                };
                if wanted(&header) {
                    return Ok(cursor.next_range()?.map(|range| (header, Some(range))));
                }
                cursor.skip(&header);
                Ok(Some((header, None)))
            },
        )?;
        Some(
            found.map(|((header, range), _, cursor)| {
                (header, range.map(|range| cursor.lend(range)))
            }),
        )
    }

    /// Checks the header that was passed last against the one before it.
    pub(crate) fn check_order(&self, previous: &BatchHeader, header: &BatchHeader) -> Result<()> {
        let path = self.current.as_ref().map(|(file, _)| &file.path);
        Place {
            path,
            position: header.position(),
        }
        .check_order(previous, header)
    }

    /// Takes one step in the current segment, moving on to the next as often as needed.
    #[inline(always)]
    fn step<T>(
        &mut self,
        step: impl Fn(&mut Cursor) -> Result<Option<T>>,
    ) -> Option<Result<(T, &'a SegmentFile, &Cursor)>> {
        let outcome = loop {
            if let Some((_, cursor)) = &mut self.current
                && let Some(outcome) = step(cursor).transpose()
            {
                break outcome;
            }
            if let Err(error) = self.open_next()? {
                return Some(Err(error));
            }
        };
        let (file, cursor) = self.current.as_ref()?;
        Some(outcome.map(|found| (found, *file, cursor)))
    }

    #[inline(never)]
    fn open_next(&mut self) -> Option<Result<()>> {
        self.current = None;
        let file = self.waiting.split_off_first()?;
        let cursor = self
            .partition
            .open_segment(file)
            .and_then(|segment| segment.cursor_from(self.from));
        Some(cursor.map(|cursor| self.current = Some((file, cursor))))
    }
}

impl<'a> Iterator for PartitionBatches<'a> {
    type Item = Result<Batch<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(
            self.step(Cursor::next_range)?
                .map(|(range, file, cursor)| cursor.share(range, Some(&file.path))),
        )
    }
}

impl FusedIterator for PartitionBatches<'_> {}
