//! The record with a wrong timestamp, and who sent it.

use crate::audit::doctor::TimeUnit;
use crate::audit::doctor::dating::Reading;
use crate::display::Time;
use crate::retention::SegmentFacts;
use crate::{BatchHeader, Scratch, Segment};

#[derive(Clone, Copy, Debug)]
pub(super) struct Culprit {
    pub offset: i64,
    pub timestamp: i64,
    pub producer_id: Option<i64>,
}

impl Culprit {
    /// The first record that `is_wrong` in the first batch from `offset` on whose header is.
    pub fn find(log: &Segment, offset: i64, is_wrong: impl Fn(i64) -> bool) -> Option<Self> {
        let start = log.batches_from(offset).ok()?.position();
        let mut headers = log.headers_at(start).map_while(Result::ok);
        let header = headers.find(|header| header.max_timestamp().is_some_and(&is_wrong))?;
        Some(Self::in_batch(log, &header, is_wrong))
    }

    /// Compaction or damage can leave only the header to go by.
    pub fn in_batch(log: &Segment, header: &BatchHeader, is_wrong: impl Fn(i64) -> bool) -> Self {
        let record = || {
            let batch = log.batches_at(header.position()).next()?.ok()?;
            let mut scratch = Scratch::new();
            let records = batch.records(&mut scratch).ok()?.map_while(Result::ok);
            records
                .filter_map(|record| Some((record.offset(), record.timestamp()?)))
                .find(|(_, timestamp)| is_wrong(*timestamp))
        };
        let (offset, timestamp) = record().unwrap_or((header.offset, header.max_timestamp));
        Self {
            offset,
            timestamp,
            producer_id: header.producer_id(),
        }
    }

    /// For a segment whose batches cannot be reached.
    pub fn somewhere_in(segment: &SegmentFacts) -> Self {
        Self {
            offset: segment.base_offset,
            timestamp: segment.largest_timestamp,
            producer_id: None,
        }
    }

    pub fn in_unit(&self, now: i64) -> (Option<TimeUnit>, Option<i64>) {
        Reading::of(self.timestamp, now).in_unit().unzip()
    }

    /// Such as `Producer 7`.
    pub fn sender(&self) -> String {
        self.producer_id
            .map_or("A producer".to_owned(), |id| format!("Producer {id}"))
    }

    pub fn in_words(&self, now: i64) -> String {
        let Self {
            offset, timestamp, ..
        } = *self;
        let meaning = match Reading::of(timestamp, now).in_unit() {
            Some((unit, time)) => format!("As {unit} it is {}.", Time(time)),
            None => "No other unit makes that a plausible date.".to_owned(),
        };
        let date = Time(timestamp).to_string();
        let read_as = match date.strip_prefix('+').and_then(|far| far.split_once('-')) {
            Some((year, _)) => format!("in the year {year}"),
            None => format!("which is {date}"),
        };
        format!("Offset {offset} has timestamp {timestamp}, {read_as}. {meaning}")
    }
}
