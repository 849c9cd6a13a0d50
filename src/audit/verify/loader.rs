//! The broker's way of loading a log, played through without changing anything.

use std::collections::BTreeSet;

use super::forecast::{LoadedSegment, Restart, SegmentFacts};
use super::recovery::{self, Headers, Ledger, open_log};
use crate::format::present;

pub(super) struct Loader<'a> {
    pub(super) facts: &'a [SegmentFacts],
    pub(super) index_interval: u32,
    pub(super) log_start: i64,
    pub(super) snapshots: BTreeSet<i64>,
    pub(super) first_unstable: Option<i64>,
    pub(super) bad_checkpoint: bool,
}

#[derive(Clone)]
pub(super) struct Loaded {
    pub(super) restart: Restart,
    /// The base offsets of the segments whose indexes were rebuilt, in order.
    pub(super) recovered: Vec<i64>,
}

/// A segment in the broker's hands.
#[derive(Clone, Copy)]
pub(super) struct Held<'a> {
    pub(super) facts: &'a SegmentFacts,
    pub(super) size: u64,
    pub(super) max_timestamp: i64,
    /// Known once it has been recovered.
    pub(super) next_offset: Option<i64>,
}

struct Log<'a> {
    held: Vec<Held<'a>>,
    /// The offsets of the producer snapshots.
    snapshots: BTreeSet<i64>,
}

impl Log<'_> {
    /// The broker looks up where the oldest open transaction starts.
    fn look_up(&self, offset: i64) -> Result<(), Restart> {
        let before = &self.held[..self
            .held
            .partition_point(|segment| segment.base() <= offset)];
        let Some(Held { facts, .. }) = before.last().filter(|segment| segment.is_suspect()) else {
            return Ok(());
        };
        let source = open_log(facts)?;
        let entry = || source.segment.offset_index().ok()??.floor(offset).ok()?;
        let mut headers = Headers::from(&source, entry().map_or(0, |entry| entry.position));
        match headers
            .find(|header| header.is_err() || header.is_ok_and(|it| it.last_offset() >= offset))
        {
            Some(Err(position)) => Err(no_batch(facts, position)),
            _ => Ok(()),
        }
    }

    /// The broker drops the snapshots past `end`, and walks the headers from the newest one left.
    fn replay_producers(&mut self, end: i64) -> Result<(), Restart> {
        drop(self.snapshots.split_off(&end.saturating_add(1)));
        let start = self.snapshots.last().copied().unwrap_or(0);
        let replayed = &self.held[self.held.partition_point(|segment| segment.base() < start)..];
        for segment in replayed.iter().take_while(|segment| segment.base() < end) {
            let facts = segment.facts;
            if segment.is_suspect() {
                let (source, mut ledger) = (open_log(facts)?, Ledger::before(facts, false));
                for header in Headers::from(&source, 0) {
                    let header = header.map_err(|position| no_batch(facts, position))?;
                    ledger
                        .observe(&header, &source)
                        .map_err(|reason| fails(facts, reason))?;
                }
            }
        }
        Ok(())
    }
}

fn no_batch(segment: &SegmentFacts, position: u64) -> Restart {
    fails(segment, format!("no batch is at byte {position}"))
}

pub(super) fn fails(segment: &SegmentFacts, reason: impl std::fmt::Display) -> Restart {
    let reason = format!("segment {}: {reason}", segment.file.base_offset());
    Restart::Fails { reason }
}

impl<'a> Loader<'a> {
    /// `recovery_point` is given for a start after a crash.
    pub(super) fn load(&self, recovery_point: Option<i64>) -> Loaded {
        let mut recovered = Vec::new();
        let restart = self.hold_all(recovery_point).and_then(|log| {
            let rebuilt = log
                .held
                .iter()
                .filter(|segment| segment.next_offset.is_some());
            recovered.extend(rebuilt.map(|segment| segment.base()));
            self.finish(log)
        });
        let restart = restart.unwrap_or_else(|other| other);
        Loaded { restart, recovered }
    }

