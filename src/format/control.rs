//! The records of control batches.

use nom::number::complete::{be_i16, be_i32};
use nom::sequence::Tuple;

use super::Parsed;
use crate::{Batch, Record, Result, Scratch};

/// What a control record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ControlType {
    /// Ends a transaction and discards its records.
    Abort,
    /// Ends a transaction and keeps its records.
    Commit,
    /// A new leader of the metadata log.
    LeaderChange,
    /// The start of a KRaft snapshot.
    SnapshotHeader,
    /// The end of a KRaft snapshot.
    SnapshotFooter,
    /// The version of the KRaft protocol.
    KRaftVersion,
    /// The voters of the metadata log.
    KRaftVoters,
    /// A type from a newer broker.
    Unknown(i16),
}

/// A record of a control batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ControlRecord {
    /// What the record is.
    pub kind: ControlType,
    /// For a transaction marker, the epoch of the coordinator that wrote it.
    pub coordinator_epoch: Option<i32>,
}

impl ControlRecord {
    /// Reads a record of a control batch. `None` if it is too short or has a negative version.
    pub fn parse(record: &Record<'_>) -> Option<Self> {
        let key: Parsed<'_, _> = (be_i16, be_i16).parse(record.key()?);
        let kind = match key.ok().filter(|(_, (version, _))| *version >= 0)?.1.1 {
            0 => ControlType::Abort,
            1 => ControlType::Commit,
            2 => ControlType::LeaderChange,
            3 => ControlType::SnapshotHeader,
            4 => ControlType::SnapshotFooter,
            5 => ControlType::KRaftVersion,
            6 => ControlType::KRaftVoters,
            other => ControlType::Unknown(other),
        };
        let mut coordinator_epoch = None;
        if matches!(kind, ControlType::Abort | ControlType::Commit) {
            let value: Parsed<'_, _> = (be_i16, be_i32).parse(record.value()?);
            coordinator_epoch = Some(value.ok().filter(|(_, (version, _))| *version >= 0)?.1.1);
        }
        Some(Self {
            kind,
            coordinator_epoch,
        })
    }
}

impl Batch<'_> {
    /// The first control record. `None` for a data batch, and for one that the cleaner emptied.
    pub fn control(&self, scratch: &mut Scratch) -> Result<Option<ControlRecord>> {
        if !self.header().is_control() {
            return Ok(None);
        }
        let Some(record) = self.records(scratch)?.next().transpose()? else {
            return Ok(None);
        };
        let control = ControlRecord::parse(&record);
        control
            .map(Some)
            .ok_or_else(|| self.place.flawed(0, &"it is not a valid control record"))
    }
}
