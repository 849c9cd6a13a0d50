//! Copies what survives of a damaged partition into a new directory that a broker can start on.
//!
//! ```
//! # let place = tempfile::tempdir()?;
//! # let new_dir = place.path().join("orders-0");
//! let salvaged = kafka_segment::audit::salvage::salvage("testdata/broker/data/orders-0", new_dir)?;
//! for lost in &salvaged.lost {
//!     println!("{}: bytes {:?}, {:?}", lost.path.display(), lost.bytes, lost.offsets);
//! }
//! assert!(salvaged.is_lossless());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy;
mod markers;
mod report;
mod small_files;
mod target;
mod writer;

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use copy::{Copier, Plan};
use markers::Markers;
pub use report::{Lost, RestoredMarker, Salvaged, UndecidedTransaction};
use target::Staging;
use writer::{Origin, Writer};

use super::survey::walk::walk;
use super::survey::{Means, Piece, SegmentFiles, attested_ends, is_orphan};
use super::verify::{Code, Offsets, assumed_interval};
use crate::{Error, FileKind, Partition, Result, Scratch};

/// Copies each sound batch of `partition`, unchanged, into `new_dir`, and rebuilds the indexes.
///
/// `new_dir` must be missing or empty, and outside the partition and its log directory. It appears
/// only once it is complete and on disk. The source is never changed.
pub fn salvage(partition: impl AsRef<Path>, new_dir: impl AsRef<Path>) -> Result<Salvaged> {
    salvage_with_progress(partition, new_dir, |_, _| {})
}

/// As [`salvage`]. `progress` gets the work that is done and the work in all, in bytes read.
pub fn salvage_with_progress(
    partition: impl AsRef<Path>,
    new_dir: impl AsRef<Path>,
    progress: impl Fn(u64, u64) + Sync,
) -> Result<Salvaged> {
    let partition = Partition::open(partition)?;
    if partition.segments().is_empty() {
        let reason = "no segment is here; give one partition's directory";
        return Err(Error::invalid_input(reason).in_file(partition.path()));
    }
    let staging = Staging::create(&partition, target::check(&partition, new_dir.as_ref())?)?;
    let sizes = partition
        .segments()
        .iter()
        .flat_map(|file| file.path().metadata());
    let (total, done) = (
        2 * sizes.map(|file| file.len()).sum::<u64>(),
        AtomicU64::new(0),
    );
    let advance = |bytes| {
        progress(
            total.min(done.fetch_add(bytes, Ordering::Relaxed) + bytes),
            total,
        )
    };

    let large = Mutex::default();
    let mut planner = Planner {
        partition: &partition,
        means: Means::new(&large, &advance, true),
        is_running: partition.log_dir().is_broker_running(),
        ends: attested_ends(&partition),
        floor: 0,
        surveyed: 0,
        markers: Markers::new(&partition),
        salvaged: Salvaged::default(),
    };
    let plans = (0..partition.segments().len()).map(|index| planner.plan(index));
    let plans = plans.collect::<Result<Vec<Plan>>>()?;
    let (mut salvaged, (markers, undecided)) = (planner.salvaged, planner.markers.finish());
    salvaged.restored_markers = markers.values().map(|marker| marker.restored).collect();
    salvaged.undecided_transactions = undecided;

    let (first, checkpoint) = (&plans[0], small_files::leader_epochs(&partition));
    let mut copier = Copier {
        writer: Writer::new(&staging, first.base, first.origin.clone())?,
        markers,
        checkpoint: checkpoint.as_deref().unwrap_or_default(),
        scratch: Scratch::with_limit(1 << 20),
    };
    plans
        .iter()
        .try_for_each(|plan| copier.copy(plan, &advance))?;
    copier.restore_markers_before(i64::MAX)?;
    let (writer, like) = (copier.writer, &first.origin.path);
    salvaged.log_start_offset = partition.log_start_offset().unwrap_or(first.base);
    salvaged.log_end_offset = writer.next_offset;
    let epochs = checkpoint.as_ref().unwrap_or(&writer.epochs);
    small_files::write_leader_epochs(&staging, like, epochs, writer.next_offset)?;
    small_files::write_empty_snapshot(&staging, like, first.base)?;
    writer.finish()?;
    salvaged.left_out = small_files::copy_others(&partition, &staging)?;
    staging.publish()?;
    Ok(salvaged)
}

