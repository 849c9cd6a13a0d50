//! The broker's way of loading a log, played through without changing anything.

use super::forecast::{LoadedSegment, Restart, SegmentFacts};
use crate::audit::survey::reader::{Reader, Source};
use crate::format::{frame, present};
use crate::{BatchHeader, Error};

/// The least that Kafka accepts in a length field.
const LEAST_LENGTH: i32 = 14;

pub(super) struct Loader<'a> {
    pub(super) facts: &'a [SegmentFacts],
    pub(super) index_interval: u32,
    pub(super) log_start: i64,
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
struct Held<'a> {
    facts: &'a SegmentFacts,
    size: u64,
    max_timestamp: i64,
    /// Known once it has been recovered.
    next_offset: Option<i64>,
}

enum Recovery<'a> {
    Done(Held<'a>),
    /// An offset that was to be indexed is not above the one before.
    OffsetsFall,
}

fn fails(segment: &SegmentFacts, reason: impl std::fmt::Display) -> Restart {
    let reason = format!("segment {}: {reason}", segment.file.base_offset());
    Restart::Fails { reason }
}

impl<'a> Loader<'a> {
    /// `recovery_point` is given for a start after a crash.
    pub(super) fn load(&self, recovery_point: Option<i64>) -> Loaded {
        let mut recovered = Vec::new();
        let restart = self.hold_all(recovery_point).and_then(|held| {
            let rebuilt = held.iter().filter(|segment| segment.next_offset.is_some());
            recovered.extend(rebuilt.map(|segment| segment.facts.file.base_offset()));
            self.finish(&held)
        });
        let restart = restart.unwrap_or_else(|other| other);
        Loaded { restart, recovered }
    }

