//! The hot loop: checksums and decodes batches until one is not sound.

use std::ops::Range;

use super::Witnesses;
use super::reader::Reader;
use crate::format::batch::{Batch, Place, Storage};
use crate::format::checksum::Crc;
use crate::format::frame::{self, Fault};
use crate::{BatchHeader, ControlType, Error, ErrorKind, OffsetEntry, Result, Scratch, TimeEntry};

/// What a batch is to a transaction or a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Transactional {
        producer: i64,
        epoch: i16,
    },
    /// Its type is `None` once the cleaner has emptied it.
    Control {
        producer: i64,
        kind: Option<ControlType>,
    },
}

impl Role {
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8], header: &BatchHeader, scratch: &mut Scratch) -> Result<Self> {
        let kind = match header.is_control() {
            true => borrowed(bytes, 0, None)
                .control(scratch)?
                .map(|control| control.kind),
            false => None,
        };
        Ok(Self::of_header(header, kind))
    }

    #[inline(always)]
    pub(crate) fn of_header(header: &BatchHeader, kind: Option<ControlType>) -> Self {
        let producer = header.producer_id().unwrap_or(-1);
        if header.is_control() {
            Self::Control { producer, kind }
        } else if header.is_transactional() && header.count > 0 {
            let epoch = header.producer_epoch().unwrap_or(-1);
            Self::Transactional { producer, epoch }
        } else {
            Self::Plain
        }
    }
}

/// Sound batches with consecutive offsets. A batch that an index names always starts a run, and
/// one whose offsets are in any doubt is a run of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) first: i64,
    pub(crate) last: i64,
    /// The last offset and the timestamp of its first batch.
    pub(crate) head: TimeEntry,
    pub(crate) max_timestamp: i64,
    pub(crate) batches: u32,
    pub(crate) records: u32,
    pub(crate) leader_epoch: i32,
    pub(crate) role: Role,
}

impl Run {
    #[inline(always)]
    pub(super) fn of(header: &BatchHeader, first: i64, records: u32, role: Role) -> Self {
        Self {
            start: header.position(),
            end: header.position() + header.size(),
            first,
            last: header.last_offset(),
            head: TimeEntry {
                timestamp: header.max_timestamp,
                offset: header.last_offset(),
            },
            max_timestamp: header.max_timestamp,
            batches: 1,
            records,
            leader_epoch: header.leader_epoch().unwrap_or(-1),
            role,
        }
    }

    pub(crate) fn next(&self) -> i64 {
        self.last.saturating_add(1)
    }

    /// How many offsets it takes up.
    pub(super) fn span(&self) -> i64 {
        self.last.wrapping_sub(self.first).saturating_add(1).max(1)
    }
}

/// Why a scan ended where it did.
#[derive(Debug)]
pub(super) enum Stop {
    Limit,
    Fault(Fault),
    /// The batch may be sound, but is beyond this scan's means.
    Beyond(Error),
    /// The checksum is right and the records are not.
    Undecodable(BatchHeader, Error),
}

#[derive(Debug)]
pub(super) struct Scanned {
    pub(super) bytes: Range<u64>,
    pub(super) runs: Vec<Run>,
    pub(super) stop: Stop,
}

/// Scans the batches that start in `bytes`, as long as none is above `largest` bytes.
pub(super) fn scan(
    (reader, scratch): (&mut Reader<'_>, &mut Scratch),
    witnesses: &Witnesses<'_>,
    bytes: Range<u64>,
    largest: usize,
) -> Scanned {
    let mut runs = Runs::new(witnesses);
    let (mut position, mut wanted) = (bytes.start, frame::HEADER);
    let stop = loop {
        let left = reader.source.left(position);
        let window = reader.until(position, wanted, bytes.end);
        let (before, cut_short) = (position, window.len() < wanted.min(left));
        match scan_window(
            window,
            &mut position,
            bytes.end,
            largest,
            scratch,
            &mut runs,
        ) {
            Stop::Fault(Fault::Short { needed })
                if needed <= reader.source.left(position) && !(cut_short && before == position) =>
            {
                if needed > largest {
                    break Stop::Beyond(ErrorKind::LimitExceeded { limit: largest }.into());
                }
                wanted = needed;
            }
            stop => break stop,
        }
    };
    Scanned {
        bytes: bytes.start..position,
        runs: runs.finish(),
        stop,
    }
}

#[inline(never)]
fn scan_window(
    mut rest: &[u8],
    reached: &mut u64,
    limit: u64,
    largest: usize,
    scratch: &mut Scratch,
    runs: &mut Runs<'_>,
) -> Stop {
    let (crc, mut position) = (Some(Crc::detect()), *reached);
    let stop = loop {
        if position >= limit {
            break Stop::Limit;
        }

        let bytes = match frame::split(&rest[..rest.len().min(largest)], crc) {
            Ok(bytes) => bytes,
            Err(fault) => break Stop::Fault(fault),
        };
        let added =
            decode(&borrowed(bytes, position, crc), scratch).and_then(|(header, first, count)| {
                match runs.extend(&header, first, count) {
                    true => Ok(()),
                    false => runs.begin((bytes, position), first, count, scratch),
                }
            });
        if let Err(error) = added {
            break match error.is_damage() {
                true => Stop::Undecodable(BatchHeader::parse(bytes, position), error),
                false => Stop::Beyond(error),
            };
        }
        rest = &rest[bytes.len()..];
        position += bytes.len() as u64;
    };
    *reached = position;
    stop
}

#[inline(always)]
fn borrowed(bytes: &[u8], position: u64, crc: Option<Crc>) -> Batch<'_> {
    Batch {
        storage: Storage::Borrowed(bytes),
        place: Place {
            path: None,
            position,
        },
        crc,
    }
}

