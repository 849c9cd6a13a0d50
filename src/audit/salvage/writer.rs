//! Writes segments, with the indexes that a broker's recovery would give them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::target::{NewFile, Staging};
use crate::audit::survey::indexer::Indexer;
use crate::audit::survey::scan::Role;
use crate::disk::cursor::READ_SIZE;
use crate::files::LeaderEpoch;
use crate::{BatchHeader, ControlType, FileKind, FileName, FileState, Result, TimeEntry};

/// The most that waits in the page cache to be written.
const FLUSH_SIZE: u64 = 32 << 20;

/// The segment that is being copied.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) path: PathBuf,
    pub(super) modified: SystemTime,
    pub(super) index_interval: u32,
}

pub(super) struct Writer<'a> {
    staging: &'a Staging,
    segment: NewSegment,
    /// The first offset of each open transaction, by producer and in order.
    open: (HashMap<i64, i64>, BTreeSet<i64>),
    pub(super) next_offset: i64,
    /// Where each leader epoch starts, going by the batches.
    pub(super) epochs: Vec<LeaderEpoch>,
}

struct NewSegment {
    base: i64,
    origin: Origin,
    log: NewFile,
    unwritten: Vec<u8>,
    size: u64,
    flushed: u64,
    indexer: Indexer,
    offset_index: Vec<u8>,
    time_index: Vec<u8>,
    aborted: Vec<u8>,
}

pub(super) fn name(offset: i64, kind: FileKind) -> FileName {
    let state = FileState::Live;
    FileName {
        offset,
        kind,
        state,
    }
}

impl<'a> Writer<'a> {
    pub(super) fn new(staging: &'a Staging, base: i64, origin: Origin) -> Result<Self> {
        Ok(Self {
            staging,
            segment: NewSegment::create(staging, base, origin)?,
            open: Default::default(),
            next_offset: base,
            epochs: Vec::new(),
        })
    }

    /// Starts a segment at `base`, or as soon after it as the batches so far allow.
    pub(super) fn roll(&mut self, base: i64, origin: Origin) -> Result<()> {
        let base = base.max(self.next_offset);
        if base == self.segment.base {
            self.segment.origin = origin;
            return Ok(());
        }
        self.next_offset = base;
        let next = NewSegment::create(self.staging, base, origin)?;
        std::mem::replace(&mut self.segment, next).finish(self.staging)
    }

    /// Takes note of a batch whose bytes follow through [`Self::write`].
    pub(super) fn announce(&mut self, header: &BatchHeader, role: Role) -> Result<()> {
        let (last, limit) = (header.last_offset(), i32::MAX as u64);
        if last.abs_diff(self.segment.base) > limit || self.segment.size + header.size() > limit {
            let base = header.base_offset().unwrap_or(self.next_offset);
            self.roll(base, self.segment.origin.clone())?;
        }
        self.segment.index(header);
        self.next_offset = header.next_offset();
        let latest = self.epochs.last().map_or(-1, |entry| entry.epoch);
        if let Some(epoch) = header.leader_epoch().filter(|epoch| *epoch > latest) {
            let start_offset = header.offset;
            self.epochs.push(LeaderEpoch {
                epoch,
                start_offset,
            });
        }
        match role {
            Role::Plain => {}
            Role::Transactional { producer, .. } => {
                (self.open.1).insert(*self.open.0.entry(producer).or_insert(header.offset));
            }
            Role::Control { producer, kind } => self.end_transaction(producer, kind, last),
        }
        Ok(())
    }

    fn end_transaction(&mut self, producer: i64, kind: Option<ControlType>, marker: i64) {
        let Some(first) = self.open.0.remove(&producer) else {
            return;
        };
        self.open.1.remove(&first);
        if kind == Some(ControlType::Abort) {
            let stable = self.open.1.first().copied().unwrap_or(self.next_offset);
            let fields = [producer, first, marker, stable].map(i64::to_be_bytes);
            self.segment
                .aborted
                .extend([0, 0].iter().chain(fields.as_flattened()));
        }
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let segment = &mut self.segment;
        segment.unwritten.extend_from_slice(bytes);
        segment.size += bytes.len() as u64;
        if segment.unwritten.len() >= READ_SIZE {
            segment.log.append(&segment.unwritten)?;
            segment.unwritten.clear();
        }
        if segment.size - segment.flushed >= FLUSH_SIZE {
            segment.flushed = segment.size;
            segment.log.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.segment.finish(self.staging)
    }
}

impl NewSegment {
    fn create(staging: &Staging, base: i64, origin: Origin) -> Result<Self> {
        Ok(Self {
            base,
            log: staging.file(name(base, FileKind::Log), &origin.path)?,
            origin,
            unwritten: Vec::new(),
            size: 0,
            flushed: 0,
            indexer: Indexer::new(base),
            offset_index: Vec::new(),
            time_index: Vec::new(),
            aborted: Vec::new(),
        })
    }

    fn relative(&self, offset: i64) -> [u8; 4] {
        (offset.wrapping_sub(self.base) as i32).to_be_bytes()
    }

    fn index(&mut self, header: &BatchHeader) {
        if let Some((entry, timed)) =
            self.indexer
                .add(header, self.size, self.origin.index_interval)
        {
            let fields = [
                self.relative(entry.offset),
                (entry.position as i32).to_be_bytes(),
            ];
            self.offset_index.extend(fields.as_flattened());
            self.index_time(timed);
        }
    }

    fn index_time(&mut self, entry: Option<TimeEntry>) {
        if let Some(TimeEntry { timestamp, offset }) = entry {
            self.time_index.extend(timestamp.to_be_bytes());
            self.time_index.extend(self.relative(offset));
        }
    }

    fn finish(mut self, staging: &Staging) -> Result<()> {
        let last = self.indexer.time_entry();
        self.index_time(last);
        self.log.append(&self.unwritten)?;
        self.log.finish_dated(self.origin.modified)?;
        let source: &Path = &self.origin.path;
        let write = |kind, bytes: &[u8]| staging.write(name(self.base, kind), source, bytes);
        write(FileKind::OffsetIndex, &self.offset_index)?;
        write(FileKind::TimeIndex, &self.time_index)?;
        match self.aborted.is_empty() {
            true => Ok(()),
            false => write(FileKind::TransactionIndex, &self.aborted),
        }
    }
}
