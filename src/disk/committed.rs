//! What a `read_committed` consumer gets.

use std::ops::Range;

use super::transactions::Aborted;
use crate::{Batch, BatchHeader, Partition, PartitionBatches, Record, Result, Scratch};

impl Partition {
    /// The batches that a `read_committed` consumer gets: from the log start to the last stable
    /// offset, without control batches and aborted transactions.
    ///
    /// It first walks the batch headers to learn how each transaction ended. Damage or a vanished
    /// segment on that walk is an error, since a marker may be lost in it.
    ///
    /// ```
    /// # let path = "testdata/incident/data/__cluster_metadata-0";
    /// let partition = kafka_segment::Partition::open(path)?;
    /// let mut scratch = kafka_segment::Scratch::new();
    /// for batch in partition.read_committed()? {
    ///     for record in batch?.records(&mut scratch)? {
    ///         println!("{}", record?.offset());
    ///     }
    /// }
    /// # Ok::<(), kafka_segment::Error>(())
    /// ```
    pub fn read_committed(&self) -> Result<CommittedBatches<'_>> {
        self.read_committed_from(i64::MIN)
    }

    /// As [`Self::read_committed`], for a consumer that starts at `offset`.
    pub fn read_committed_from(&self, offset: i64) -> Result<CommittedBatches<'_>> {
        self.read_committed_within(offset..i64::MAX)
    }

    /// As [`Self::read_committed`], for `offsets` alone. The walk over the headers ends as soon as
    /// their transactions have.
    pub fn read_committed_within(&self, offsets: Range<i64>) -> Result<CommittedBatches<'_>> {
        let (stable, high_watermark) = self.stable_range()?;
        let offsets = stable.start.max(offsets.start)..stable.end.min(offsets.end);
        Ok(CommittedBatches {
            aborted: self.aborted_within(offsets.clone(), high_watermark)?,
            batches: self.batches_from(offsets.start),
            reached: offsets.start,
            offsets,
            last_stable: stable.end,
        })
    }
}

/// The committed batches of a partition, from [`Partition::read_committed`].
///
/// After an error it goes on with the next segment, as [`PartitionBatches`] does.
#[derive(Debug)]
pub struct CommittedBatches<'a> {
    batches: PartitionBatches<'a>,
    aborted: Aborted,
    offsets: Range<i64>,
    reached: i64,
    last_stable: i64,
}

impl CommittedBatches<'_> {
    /// The offsets that are read: those that were asked for, from the log start to the last stable offset.
    pub fn offsets(&self) -> Range<i64> {
        self.offsets.clone()
    }
}

impl<'a> Iterator for CommittedBatches<'a> {
    type Item = Result<CommittedBatch<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.reached < self.offsets.end {
            let batch = match self.batches.next()? {
                Ok(batch) => batch,
                Err(error) => return Some(Err(error)),
            };
            let header = batch.header();
            self.reached = header.next_offset();
            if header.last_offset() < self.last_stable
                && header
                    .base_offset()
                    .is_none_or(|base| base < self.offsets.end)
                && !header.is_control()
                && !self.aborted.covers(&header)
            {
                return Some(Ok(CommittedBatch {
                    batch,
                    offsets: self.offsets.clone(),
                }));
            }
        }
        None
    }
}

impl std::iter::FusedIterator for CommittedBatches<'_> {}

/// A committed batch. It hides its records before the log start, and those that were not asked for.
#[derive(Clone, Debug)]
pub struct CommittedBatch<'a> {
    batch: Batch<'a>,
    offsets: Range<i64>,
}

impl<'a> CommittedBatch<'a> {
    /// The header of the whole batch.
    #[inline]
    pub fn header(&self) -> BatchHeader {
        self.batch.header()
    }

    /// The records that the consumer gets. See [`Batch::records`].
    #[inline]
    pub fn records<'r>(
        &'r self,
        scratch: &'r mut Scratch,
    ) -> Result<impl Iterator<Item = Result<Record<'r>>>> {
        let records = self.batch.records(scratch)?;
        Ok(records.filter(
            |record| !matches!(record, Ok(record) if !self.offsets.contains(&record.offset())),
        ))
    }

    /// The whole batch as it is stored.
    pub fn into_batch(self) -> Batch<'a> {
        self.batch
    }
}
