//! Transaction markers that were lost with the damage.
//!
//! Without its marker a transaction runs on into the producer's next one and shares that one's fate,
//! or stays open and stops committed-only consumers for good. The source's `.txnindex` files and
//! producer snapshots tell how it ended, so a marker is written at one of the lost offsets.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::{RestoredMarker, UndecidedTransaction};

use crate::audit::survey::scan::{Role, Run};
use crate::audit::verify::Offsets;
use crate::error::optional;
use crate::files::{AbortedTransaction, TransactionIndex};
use crate::format::checksum::Crc;
use crate::{ControlType, FileKind, Partition};

/// A marker to write, and what its header takes from the transaction's last batch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Marker {
    pub(super) restored: RestoredMarker,
    epoch: i16,
    leader_epoch: i32,
    timestamp: i64,
}

/// The last batch of a transaction that is open.
#[derive(Clone, Copy)]
struct Open {
    first: i64,
    last: Run,
    epoch: i16,
}

/// A snapshot's offset, and where each producer's transaction that was open there began.
type Snapshot = (i64, HashMap<i64, i64>);

pub(super) struct Markers<'a> {
    partition: &'a Partition,
    /// By producer and marker offset.
    aborted: BTreeMap<(i64, i64), AbortedTransaction>,
    /// Whether every `.txnindex` could be read, so that what is not aborted is not.
    knows_all_aborts: bool,
    open: HashMap<i64, Open>,
    abort_offsets: HashSet<i64>,
    gaps: Vec<Offsets>,
    /// The first and last of each stretch of lost offsets that no commit has been given.
    free: BTreeMap<i64, i64>,
    /// Transactions that were not aborted, each with an offset before which it ended and its producer.
    commits: Vec<(i64, i64, Open)>,
    restored: BTreeMap<i64, Marker>,
    undecided: Vec<UndecidedTransaction>,
    snapshot: OnceCell<Option<Snapshot>>,
}

impl<'a> Markers<'a> {
    pub(super) fn new(partition: &'a Partition) -> Self {
        let mut aborted: BTreeMap<_, AbortedTransaction> = BTreeMap::new();
        let mut knows_all_aborts = true;
        for segment in partition.segments() {
            let path = partition.path_of(segment.name.with_kind(FileKind::TransactionIndex));
            let index = optional(TransactionIndex::read(path)).map(Option::unwrap_or_default);
            knows_all_aborts &= index.as_ref().is_ok_and(|index| index.trailing_bytes == 0);
            let entries = index.into_iter().flat_map(|index| index.entries);
            aborted.extend(entries.map(|entry| ((entry.producer_id, entry.last_offset), entry)));
        }
        Self {
            partition,
            abort_offsets: aborted.values().map(|entry| entry.last_offset).collect(),
            aborted,
            knows_all_aborts,
            free: BTreeMap::new(),
            open: HashMap::new(),
            gaps: Vec::new(),
            commits: Vec::new(),
            restored: BTreeMap::new(),
            undecided: Vec::new(),
            snapshot: OnceCell::new(),
        }
    }

    pub(super) fn lost(&mut self, offsets: Offsets) {
        self.free
            .insert(offsets.first, offsets.last.unwrap_or(i64::MAX));
        self.gaps.push(offsets);
    }

    pub(super) fn sound(&mut self, run: &Run) {
        match run.role {
            Role::Plain => {}
            Role::Transactional { producer, epoch } => {
                let open = self.open.remove(&producer);
                let open = open.filter(|open| !self.end_if_over(producer, open, run.first, false));
                let (first, last) = (open.map_or(run.first, |open| open.first), *run);
                self.open.insert(producer, Open { first, last, epoch });
            }
            Role::Control { producer, kind } => {
                if let Some(open) = self.open.remove(&producer) {
                    self.end_if_over(producer, &open, run.first, kind == Some(ControlType::Abort));
                }
            }
        }
    }

    /// The markers by offset, and the transactions of which nothing tells the end.
    pub(super) fn finish(mut self) -> (BTreeMap<i64, Marker>, Vec<UndecidedTransaction>) {
        let mut open: Vec<(i64, Open)> = self.open.drain().collect();
        open.sort_unstable_by_key(|(_, open)| open.first);
        for (producer, open) in open {
            // The latest gap in which it may have ended.
            let gap = self.gaps.last().copied();
            let Some(gap) = gap.filter(|gap| gap.first > open.first) else {
                continue;
            };
            let is_confirmed = self.snapshot().is_some_and(|(at, begun)| {
                gap.last.is_some_and(|last| last < *at)
                    && begun
                        .get(&producer)
                        .is_some_and(|first| *first <= open.first)
            });
            if !self.end_if_over(producer, &open, i64::MAX, false) && !is_confirmed {
                self.leave_undecided(producer, open.first);
            }
        }
        self.restore_commits();
        self.undecided
            .sort_unstable_by_key(|open| open.first_offset);
        (self.restored, self.undecided)
    }

