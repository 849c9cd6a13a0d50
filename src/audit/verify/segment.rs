//! One segment of a partition: its log and its three indexes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::epochs::EpochCheck;
use super::forecast::SegmentFacts;
use super::indexes::{self, IndexCheck, Mismatch, Standing};
use super::log::{self, Examined};
use super::report::{Code, Found, Offsets, Report};
use super::transactions::{Producers, TransactionCheck};
use crate::audit::survey::index_file::IndexFile;
use crate::audit::survey::indexer::DEFAULT_INTERVAL;
use crate::audit::survey::{Means, Piece, SegmentFiles};
use crate::error::optional;
use crate::files::TransactionIndex;
use crate::{FileKind, FileName, FileState, IndexEntry, Partition, PartitionState, Result};

/// The most that a broker appends before it writes the index entries for it, by default.
const APPEND: u64 = 1 << 20;
/// Longer than a broker takes over one append.
const LONGEST_STALL: Duration = Duration::from_secs(60);

/// The walk from segment to segment of a partition.
pub(super) struct SegmentWalk<'a> {
    pub(super) partition: &'a Partition,
    pub(super) means: &'a Means<'a>,
    pub(super) is_running: bool,
    pub(super) ends: Vec<i64>,
    pub(super) epochs: EpochCheck<'a>,
    pub(super) producers: Producers,
    /// The offset after the sound batches so far.
    pub(super) floor: i64,
    pub(super) report: Report,
}

