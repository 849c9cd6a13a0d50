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
mod plan;
mod report;
mod small_files;
mod target;
mod writer;

use std::path::Path;

use std::sync::atomic::{AtomicU64, Ordering};

use copy::Copier;
use plan::Planned;
pub use report::{Lost, RestoredMarker, Salvaged, UndecidedTransaction};
use target::Staging;
use writer::Writer;

use super::survey::Means;
use crate::format::codec::SharedScratch;
use crate::{Error, Partition, Result, Scratch};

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
    let files = partition
        .segments()
        .iter()
        .flat_map(|file| file.path().metadata());
    // Each byte is read once to be judged, and once to be copied.
    let total = 2 * files.map(|file| file.len()).sum::<u64>();
    let done = AtomicU64::new(0);
    let advance = |bytes| {
        let done = done.fetch_add(bytes, Ordering::Relaxed) + bytes;
        progress(done.min(total), total);
    };
    let planned = plan::plan(
        &partition,
        &Means::new(&SharedScratch::default(), &advance, true),
    )?;
    let salvaged = write(&partition, planned, &staging, &advance)?;
    staging.publish()?;
    Ok(salvaged)
}

fn write(
    partition: &Partition,
    planned: Planned,
    staging: &Staging,
    progress: &dyn Fn(u64),
) -> Result<Salvaged> {
    let Planned {
        segments,
        markers,
        mut salvaged,
    } = planned;
    let Some(first) = segments.first() else {
        return Ok(salvaged);
    };
    let checkpoint = small_files::leader_epochs(partition);
    let mut copier = Copier {
        writer: Writer::new(staging, first.base, first.origin.clone())?,
        markers,
        checkpoint: checkpoint.as_deref().unwrap_or_default(),
        scratch: Scratch::with_limit(1 << 20),
    };
    for segment in &segments {
        copier.copy(segment, progress)?;
    }
    copier.restore_markers_before(i64::MAX)?;
    let (writer, like) = (copier.writer, &first.origin.path);
    salvaged.log_start_offset = partition.log_start_offset().unwrap_or(first.base);
    salvaged.log_end_offset = writer.next_offset;
    let epochs = checkpoint.as_ref().unwrap_or(&writer.epochs);
    small_files::write_leader_epochs(staging, like, epochs, writer.next_offset)?;
    small_files::write_empty_snapshot(staging, like, first.base)?;
    writer.finish()?;
    salvaged.left_out = small_files::copy_others(partition, staging)?;
    Ok(salvaged)
}
