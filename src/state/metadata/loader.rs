//! Which records of a snapshot and of the metadata log apply, and whether any are missing.

use super::image::Image;
use crate::state::Replay;
use crate::state::layout::control::SnapshotHeader;
use crate::state::layout::metadata::MetadataRecord;
use crate::state::layout::{Layout, Reader};
use crate::state::replay::{Machine, Origin, error_in};
use crate::{Batch, BatchHeader, ControlType, Record};

#[derive(Default)]
pub(super) struct Loader {
    pub image: Image,
    /// The first log offset that the snapshot does not cover. `None` while the snapshot is being read.
    log_from: Option<i64>,
    pub next_offset: i64,
    pub snapshot_end: Option<i64>,
    /// The time of the last record that the snapshot covers.
    pub snapshot_time: Option<i64>,
    /// The errors of snapshots that were passed over, if an older one and the log made up for them.
    pub made_up_for: u64,
    /// Whether the last batch was a snapshot's footer.
    pub at_footer: bool,
    /// The values of the records in an open transaction.
    pub transaction: Option<Vec<Vec<u8>>>,
}

impl Loader {
    pub fn without_snapshot() -> Self {
        Self {
            log_from: Some(0),
            ..Self::default()
        }
    }

    pub fn start_log_after_snapshot(&mut self, end: i64) {
        (self.snapshot_end, self.log_from, self.next_offset) = (Some(end), Some(end), end);
    }

    fn apply_now(
        &mut self,
        decoded: MetadataRecord<'_>,
        record: &Record<'_>,
        batch: &Batch<'_>,
        replay: &mut Replay,
    ) {
        // A snapshot's timestamps tell when it was taken, not when anything in it happened.
        let time = record.timestamp().filter(|_| self.log_from.is_some());
        if let Err(missing) = self.image.apply(decoded, time) {
            let offset = record.offset();
            replay.fail(error_in(
                batch,
                format!("the record at offset {offset} changes an unknown {missing}"),
            ));
        }
    }
}

pub(super) fn gap(expected: i64, found: i64) -> String {
    format!("gap in the metadata: expected offset {expected}, found {found}")
}

impl Machine for Loader {
    fn begin(&mut self, batch: &Batch<'_>, replay: &mut Replay) {
        let header = batch.header();
        self.at_footer = false;
        let (expected, found) = (
            self.next_offset,
            header.base_offset().unwrap_or(header.last_offset()),
        );
        let straddles_snapshot = self.log_from == Some(expected) && found < expected;
        if found != expected && !straddles_snapshot {
            replay.fail(error_in(batch, gap(expected, found)));
        }
        self.next_offset = header.next_offset();
    }

    fn control(&mut self, kind: ControlType, record: &Record<'_>, _: &BatchHeader) {
        self.at_footer = kind == ControlType::SnapshotFooter;
        if kind == ControlType::SnapshotHeader {
            let header =
                SnapshotHeader::read_at(&mut Reader::new(record.value().unwrap_or_default()), 0);
            self.snapshot_time = header
                .ok()
                .map(|header| header.last_contained_log_timestamp);
        }
    }

    fn apply(&mut self, record: &Record<'_>, origin: &Origin<'_>, replay: &mut Replay) {
        if self.log_from.is_some_and(|from| record.offset() < from) {
            return;
        }
        let value = record.value().unwrap_or_default();
        match (
            replay.read(value, MetadataRecord::read),
            &mut self.transaction,
        ) {
            (Err(fault), _) => replay.skip(&fault, origin.batch, record.offset()),
            (Ok(MetadataRecord::Begin(_)), _) => self.transaction = Some(Vec::new()),
            (Ok(MetadataRecord::Abort(_)), _) => self.transaction = None,
            (Ok(MetadataRecord::End(_)), _) => {
                for value in self.transaction.take().unwrap_or_default() {
                    if let Ok(decoded) = MetadataRecord::read(&mut Reader::new(&value)) {
                        self.apply_now(decoded, record, origin.batch, replay);
                    }
                }
            }
            (Ok(_), Some(held)) => held.push(value.to_vec()),
            (Ok(decoded), None) => self.apply_now(decoded, record, origin.batch, replay),
        }
    }
}