/// Gives the header, the first offset and the number of records.
///
/// It decodes every record, and checks that their offsets rise within what the header spans.
#[inline(always)]
fn decode(batch: &Batch<'_>, scratch: &mut Scratch) -> Result<(BatchHeader, i64, u32)> {
    // Distances wrap, so that a damaged base offset is left for the order check to find.
    let (mut lowest, mut highest, mut count, mut rises) = (0i64, 0i64, 0u32, true);
    for record in batch.records(scratch)? {
        let offset = record?.offset();
        match count {
            0 => lowest = offset,
            _ => rises &= offset.wrapping_sub(highest) > 0,
        }
        (highest, count) = (offset, count.wrapping_add(1));
    }
    // Read only now, the header's fields take no registers from the loop.
    let header = batch.header();
    let (first, last) = (header.base_offset().unwrap_or(lowest), header.last_offset());
    let (before, after) = (lowest.wrapping_sub(first), last.wrapping_sub(highest));
    let is_spanned = match count {
        0 => last.wrapping_sub(first) >= 0,
        _ => before >= 0 && (after == 0 || (after > 0 && header.magic() == 2)),
    };
    if !(rises && is_spanned) {
        return Err(disorder());
    }
    Ok((header, first, count))
}

#[cold]
fn disorder() -> Error {
    Error::malformed("the offsets of its records are out of order, or are not those of its header")
}

/// A chunk has about this many runs at Kafka's default index interval.
const FEW_RUNS: usize = 72;

/// Joins batches into runs.
struct Runs<'a> {
    done: Vec<Run>,
    /// The run that the next batch may join.
    open: Option<Run>,
    /// The offset after the highest one so far.
    high: Option<i64>,
    offsets: &'a [OffsetEntry],
    times: &'a [TimeEntry],
    /// The next position and the next offset that an index names.
    named: (u64, i64),
}

impl<'a> Runs<'a> {
    fn new(witnesses: &Witnesses<'a>) -> Self {
        Self {
            done: Vec::with_capacity(FEW_RUNS),
            open: None,
            high: None,
            offsets: witnesses.offsets,
            times: witnesses.times,
            named: (0, 0),
        }
    }

    /// Adds a batch to the open run, if it belongs there.
    #[inline(always)]
    fn extend(&mut self, header: &BatchHeader, first: i64, records: u32) -> bool {
        let Some(run) = &mut self.open else {
            return false;
        };
        let belongs = (first == run.last.wrapping_add(1))
            & (header.position() < self.named.0)
            & (header.last_offset() < self.named.1)
            & (header.leader_epoch().unwrap_or(-1) == run.leader_epoch)
            & !(header.is_transactional() | header.is_control());
        if belongs {
            (run.end, run.last) = (header.position() + header.size(), header.last_offset());
            run.max_timestamp = run.max_timestamp.max(header.max_timestamp);
            run.batches += 1;
            run.records = run.records.wrapping_add(records);
        }
        belongs
    }

    /// Starts a run. Out of line, so that the loop keeps only what [`Self::extend`] needs.
    #[inline(never)]
    fn begin(
        &mut self,
        (bytes, position): (&[u8], u64),
        first: i64,
        records: u32,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let header = BatchHeader::parse(bytes, position);
        let batch = Run::of(&header, first, records, Role::of(bytes, &header, scratch)?);
        if let Some(run) = self.open.take() {
            self.high = Some(run.next());
            self.done.push(run);
        }
        if self.high == Some(batch.first) && matches!(batch.role, Role::Plain) {
            skip_while(&mut self.offsets, |entry| entry.position <= batch.start);
            skip_while(&mut self.times, |entry| entry.offset <= batch.last);
            self.named = (
                self.offsets.first().map_or(u64::MAX, |next| next.position),
                self.times.first().map_or(i64::MAX, |next| next.offset),
            );
            self.open = Some(batch);
        } else {
            self.high = self.high.max(Some(batch.next()));
            self.done.push(batch);
        }
        Ok(())
    }

    fn finish(mut self) -> Vec<Run> {
        self.done.extend(self.open);
        self.done
    }
}

/// Drops the sorted entries that are `passed`. Mostly there is at most one.
#[inline(always)]
fn skip_while<E>(entries: &mut &[E], passed: impl Fn(&E) -> bool) {
    let count = match entries {
        [_, second, ..] if passed(second) => entries.partition_point(passed),
        [first, ..] => usize::from(passed(first)),
        [] => 0,
    };
    *entries = &entries[count..];
}
