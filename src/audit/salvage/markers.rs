//! Transaction markers that were lost with the damage.
//!
//! Without its marker a transaction runs on into the producer's next one and shares that one's fate,
//! or stays open and stops committed-only consumers for good. The source's `.txnindex` files and
//! producer snapshots tell how it ended, so a marker is written at one of the lost offsets.

use std::collections::{BTreeMap, HashMap};

use super::RestoredMarker;
use crate::audit::survey::scan::{Role, Run};
use crate::audit::verify::Offsets;
use crate::error::optional;
use crate::files::{AbortedTransaction, ProducerSnapshot, TransactionIndex};
use crate::format::checksum::Crc32c;
use crate::{ControlType, FileKind, FileState, Partition};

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

/// Lost offsets, of which those up to `free` have not been given to a marker.
struct Gap {
    offsets: Offsets,
    free: Option<i64>,
}

pub(super) struct Markers<'a> {
    partition: &'a Partition,
    /// By producer and marker offset.
    aborted: BTreeMap<(i64, i64), AbortedTransaction>,
    /// Whether every `.txnindex` could be read, so that what is not aborted is not.
    knows_all_aborts: bool,
    open: HashMap<i64, Open>,
    gaps: Vec<Gap>,
    restored: BTreeMap<i64, Marker>,
    undecided: Vec<(i64, i64)>,
}

impl<'a> Markers<'a> {
    pub(super) fn new(partition: &'a Partition) -> Self {
        let (mut aborted, mut knows_all_aborts) = (BTreeMap::new(), true);
        for segment in partition.segments() {
            let path = partition.path_of(segment.name.with_kind(FileKind::TransactionIndex));
            let index = optional(TransactionIndex::read(path)).map(Option::unwrap_or_default);
            knows_all_aborts &= index.as_ref().is_ok_and(|index| index.trailing_bytes == 0);
            let entries = index.into_iter().flat_map(|index| index.entries);
            aborted.extend(entries.map(|entry| ((entry.producer_id, entry.last_offset), entry)));
        }
        Self {
            partition,
            aborted,
            knows_all_aborts,
            open: HashMap::new(),
            gaps: Vec::new(),
            restored: BTreeMap::new(),
            undecided: Vec::new(),
        }
    }

    pub(super) fn lost(&mut self, offsets: Offsets) {
        let free = offsets.last;
        self.gaps.push(Gap { offsets, free });
    }

    pub(super) fn sound(&mut self, run: &Run) {
        match run.role {
            Role::Plain => {}
            Role::Transactional { producer, epoch } => {
                let is_aborted = self.abort_of(producer, run.first).is_some();
                self.end_if_over(producer, run.first, is_aborted);
                let open = Open {
                    first: run.first,
                    last: *run,
                    epoch,
                };
                let first = self
                    .open
                    .get(&producer)
                    .map_or(run.first, |open| open.first);
                self.open.insert(producer, Open { first, ..open });
            }
            Role::Control { producer, kind } => {
                self.end_if_over(producer, run.first, kind == Some(ControlType::Abort));
                self.open.remove(&producer);
            }
        }
    }

    /// The markers by offset, and each producer and first offset of which nothing tells the end.
    pub(super) fn finish(mut self) -> (BTreeMap<i64, Marker>, Vec<(i64, i64)>) {
        let mut open: Vec<(i64, Open)> = self.open.drain().collect();
        open.retain(|(_, open)| self.gap_after(open).is_some());
        open.sort_unstable_by_key(|(_, open)| open.first);
        let snapshot = if open.is_empty() {
            None
        } else {
            self.last_snapshot()
        };
        for (producer, open) in open {
            let later = snapshot
                .as_ref()
                .filter(|(offset, _)| *offset > open.last.last);
            let begun = later.map(|(offset, open)| (*offset, open.get(&producer).copied()));
            let next_abort = self
                .aborted
                .range((producer, open.last.last)..=(producer, i64::MAX));
            let next_abort = next_abort.map(|(_, entry)| entry.first_offset).next();
            match begun {
                _ if self.restore_abort(producer, &open, i64::MAX) => {}
                _ if next_abort.is_some() => {
                    self.restore_commit(producer, &open, next_abort.unwrap_or(0))
                }
                Some((at, first)) if first.is_none_or(|first| first > open.last.last) => {
                    self.restore_commit(producer, &open, first.unwrap_or(at));
                }
                // It was still open after the last gap.
                Some((at, _))
                    if self
                        .gaps
                        .last()
                        .is_some_and(|gap| !gap.offsets.contains(at) && gap.offsets.first < at) => {
                }
                _ => self.undecided.push((producer, open.first)),
            }
        }
        self.undecided.sort_unstable_by_key(|(_, first)| *first);
        (self.restored, self.undecided)
    }

