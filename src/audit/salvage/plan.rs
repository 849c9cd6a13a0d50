//! The first pass, which decides what is kept.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::markers::{Marker, Markers};
use super::writer::Origin;
use super::{Lost, Salvaged};
use crate::audit::survey::indexer::assumed_interval;
use crate::audit::survey::scan::Run;
use crate::audit::survey::walk::walk;
use crate::audit::survey::{Loss, Means, Piece, SegmentFiles, attested_ends, is_orphan};
use crate::audit::verify::{Code, Offsets};
use crate::{Error, FileKind, Partition, Result, SegmentFile};

/// What survives of one segment.
pub(super) struct Plan {
    pub(super) base: i64,
    pub(super) origin: Origin,
    /// Each with the offset after its last batch.
    pub(super) kept: Vec<(Range<u64>, i64)>,
}

pub(super) struct Planned {
    pub(super) segments: Vec<Plan>,
    pub(super) markers: BTreeMap<i64, Marker>,
    pub(super) salvaged: Salvaged,
}

struct Planner<'a> {
    partition: &'a Partition,
    is_running: bool,
    /// The offset after the sound batches so far.
    floor: i64,
    /// Files named below this offset have been accounted for.
    surveyed: i64,
    markers: Markers<'a>,
    salvaged: Salvaged,
}

/// A log that cannot be opened is an error: its records are not lost, only out of reach.
pub(super) fn plan(partition: &Partition, means: &Means<'_>) -> Result<Planned> {
    let mut planner = Planner {
        partition,
        is_running: partition.log_dir().is_broker_running(),
        floor: 0,
        surveyed: 0,
        markers: Markers::new(partition),
        salvaged: Salvaged::default(),
    };
    let ends = attested_ends(partition, planner.is_running);
    let files = partition.segments().iter().enumerate();
    let segments = files.map(|(index, file)| planner.segment(index, file, &ends, means));
    let segments = segments.collect::<Result<_>>()?;
    let (mut salvaged, (markers, undecided)) = (planner.salvaged, planner.markers.finish());
    salvaged.restored_markers = markers.values().map(|marker| marker.restored).collect();
    salvaged.undecided_transactions = undecided;
    Ok(Planned {
        segments,
        markers,
        salvaged,
    })
}

impl Planner<'_> {
    fn segment(
        &mut self,
        index: usize,
        file: &SegmentFile,
        ends: &[i64],
        means: &Means<'_>,
    ) -> Result<Plan> {
        self.note_removed_segment(file.base_offset());
        let (path, files) = (file.path(), SegmentFiles::open(file.path(), file.name)?);
        let witnesses = files.witnesses((self.partition, index), self.floor, ends, self.is_running);
        let modified = path.metadata().and_then(|file| file.modified());
        let mut plan = Plan {
            base: file.base_offset(),
            origin: Origin {
                path: path.to_owned(),
                modified: modified.map_err(|error| Error::io(error, path).listed())?,
                index_interval: assumed_interval(witnesses.least_index_gap()),
            },
            kept: Vec::new(),
        };
        let mut ends_in_loss = false;
        let walked = walk(&files.log, &witnesses, means, |piece| {
            ends_in_loss = matches!(piece, Piece::Lost(_));
            match piece {
                Piece::Sound(run) => self.keep(run, &mut plan),
                Piece::Lost(loss) => self.lose(path, loss),
            }
        });
        self.salvaged.undecoded_batches += walked.undecoded.map_or(0, |(.., count)| count);
        let (end, attested) = (self.floor.max(plan.base), witnesses.ends.iter().max());
        if let Some(attested) = attested.filter(|at| **at > end && !ends_in_loss) {
            let reason = "a producer snapshot or a checkpoint shows that the log once went further";
            self.lose_offsets(path, files.log.length, end..*attested, reason);
        }
        self.surveyed = self.floor.max(plan.base.saturating_add(1));
        Ok(plan)
    }

    /// Indexes that stand alone in a gap before `base` show that a log has been removed.
    fn note_removed_segment(&mut self, base: i64) {
        let named = &self.partition.listing.named;
        let later = named[named.partition_point(|name| name.offset < self.surveyed)..].iter();
        let mut in_gap = later.take_while(|name| name.offset < base && !self.is_running);
        if let Some(name) = in_gap.find(|name| is_orphan(self.partition, **name)) {
            let path = self.partition.path_of(name.with_kind(FileKind::Log));
            self.lose_offsets(
                &path,
                0,
                name.offset..base,
                "the log is missing, but its index is there",
            );
        }
    }

    fn keep(&mut self, run: &Run, plan: &mut Plan) {
        plan.base = plan.base.min(run.first);
        match plan.kept.last_mut() {
            Some((bytes, next)) if bytes.end == run.start => {
                (bytes.end, *next) = (run.end, run.next())
            }
            _ => plan.kept.push((run.start..run.end, run.next())),
        }
        self.floor = run.next();
        self.markers.sound(run);
        self.salvaged.batches += u64::from(run.batches);
        self.salvaged.records += u64::from(run.records);
        self.salvaged.bytes += run.end - run.start;
    }

    fn lose(&mut self, path: &Path, loss: Loss) {
        if let Some(offsets) = loss.offsets {
            self.markers.lost(offsets);
        }
        self.salvaged.lost.push(Lost {
            path: path.to_owned(),
            bytes: loss.bytes,
            offsets: loss.offsets,
            code: loss.code,
            message: loss.reason,
        });
    }

    /// For offsets of which no byte is left.
    fn lose_offsets(&mut self, path: &Path, position: u64, offsets: Range<i64>, reason: &str) {
        let mut loss = Loss::new(
            position..position,
            Code::MissingRecords,
            reason.into(),
            None,
        );
        loss.offsets = Some(Offsets::new(offsets.start, offsets.end - 1));
        self.lose(path, loss);
    }
}