    fn hold_all(&self, recovery_point: Option<i64>) -> Result<Log<'a>, Restart> {
        if self.bad_checkpoint {
            let reason = "a small file of the partition cannot be parsed".to_owned();
            return Err(Restart::Fails { reason });
        }
        let (held, snapshots) = (Vec::new(), self.snapshots.clone());
        let mut log = Log { held, snapshots };
        for facts in self.facts {
            log.held.push(Held::unchecked(facts));
            // Recovery at this point cuts the segment's own tail, but no later segment goes.
            if facts.is_rebuilt_on_load && !self.recover(log.held.len() - 1, &mut log)? {
                return Err(fails(facts, "its offsets fall, so no index can be built"));
            }
        }
        let Some(point) = recovery_point else {
            return Ok(log);
        };
        let flushed = (log.held).partition_point(|segment| segment.base() <= point);
        for index in flushed.saturating_sub(1)..log.held.len() {
            let size = log.held[index].size;
            self.recover(index, &mut log)?;
            if log.held[index].size < size {
                log.held.truncate(index + 1);
                break;
            }
        }
        Ok(log)
    }

    /// `false` if the segment's offsets fall, which leaves it empty.
    fn recover(&self, index: usize, log: &mut Log<'a>) -> Result<bool, Restart> {
        let facts = log.held[index].facts;
        log.replay_producers(facts.file.base_offset())?;
        let recovered = recovery::recover(facts, self.index_interval)?;
        log.held[index] = recovered.unwrap_or(Held::empty(facts));
        log.snapshots.extend(log.held[index].next_offset);
        Ok(recovered.is_some())
    }

    fn finish(&self, mut log: Log<'_>) -> Result<Restart, Restart> {
        let end = log.held.last().map(|last| match last.next_offset {
            Some(next) => Ok(next),
            None => read_next_offset(last.facts),
        });
        let loaded = |segment: &Held<'_>| LoadedSegment {
            base_offset: segment.base(),
            size: segment.size,
            max_timestamp: present(segment.max_timestamp),
        };
        let (log_end_offset, segments) = match end.transpose()? {
            Some(end) if end >= self.log_start => {
                // With no snapshot at all, it takes the log for one that has no producers.
                if !log.snapshots.is_empty() {
                    log.replay_producers(end)?;
                }
                if let Some(offset) = self.first_unstable.filter(|offset| *offset < end) {
                    log.look_up(offset)?;
                }
                (end, log.held.iter().map(loaded).collect())
            }
            // A log that ends below its start is deleted whole.
            _ => {
                let empty = LoadedSegment {
                    base_offset: self.log_start,
                    size: 0,
                    max_timestamp: None,
                };
                (self.log_start, vec![empty])
            }
        };
        Ok(Restart::Loads {
            log_end_offset,
            segments,
        })
    }
}

impl<'a> Held<'a> {
    /// Whether the broker may stumble over it.
    fn is_suspect(&self) -> bool {
        self.next_offset.is_none() && (self.facts.invalid_from.is_some() || !self.facts.is_orderly)
    }

    fn base(&self) -> i64 {
        self.facts.file.base_offset()
    }

    /// The broker believes the last slot of the time index.
    fn unchecked(facts: &'a SegmentFacts) -> Self {
        Self {
            facts,
            size: facts.length,
            max_timestamp: facts.last_time_slot.map_or(-1, |slot| slot.timestamp),
            next_offset: None,
        }
    }

    pub(super) fn empty(facts: &'a SegmentFacts) -> Self {
        Self {
            facts,
            size: 0,
            max_timestamp: -1,
            next_offset: Some(facts.file.base_offset()),
        }
    }
}

/// The log end of a segment that was not recovered: the broker trusts its index's last slot.
fn read_next_offset(facts: &SegmentFacts) -> Result<i64, Restart> {
    let (source, base) = (open_log(facts)?, facts.file.base_offset());
    let (offset, position) =
        (facts.last_offset_slot).map_or((base, 0), |at| (at.offset, at.position));
    let mut next = None;
    for header in Headers::from(&source, position) {
        let header = header.map_err(|at| no_batch(facts, at))?;
        if next.is_some() || header.last_offset() >= offset {
            next = Some(header.next_offset());
        }
    }
    Ok(next.unwrap_or(base))
}