impl SegmentWalk<'_> {
    /// Verifies the segment at `index`. `None` if its log cannot be opened.
    pub(super) fn verify(&mut self, index: usize) -> Option<SegmentFacts> {
        let file = self.partition.segments().get(index)?;
        let (path, name) = (file.path(), file.name);
        let files = match SegmentFiles::open(path, name) {
            Ok(files) => files,
            Err(error) => {
                self.producers.forget_open();
                self.add(Code::Unreadable.of_error(&error, path));
                return None;
            }
        };
        if name.offset > self.floor {
            self.producers.forget_open();
        }
        let place = (self.partition, index);
        let aborted = self.read_aborted(name);
        let is_being_swapped = self.is_being_swapped(name, FileKind::TransactionIndex);
        let (aborts_path, ends) = (
            self.path(name, FileKind::TransactionIndex),
            self.ends.clone(),
        );
        let witnesses = files.witnesses(place, self.floor, &ends, self.is_running);
        let is_growing = witnesses.is_last && self.is_running;
        let unsettled_from =
            match is_growing && files.log.segment.stat().was_modified_within(LONGEST_STALL) {
                true => files.log.length.saturating_sub(APPEND),
                false => u64::MAX,
            };
        let entries = aborted.as_ref().filter(|_| !is_being_swapped);
        let entries = entries.map(|index| &index.entries[..]);
        let mut aborts =
            TransactionCheck::new(aborts_path, entries, &mut self.producers, unsettled_from);
        let mut indexes = IndexCheck::new(&witnesses, files.log.length);
        let visit = |piece: &Piece<'_>| match piece {
            Piece::Sound(run) => {
                indexes.sound(run);
                aborts.sound(run);
                self.epochs.sound(run);
            }
            Piece::Lost(loss) => {
                indexes.lost(loss);
                aborts.lost(loss);
            }
        };
        let log = log::examine((path, &files.log), &witnesses, self.means, visit);
        let aborts = aborts.finish(is_growing || log.ends_in_loss).finish();
        let misnamed = log::misnamed(path, &log, &witnesses);
        let facts = SegmentFacts {
            file: file.clone(),
            length: files.log.length,
            invalid_from: log.invalid_from,
            is_orderly: !log.has_loss && misnamed.is_none(),
            ends_in_loss: log.ends_in_loss,
            next_offset: log.ends.map(|(_, last)| last.next()),
            max_timestamp: indexes.max_timestamp,
            is_rebuilt_on_load: matches!(files.offset_index, Ok(None))
                || (entries.unwrap_or_default().iter())
                    .any(|entry| entry.last_offset < name.offset),
            last_offset_slot: last_slot(&files.offset_index),
            last_time_slot: last_slot(&files.time_index),
            least_index_gap: witnesses.least_index_gap(),
        };
        self.floor = facts.next_offset.unwrap_or(self.floor);
        self.judge_indexes((name, &files), indexes, &log, witnesses.is_last);
        self.report.totals += log.totals;
        let others = misnamed.into_iter().chain(self.epochs.take(path));
        let findings = log.findings.into_iter().chain(others).chain(aborts);
        self.report.findings.extend(findings);
        Some(facts)
    }

    fn add(&mut self, found: Found) {
        self.report.findings.push(found);
    }

    fn path(&self, log: FileName, kind: FileKind) -> PathBuf {
        self.partition.path_of(log.with_kind(kind))
    }

    /// The cleaner renames a segment's files one by one, so an index can lag behind its log.
    fn is_being_swapped(&self, log: FileName, kind: FileKind) -> bool {
        let listed = |state| {
            self.partition
                .listing
                .contains(FileName { state, kind, ..log })
        };
        log.state == FileState::Swap
            || (!listed(FileState::Live) && (listed(FileState::Swap) || listed(FileState::Cleaned)))
    }

    /// An index that does not exist is an empty one. `None` if it cannot be used.
    fn read_aborted(&mut self, log: FileName) -> Option<TransactionIndex> {
        let path = self.path(log, FileKind::TransactionIndex);
        let code = Code::TransactionIndexMismatch;
        let index = optional(TransactionIndex::read(&path))
            .inspect_err(|error| self.add(code.of_error(error, &path)))
            .ok()?
            .unwrap_or_default();
        if index.trailing_bytes > 0 {
            let start = (index.entries.len() * TransactionIndex::ENTRY_SIZE) as u64;
            let found = code.found(&path, "the last entry is cut short");
            self.add(found.at(start..start + index.trailing_bytes as u64));
        }
        Some(index)
    }

    fn judge_indexes(
        &mut self,
        (name, files): (FileName, &SegmentFiles),
        check: IndexCheck<'_>,
        log: &Examined,
        is_last: bool,
    ) {
        let standing = Standing {
            is_active: is_last && !self.was_closed(),
            is_intact: !log.has_loss,
            offsets: (log.ends).map(|(first, last)| Offsets::new(first.first, last.last)),
        };
        // Brokers before 0.10.1 wrote no time index, and magic 0 has nothing to put in one.
        let needs_times = check.max_timestamp >= 0;
        let [offsets, times] = check.finish(!standing.is_active);
        let index = (name, FileKind::OffsetIndex, &files.offset_index);
        let effect = "so lookups scan the log, and brokers up to 2.2 call it corrupt";
        self.judge_index(index, offsets, standing, log.ends.is_some(), effect);
        let index = (name, FileKind::TimeIndex, &files.time_index);
        let effect = "so a broker that loads it dates the segment to 1970 and lets it expire";
        self.judge_index(index, times, standing, needs_times, effect);
        if let (Ok(Some(index)), Some((_, last))) = (&files.offset_index, log.ends)
            && (standing.is_active && !self.is_running)
            && (index.rest.is_padded && !index.rest.is_disordered && index.entries.is_empty())
            && last.end > 2 * u64::from(DEFAULT_INTERVAL)
            && log.totals.batches > 2
        {
            let message = format!("the index is all zeros{}", indexes::remedy(standing));
            let path = self.path(name, FileKind::OffsetIndex);
            let found = Code::StaleIndex.found(&path, message).at(0..index.length);
            self.add(found.affecting(standing.offsets));
        }
    }

    /// Whether the last shutdown trimmed this partition's indexes. KRaft's own log never does.
    fn was_closed(&self) -> bool {
        let name = self.partition.name();
        name.is_some_and(|name| name.state == PartitionState::Live && !name.is_metadata_log())
            && !self.is_running
            && self.partition.log_dir().has_clean_shutdown_marker()
    }

    fn judge_index<E: IndexEntry>(
        &mut self,
        (log, kind, index): (FileName, FileKind, &Result<Option<IndexFile<E>>>),
        mismatch: Option<Mismatch>,
        standing: Standing,
        is_needed: bool,
        padding: &str,
    ) {
        let path = &self.path(log, kind);
        let found = match index {
            _ if self.is_being_swapped(log, kind) => None,
            Err(error) => Some(Code::Unreadable.of_error(error, path)),
            Ok(Some(index)) => indexes::judge((path, index), mismatch, standing, padding),
            Ok(None) => is_needed.then(|| missing(path, kind).affecting(standing.offsets)),
        };
        self.report.findings.extend(found);
    }
}

fn last_slot<E: IndexEntry>(index: &Result<Option<IndexFile<E>>>) -> Option<E> {
    index.as_ref().ok()?.as_ref()?.last_slot
}

fn missing(path: &Path, kind: FileKind) -> Found {
    let message = match kind {
        FileKind::TimeIndex => {
            "the file is missing; until it is rebuilt, retention goes by the log's modification time"
        }
        _ => "the file is missing",
    };
    Code::MissingIndex.found(path, message)
}
