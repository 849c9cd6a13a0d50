//! Sorts the bytes of a log into sound batches and losses. Verify and salvage both rest on this.

mod checksums;
pub(crate) mod index_file;
pub(crate) mod indexer;
mod inside;
mod order;
pub(crate) mod reader;
mod resync;
pub(crate) mod scan;

pub(crate) mod walk;

use std::cell::Cell;

use std::ops::Range;
use std::path::Path;

use index_file::IndexFile;
use reader::Source;
use scan::Run;

use super::verify::{Code, Offsets};

use crate::format::codec::SharedScratch;
use crate::{
    CheckpointKind, Error, FileKind, FileName, FileState, IndexEntry, OffsetEntry, Partition,
    Result, TimeEntry,
};

/// What other files say about a log.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Witnesses<'a> {
    /// The offset in its name.
    pub(crate) base: Option<i64>,
    /// The offset after the sound batches of earlier segments.
    pub(crate) floor: i64,
    pub(crate) next_base: Option<i64>,
    /// Offsets at which snapshots and checkpoints say that this, the last segment, has ended.
    pub(crate) ends: &'a [i64],
    pub(crate) offsets: &'a [OffsetEntry],
    pub(crate) times: &'a [TimeEntry],
    pub(crate) is_last: bool,
    /// Whether something may be writing to it.
    pub(crate) is_live: bool,
}

impl Witnesses<'_> {
    /// The first offset that cannot be in the segment.
    fn ceiling(&self) -> i64 {
        let reach = self.base.map(|base| base.saturating_add(1 << 31));
        let bounds = [reach, self.next_base].into_iter().flatten();
        bounds.min().unwrap_or(i64::MAX)
    }

    /// The fewest bytes between two entries of the index.
    pub(crate) fn least_index_gap(&self) -> Option<u64> {
        let positions = || self.offsets.iter().map(|entry| entry.position);
        let pairs = std::iter::once(0).chain(positions()).zip(positions());
        pairs.map(|(before, position)| position - before).min()
    }

    /// The offset that the index gives for a batch at `position`.
    fn indexed_at(&self, position: u64) -> Option<i64> {
        let slot = (self.offsets).binary_search_by_key(&position, |entry| entry.position);
        slot.ok().map(|slot| self.offsets[slot].offset)
    }
}

/// What the walks along one partition may use.
pub(crate) struct Means<'a> {
    scratch: &'a SharedScratch,
    /// Takes the bytes that were passed since its last call.
    progress: &'a (dyn Fn(u64) + Sync),
    /// Whether to spread each log over all cores.
    spread: bool,
    has_met_bomb: Cell<bool>,
}

impl<'a> Means<'a> {
    pub(crate) fn new(
        scratch: &'a SharedScratch,
        progress: &'a (dyn Fn(u64) + Sync),
        spread: bool,
    ) -> Self {
        Self {
            scratch,
            progress,
            spread,
            has_met_bomb: Cell::new(false),
        }
    }
}

pub(crate) enum Piece<'a> {
    Sound(&'a Run),
    Lost(Loss),
}

/// Bytes between sound batches.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub(crate) bytes: Range<u64>,
    pub(crate) offsets: Option<Offsets>,
    /// What is wrong at its start.
    pub(crate) code: Code,
    pub(crate) reason: String,
    /// The offset after it, if its own bytes tell.
    claimed_next: Option<i64>,
}

impl Loss {
    pub(crate) fn new(
        bytes: Range<u64>,
        code: Code,
        reason: String,
        claimed_next: Option<i64>,
    ) -> Self {
        Self {
            bytes,
            offsets: None,
            code,
            reason,
            claimed_next,
        }
    }

    /// Adds `next` to the loss just before it, if there is one.
    fn join(before: &mut Option<Self>, next: Self) {
        match before {
            Some(loss) => (loss.bytes.end, loss.claimed_next) = (next.bytes.end, next.claimed_next),
            None => *before = Some(next),
        }
    }
}

/// A segment's log and indexes. An index that does not exist is `None`.
pub(crate) struct SegmentFiles {
    pub(crate) offset_index: Result<Option<IndexFile<OffsetEntry>>>,
    pub(crate) time_index: Result<Option<IndexFile<TimeEntry>>>,
    pub(crate) log: Source,
}

impl SegmentFiles {
    /// A broker writes a batch before its entries, so the indexes are read before the log's length.
    pub(crate) fn open(log: &Path, name: FileName) -> Result<Self> {
        let beside = |kind| log.with_file_name(name.with_kind(kind).to_string());
        Ok(Self {
            offset_index: IndexFile::read(&beside(FileKind::OffsetIndex), name.offset),
            time_index: IndexFile::read(&beside(FileKind::TimeIndex), name.offset),
            log: Source::open(log).map_err(Error::listed)?,
        })
    }

    /// The witnesses of the segment at `index` of a partition whose [`attested_ends`] are `ends`.
    pub(crate) fn witnesses<'a>(
        &'a self,
        (partition, index): (&Partition, usize),
        floor: i64,
        ends: &'a [i64],
        is_running: bool,
    ) -> Witnesses<'a> {
        let base_of = |index: usize| Some(partition.segments().get(index)?.base_offset());
        let (base, next_base) = (base_of(index), base_of(index + 1));
        Witnesses {
            base,
            floor,
            next_base,
            ends: if next_base.is_none() { ends } else { &[] },
            offsets: entries_of(&self.offset_index),
            times: entries_of(&self.time_index),
            is_last: next_base.is_none(),
            is_live: is_running || self.log.segment.stat().is_recent(),
        }
    }
}

fn entries_of<E: IndexEntry>(index: &Result<Option<IndexFile<E>>>) -> &[E] {
    let index = index.as_ref().ok().and_then(Option::as_ref);
    index.map_or(&[], |index| &index.entries)
}

/// The offsets past the last segment's base at which the log is known to have ended once.
///
/// None count while a broker runs, since it may have truncated the log after writing them.
pub(crate) fn attested_ends(partition: &Partition, is_running: bool) -> Vec<i64> {
    let base = partition.segments().last().map(|last| last.base_offset());
    let snapshots = (partition.listing).of(FileKind::ProducerSnapshot, FileState::Live);
    let checkpoints = [CheckpointKind::RecoveryPoint, CheckpointKind::HighWatermark]
        .map(|kind| partition.checkpointed(kind).ok().flatten());
    (snapshots.map(|name| name.offset))
        .chain(checkpoints.into_iter().flatten())
        .filter(|end| Some(*end) > base && !is_running)
        .collect()
}

/// Whether `name` is an index whose log is not there, under any suffix.
pub(crate) fn is_orphan(partition: &Partition, name: FileName) -> bool {
    use FileKind::{Log, OffsetIndex, TimeIndex, TransactionIndex};
    let has_log = |state| {
        (partition.listing).contains(FileName {
            state,
            kind: Log,
            ..name
        })
    };
    matches!(name.kind, OffsetIndex | TimeIndex | TransactionIndex)
        && name.state == FileState::Live
        && ![FileState::Live, FileState::Deleted, FileState::Swap]
            .into_iter()
            .any(has_log)
}