    fn hold_all(&self, recovery_point: Option<i64>) -> Result<Vec<Held<'a>>, Restart> {
        if self.bad_checkpoint {
            let reason = "a small file of the partition cannot be parsed".to_owned();
            return Err(Restart::Fails { reason });
        }
        let held = self.facts.iter().map(|facts| self.open(facts));
        let mut held = held.collect::<Result<Vec<_>, _>>()?;
        let Some(point) = recovery_point else {
            return Ok(held);
        };
        let flushed = held.partition_point(|segment| segment.facts.file.base_offset() <= point);
        for index in flushed.saturating_sub(1)..held.len() {
            let before = held[index];
            held[index] = match self.recover(before.facts)? {
                Recovery::Done(after) => after,
                Recovery::OffsetsFall => Held::empty(before.facts),
            };
            if held[index].size < before.size {
                held.truncate(index + 1);
                break;
            }
        }
        Ok(held)
    }

    /// A segment that is recovered as it is opened loses its own tail, but no later segment goes.
    fn open(&self, facts: &'a SegmentFacts) -> Result<Held<'a>, Restart> {
        if !facts.is_rebuilt_on_load {
            return Ok(Held {
                facts,
                size: facts.length,
                max_timestamp: facts.last_time_slot.map_or(-1, |slot| slot.timestamp),
                next_offset: None,
            });
        }
        match self.recover(facts)? {
            Recovery::Done(held) => Ok(held),
            Recovery::OffsetsFall => {
                Err(fails(facts, "its offsets fall, so no index can be built"))
            }
        }
    }

    fn recover(&self, facts: &'a SegmentFacts) -> Result<Recovery<'a>, Restart> {
        let (base, size) = (
            facts.file.base_offset(),
            facts.invalid_from.unwrap_or(facts.length),
        );
        let mut held = Held {
            size,
            ..Held::empty(facts)
        };
        if facts.is_orderly {
            held.max_timestamp = facts.max_timestamp;
            held.next_offset = facts.next_offset.or(held.next_offset);
            return Ok(Recovery::Done(held));
        }
        let source = open_log(facts)?;
        let (mut indexed_at, mut indexed) = (0, None);
        let (mut time_offset, mut timed) = (base, (-1, None));
        for header in Headers::from(&source, 0).map_while(Result::ok) {
            let (position, last) = (header.position(), header.last_offset());
            if position >= size {
                break;
            }
            if !fits_index(last, base) {
                return Err(overflow(facts, &source));
            }
            if header.max_timestamp > held.max_timestamp {
                (held.max_timestamp, time_offset) = (header.max_timestamp, last);
            }
            if position - indexed_at > self.index_interval.into() {
                if indexed >= Some(last) || timed.1 > Some(time_offset) {
                    return Ok(Recovery::OffsetsFall);
                }
                (indexed_at, indexed) = (position, Some(last));
                if held.max_timestamp > timed.0 {
                    timed = (held.max_timestamp, Some(time_offset));
                }
            }
            held.next_offset = Some(header.next_offset());
        }
        Ok(match timed.1 > Some(time_offset) {
            true => Recovery::OffsetsFall,
            false => Recovery::Done(held),
        })
    }

    fn finish(&self, held: &[Held<'_>]) -> Result<Restart, Restart> {
        let end = held.last().map(|last| match last.next_offset {
            Some(next) => Ok(next),
            None => read_next_offset(last.facts),
        });
        let loaded = |segment: &Held<'_>| LoadedSegment {
            base_offset: segment.facts.file.base_offset(),
            size: segment.size,
            max_timestamp: present(segment.max_timestamp),
        };
        let (log_end_offset, segments) = match end.transpose()? {
            Some(end) if end >= self.log_start => (end, held.iter().map(loaded).collect()),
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
    fn empty(facts: &'a SegmentFacts) -> Self {
        Self {
            facts,
            size: 0,
            max_timestamp: -1,
            next_offset: Some(facts.file.base_offset()),
        }
    }
}

fn fits_index(offset: i64, base: i64) -> bool {
    (offset.checked_sub(base)).is_some_and(|relative| (0..=i32::MAX.into()).contains(&relative))
}

fn open_log(facts: &SegmentFacts) -> Result<Source, Restart> {
    Source::open(facts.file.path()).map_err(|error: Error| fails(facts, error.kind()))
}

/// The broker can split a segment only if its last batch is the one that overflows.
fn overflow(facts: &SegmentFacts, source: &Source) -> Restart {
    let base_offset = facts.file.base_offset();
    match Headers::from(source, 0).last() {
        Some(Ok(last))
            if last.last_offset() > base_offset && !fits_index(last.last_offset(), base_offset) =>
        {
            Restart::Splits { base_offset }
        }
        _ => fails(facts, "a batch has an offset that the index cannot hold"),
    }
}

/// The log end of a segment that was not recovered: the broker trusts its index's last slot.
fn read_next_offset(facts: &SegmentFacts) -> Result<i64, Restart> {
    let (source, base) = (open_log(facts)?, facts.file.base_offset());
    let (offset, position) =
        (facts.last_offset_slot).map_or((base, 0), |at| (at.offset, at.position));
    let mut next = None;
    for header in Headers::from(&source, position) {
        let header = header.map_err(|at| fails(facts, format!("no batch is at byte {at}")))?;
        if next.is_some() || header.last_offset() >= offset {
            next = Some(header.next_offset());
        }
    }
    Ok(next.unwrap_or(base))
}

/// Headers as a broker walks them, by their lengths alone. An error is where that makes it throw.
struct Headers<'a>(Reader<'a>, u64);

impl<'a> Headers<'a> {
    fn from(source: &'a Source, position: u64) -> Self {
        Self(Reader::new(source), position)
    }
}

impl Iterator for Headers<'_> {
    type Item = Result<BatchHeader, u64>;

    fn next(&mut self) -> Option<Self::Item> {
        let (position, source) = (std::mem::replace(&mut self.1, u64::MAX), self.0.source);
        if source.left(position) <= frame::PREFIX {
            return None;
        }
        source.pass(position);
        let mut head = self.0.head(position);
        if i32::from_be_bytes([head[8], head[9], head[10], head[11]]) < LEAST_LENGTH {
            return Some(Err(position));
        }
        // Any higher magic is read as 2.
        head[16] = (head[16] as i8).min(2) as u8;
        let header = BatchHeader::parse(&head, position);
        let end = Some(position + header.size()).filter(|end| *end <= source.length)?;
        self.1 = end;
        Some(Ok(header))
    }
}