    /// Ends a transaction if the files show that it was over before `offset`.
    fn end_if_over(&mut self, producer: i64, open: &Open, offset: i64, is_abort: bool) -> bool {
        if !self.has_gap_after(open) {
            return false;
        }
        let last = open.last.last;
        if self.abort_of(producer, last).is_some() {
            return self.restore_abort(producer, open, offset);
        }
        let next_abort = self
            .next_abort(producer, last)
            .map(|entry| entry.first_offset);
        let by_snapshot = self
            .snapshot()
            .map(|(at, begun)| *begun.get(&producer).unwrap_or(at));
        // An abort that has no entry closes an empty transaction.
        let over_by = [next_abort, by_snapshot, is_abort.then_some(offset)]
            .into_iter()
            .flatten();
        let Some(before) = over_by.filter(|at| *at > last && *at <= offset).min() else {
            return false;
        };
        self.commits.push((before, producer, *open));
        true
    }

    fn leave_undecided(&mut self, producer_id: i64, first_offset: i64) {
        self.undecided.push(UndecidedTransaction {
            producer_id,
            first_offset,
        });
    }

    fn next_abort(&self, producer: i64, offset: i64) -> Option<AbortedTransaction> {
        let mut later = self
            .aborted
            .range((producer, offset)..=(producer, i64::MAX));
        later.next().map(|(_, entry)| *entry)
    }

    fn abort_of(&self, producer: i64, offset: i64) -> Option<AbortedTransaction> {
        (self.next_abort(producer, offset)).filter(|entry| entry.first_offset <= offset)
    }

    fn has_gap_after(&self, open: &Open) -> bool {
        (self.gaps.last()).is_some_and(|gap| gap.first > open.last.last)
    }

    /// Restores the marker of a transaction that was aborted before offset `before`.
    fn restore_abort(&mut self, producer: i64, open: &Open, before: i64) -> bool {
        let is_lost = |offset: &i64| {
            let gaps = &self.gaps[..self.gaps.partition_point(|gap| gap.first <= *offset)];
            *offset < before && gaps.last().is_some_and(|gap| gap.contains(*offset))
        };
        let marker = self
            .abort_of(producer, open.last.last)
            .map(|entry| entry.last_offset);
        let Some(offset) = marker.filter(is_lost) else {
            return false;
        };
        self.restored
            .insert(offset, marker_for(producer, open, offset, false));
        true
    }

    /// No file tells a commit's offset. Taking the earliest that will do, most urgent transaction
    /// first, finds one for each whenever that is possible.
    fn restore_commits(&mut self) {
        let mut commits = std::mem::take(&mut self.commits);
        commits.sort_unstable_by_key(|(before, _, open)| (*before, open.first));
        for (before, producer, open) in commits {
            match self
                .take_free(open.last.last, before)
                .filter(|_| self.knows_all_aborts)
            {
                Some(offset) => drop(
                    self.restored
                        .insert(offset, marker_for(producer, &open, offset, true)),
                ),
                None => self.leave_undecided(producer, open.first),
            }
        }
    }

    fn take_free(&mut self, after: i64, before: i64) -> Option<i64> {
        loop {
            let (&offset, &last) =
                (self.free.range(after..).next()).filter(|(at, _)| **at < before)?;
            self.free.remove(&offset);
            if offset < last {
                self.free.insert(offset + 1, last);
            }
            if !self.abort_offsets.contains(&offset) {
                return Some(offset);
            }
        }
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        let read = || {
            self.partition
                .newest_snapshot(..)
                .map(|(at, open)| (at, open.first_offsets()))
        };
        self.snapshot.get_or_init(read).as_ref()
    }
}

fn marker_for(producer_id: i64, open: &Open, offset: i64, commits: bool) -> Marker {
    Marker {
        restored: RestoredMarker {
            producer_id,
            first_offset: open.first,
            offset,
            commits,
        },
        epoch: open.epoch,
        leader_epoch: open.last.leader_epoch,
        timestamp: open.last.max_timestamp,
    }
}

impl Marker {
    /// The control batch. It takes the transaction's leader epoch unless another is known.
    pub(super) fn encode(&self, leader_epoch: Option<i32>) -> Vec<u8> {
        const TRANSACTIONAL_CONTROL: i16 = 0x30;
        let kind = u8::from(self.restored.commits);
        // Zigzag lengths, around a key of version and type and a value of version and epoch 0.
        let record = [32, 0, 0, 0, 8, 0, 0, 0, kind, 12, 0, 0, 0, 0, 0, 0, 0];
        let covered = [
            &TRANSACTIONAL_CONTROL.to_be_bytes()[..],
            &0i32.to_be_bytes(),
            &self.timestamp.to_be_bytes(),
            &self.timestamp.to_be_bytes(),
            &self.restored.producer_id.to_be_bytes(),
            &self.epoch.to_be_bytes(),
            &(-1i32).to_be_bytes(),
            &1i32.to_be_bytes(),
            &record,
        ]
        .concat();
        [
            &self.restored.offset.to_be_bytes()[..],
            &(covered.len() as i32 + 9).to_be_bytes(),
            &leader_epoch.unwrap_or(self.leader_epoch).to_be_bytes(),
            &[2],
            &Crc::detect().crc32c(&covered).to_be_bytes(),
            &covered,
        ]
        .concat()
    }
}
