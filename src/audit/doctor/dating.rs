//! The real age of records whose timestamps cannot be taken at their word.
//!
//! Every answer errs on the side of youth, since advice to delete rests on it.

use super::{DAY, HOUR, TimeUnit};
use crate::retention::{SegmentFacts, is_future};
use crate::{Result, Scratch, Segment, TimestampSource};

/// 2011, when Kafka came out. No broker wrote a file before that, and no unit is guessed below it.
const KAFKA_ERA: i64 = 1_293_840_000_000;
/// 1971. A replay of old data has dates after it; a count of seconds stays far below it.
const ANCIENT_BELOW: i64 = 365 * DAY;

/// What a stored timestamp can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    Plausible(i64),
    /// In this unit it is this plausible date.
    InUnit(TimeUnit, i64),
    Unknown,
}

impl Reading {
    pub fn of(timestamp: i64, now: i64) -> Self {
        if timestamp >= 0 && !is_future(timestamp, now) && !is_ancient(timestamp, now) {
            return Self::Plausible(timestamp);
        }
        let readings = [
            (TimeUnit::Seconds, timestamp.saturating_mul(1000)),
            (TimeUnit::Microseconds, timestamp / 1000),
            (TimeUnit::Nanoseconds, timestamp / 1_000_000),
        ];
        readings
            .into_iter()
            .find(|(_, time)| (KAFKA_ERA..now.saturating_add(DAY)).contains(time))
            .map_or(Self::Unknown, |(unit, time)| Self::InUnit(unit, time))
    }

    /// The latest moment that it can stand for.
    pub fn time(self) -> Option<i64> {
        match self {
            Self::InUnit(TimeUnit::Seconds, time) => Some(time.saturating_add(999)),
            Self::Plausible(time) | Self::InUnit(_, time) => Some(time),
            Self::Unknown => None,
        }
    }

    pub fn plausible(self) -> Option<i64> {
        self.time().filter(|_| matches!(self, Self::Plausible(_)))
    }

    pub fn in_unit(self) -> Option<(TimeUnit, i64)> {
        match self {
            Self::InUnit(unit, time) => Some((unit, time)),
            _ => None,
        }
    }
}

pub(super) fn is_ancient(timestamp: i64, now: i64) -> bool {
    (0..ANCIENT_BELOW).contains(&timestamp) && now > KAFKA_ERA
}

/// A modification time, unless a copy has plainly lost it. A copy may also have made it later.
pub(super) fn credible_mtime(modified: i64) -> Option<i64> {
    (modified >= KAFKA_ERA).then_some(modified)
}

/// The largest timestamp of a segment that has any.
pub(super) fn stamped(segment: &SegmentFacts) -> Option<i64> {
    (segment.timestamp_source != TimestampSource::Mtime).then_some(segment.largest_timestamp)
}

/// The date of a segment's newest record, as far as it shows without reading the records.
pub(super) fn estimate(segment: &SegmentFacts, now: i64) -> Option<i64> {
    stamped(segment)
        .and_then(|timestamp| Reading::of(timestamp, now).time())
        .or(segment.modified.and_then(credible_mtime))
}

/// The date of a segment's newest record, from every record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dated {
    /// `None` if it has a record that nothing dates.
    pub newest: Option<i64>,
    /// Whether a record with no usable date was taken to be no newer than a record after it.
    pub by_neighbours: bool,
}

/// Reads the records, and stops at the first date for which `is_too_new` holds.
///
/// `floor` is the newest date in the segments before: a modification time well below it is not real.
pub(super) fn date_records(
    segment: &Segment,
    now: i64,
    floor: i64,
    is_too_new: impl Fn(i64) -> bool,
) -> Result<Dated> {
    let (mut newest, mut waiting, mut by_neighbours) = (i64::MIN, false, false);
    let mut scratch = Scratch::new();
    let mut batches = segment.batches();
    while let Some(batch) = batches.next_lent() {
        let batch = batch?;
        if batch.header().is_control() {
            continue;
        }
        for record in batch.records(&mut scratch)? {
            match Reading::of(record?.timestamp().unwrap_or(-1), now).time() {
                Some(time) => {
                    newest = newest.max(time);
                    by_neighbours |= std::mem::take(&mut waiting);
                }
                None => waiting = true,
            }
        }
        if is_too_new(newest) {
            waiting = false;
            break;
        }
    }
    let written = segment
        .modified()
        .and_then(credible_mtime)
        .filter(|time| time.saturating_add(HOUR) >= floor.max(newest));
    Ok(Dated {
        newest: match waiting {
            true => written.map(|time| time.max(newest)),
            false => Some(newest),
        },
        by_neighbours: by_neighbours && written.is_none_or(is_too_new),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plausible_date_names_a_unit() {
        const NOW: i64 = 1_800_000_000_000;
        let unit = |timestamp| Reading::of(timestamp, NOW).in_unit();
        assert_eq!(unit(NOW / 1000), Some((TimeUnit::Seconds, NOW)));
        assert_eq!(unit(NOW * 1000), Some((TimeUnit::Microseconds, NOW)));
        assert_eq!(unit(NOW * 1_000_000), Some((TimeUnit::Nanoseconds, NOW)));
        let year_9999 = 253_402_300_799_000;
        for other in [-1, 0, 12_345, NOW + 2 * DAY, year_9999, i64::MAX, i64::MIN] {
            assert_eq!(Reading::of(other, NOW), Reading::Unknown, "{other}");
        }
        let year_1985 = 473_385_600_000;
        assert_eq!(Reading::of(year_1985, NOW), Reading::Plausible(year_1985));
    }
}