/// The first pass, which decides what is kept.
struct Planner<'a> {
    partition: &'a Partition,
    means: Means<'a>,
    is_running: bool,
    ends: Vec<i64>,
    /// The offset after the sound batches so far.
    floor: i64,
    /// Files named below this offset have been accounted for.
    surveyed: i64,
    markers: Markers<'a>,
    salvaged: Salvaged,
}

impl Planner<'_> {
    /// Indexes that stand alone in a gap before `base` show that a log has been removed.
    fn note_removed_segment(&mut self, base: i64) {
        let named = &self.partition.listing.named;
        let in_gap = named[named.partition_point(|name| name.offset < self.surveyed)..].iter();
        let orphan = (in_gap.take_while(|name| name.offset < base))
            .find(|name| is_orphan(self.partition, **name));
        if let Some(name) = orphan.filter(|_| !self.is_running) {
            let path = self.partition.path_of(name.with_kind(FileKind::Log));
            let (offsets, reason) = (
                Offsets::new(name.offset, base - 1),
                "the log is missing, but its index is there",
            );
            self.markers.lost(offsets);
            self.salvaged.lose(
                &path,
                Code::MissingRecords,
                reason.into(),
                0..0,
                Some(offsets),
            );
        }
    }

    /// A log that cannot be opened is an error: its records are not lost, only out of reach.
    fn plan(&mut self, index: usize) -> Result<Plan> {
        let file = &self.partition.segments()[index];
        self.note_removed_segment(file.base_offset());
        let (path, files) = (file.path(), SegmentFiles::open(file.path(), file.name)?);
        let ends = if self.is_running {
            Vec::new()
        } else {
            self.ends.clone()
        };
        let witnesses =
            files.witnesses((self.partition, index), self.floor, &ends, self.is_running);
        let modified = path.metadata().and_then(|file| file.modified());
        let mut plan = Plan {
            base: file.base_offset(),
            origin: Origin {
                path: path.to_owned(),
                modified: modified.unwrap_or(SystemTime::now()),
                index_interval: assumed_interval(witnesses.least_index_gap()),
            },
            kept: Vec::new(),
        };
        let (mut ends_in_loss, salvaged) = (false, &mut self.salvaged);
        walk(&files.log, &witnesses, &self.means, |piece| {
            ends_in_loss = matches!(piece, Piece::Lost(_));
            match piece {
                Piece::Sound(run) => {
                    plan.base = plan.base.min(run.first);
                    match plan
                        .kept
                        .last_mut()
                        .filter(|(bytes, _)| bytes.end == run.start)
                    {
                        Some((bytes, next)) => (bytes.end, *next) = (run.end, run.next()),
                        None => plan.kept.push((run.start..run.end, run.next())),
                    }
                    self.floor = run.next();
                    self.markers.sound(run);
                    salvaged.keep(run);
                }
                Piece::Lost(loss) => {
                    loss.offsets
                        .into_iter()
                        .for_each(|lost| self.markers.lost(lost));
                    salvaged.lose(path, loss.code, loss.reason, loss.bytes, loss.offsets);
                }
            }
        });
        let end = self.floor.max(plan.base);
        if let Some(&attested) = witnesses
            .ends
            .iter()
            .max()
            .filter(|at| **at > end && !ends_in_loss)
        {
            let (offsets, at) = (Offsets::new(end, attested - 1), files.log.length);
            let reason = "a producer snapshot or a checkpoint shows that the log once went further";
            self.markers.lost(offsets);
            salvaged.lose(
                path,
                Code::MissingRecords,
                reason.into(),
                at..at,
                Some(offsets),
            );
        }
        self.surveyed = self.floor.max(plan.base.saturating_add(1));
        Ok(plan)
    }
}