    /// Ends the producer's open transaction if what it wrote at `offset` belongs to another.
    fn end_if_over(&mut self, producer: i64, offset: i64, is_aborted: bool) {
        let open = self.open.get(&producer).copied();
        let Some(open) = open.filter(|open| self.gap_after(open).is_some()) else {
            return;
        };
        if self.restore_abort(producer, &open, offset) {
            self.open.remove(&producer);
        } else if is_aborted && self.abort_of(producer, open.last.last).is_none() {
            // An abort that has no entry closes an empty transaction.
            let next = self.abort_of(producer, offset);
            self.restore_commit(
                producer,
                &open,
                next.map_or(offset, |next| next.first_offset),
            );
            self.open.remove(&producer);
        }
    }

    fn abort_of(&self, producer: i64, offset: i64) -> Option<AbortedTransaction> {
        let (_, entry) = (self
            .aborted
            .range((producer, offset)..=(producer, i64::MAX)))
        .next()?;
        (entry.first_offset <= offset).then_some(*entry)
    }

    /// The first gap after the transaction's last batch.
    fn gap_after(&self, open: &Open) -> Option<usize> {
        let index = (self.gaps).partition_point(|gap| gap.offsets.first <= open.last.last);
        (index < self.gaps.len()).then_some(index)
    }

    /// Restores the marker of a transaction that was aborted before offset `before`.
    fn restore_abort(&mut self, producer: i64, open: &Open, before: i64) -> bool {
        let marker = self
            .abort_of(producer, open.last.last)
            .map(|entry| entry.last_offset);
        let Some(offset) = marker.filter(|offset| *offset < before) else {
            return false;
        };
        let gaps = &self.gaps[..self.gaps.partition_point(|gap| gap.offsets.first <= offset)];
        if !gaps.last().is_some_and(|gap| gap.offsets.contains(offset)) {
            return false;
        }
        // An abort's offset is known and a commit's is not, so a commit makes way.
        if let Some(commit) = self
            .restored
            .insert(offset, marker_for(producer, open, offset, false))
        {
            let free = self.free_offset(gaps.len() - 1, offset);
            let moved = free.map(|offset| RestoredMarker {
                offset,
                ..commit.restored
            });
            match moved {
                Some(restored) => drop(
                    self.restored
                        .insert(restored.offset, Marker { restored, ..commit }),
                ),
                None => self
                    .undecided
                    .push((commit.restored.producer_id, commit.restored.first_offset)),
            }
        }
        true
    }

    /// Restores the marker of a transaction that ended before offset `before` and was not aborted.
    fn restore_commit(&mut self, producer: i64, open: &Open, before: i64) {
        let gaps = self.gap_after(open).unwrap_or(self.gaps.len())
            ..self.gaps.partition_point(|gap| gap.offsets.first < before);
        let offset = gaps.rev().find_map(|gap| self.free_offset(gap, before));
        match offset.filter(|_| self.knows_all_aborts) {
            Some(offset) => drop(
                self.restored
                    .insert(offset, marker_for(producer, open, offset, true)),
            ),
            None => self.undecided.push((producer, open.first)),
        }
    }

    /// The highest offset of a gap that no marker has yet. An open-ended gap ends at `before`.
    fn free_offset(&mut self, gap: usize, before: i64) -> Option<i64> {
        let gap = &mut self.gaps[gap];
        let highest = gap.free.unwrap_or(before.saturating_sub(1));
        let offset = (gap.offsets.first..=highest).rfind(|at| !self.restored.contains_key(at));
        gap.free = Some(offset.unwrap_or(gap.offsets.first).saturating_sub(1));
        offset
    }

    /// The newest intact snapshot's offset, and where each transaction that was open there began.
    fn last_snapshot(&self) -> Option<(i64, HashMap<i64, i64>)> {
        let names = (self.partition.listing).of(FileKind::ProducerSnapshot, FileState::Live);
        names.rev().find_map(|name| {
            let producers = ProducerSnapshot::read(self.partition.path_of(name))
                .ok()?
                .producers;
            let open = producers.iter().filter_map(|producer| {
                Some((producer.producer_id, producer.transaction_first_offset?))
            });
            Some((name.offset, open.collect()))
        })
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
            &Crc32c::detect().of(&covered).to_be_bytes(),
            &covered,
        ]
        .concat()
    }
}
