//! What a broker needs beside the segments.

use std::path::{Path, PathBuf};

use super::target::Staging;
use super::writer::name;
use crate::audit::verify::verify;
use crate::disk::names::{LEADER_EPOCHS, PARTITION_METADATA, QUORUM_STATE};
use crate::disk::small_files;
use crate::files::LeaderEpoch;
use crate::format::checksum::Crc;
use crate::{FileKind, FileState, Partition, Result};

/// The entries of the source's checkpoint, if it can be read and is in order.
pub(super) fn leader_epochs(partition: &Partition) -> Option<Vec<LeaderEpoch>> {
    let epochs = partition.leader_epochs().ok()??.epochs;
    let rises =
        |a: &LeaderEpoch, b: &LeaderEpoch| a.epoch < b.epoch && a.start_offset <= b.start_offset;
    (!epochs.is_empty() && epochs.is_sorted_by(rises)).then_some(epochs)
}

pub(super) fn write_leader_epochs(
    staging: &Staging,
    like: &Path,
    epochs: &[LeaderEpoch],
    log_end: i64,
) -> Result<()> {
    let kept = epochs.iter().filter(|entry| entry.start_offset <= log_end);
    let lines = kept.map(|entry| format!("{} {}\n", entry.epoch, entry.start_offset));
    let lines: Vec<String> = lines.collect();
    let text = format!("0\n{}\n{}", lines.len(), lines.concat());
    staging.write(LEADER_EPOCHS, like, text.as_bytes())
}

/// After a clean shutdown, a broker that finds no snapshot assumes that no transaction is open. One
/// without producers at the log's start makes it learn them from the log.
pub(super) fn write_empty_snapshot(staging: &Staging, like: &Path, offset: i64) -> Result<()> {
    let (version, count) = (1i16.to_be_bytes(), 0i32.to_be_bytes());
    let bytes = [
        &version[..],
        &Crc::detect().crc32c(&count).to_be_bytes(),
        &count,
    ]
    .concat();
    staging.write(name(offset, FileKind::ProducerSnapshot), like, &bytes)
}

/// Copies the files that cannot be rebuilt, and gives those of them that are damaged or unreadable.
pub(super) fn copy_others(partition: &Partition, staging: &Staging) -> Result<Vec<PathBuf>> {
    let mut left_out = Vec::new();
    for file in partition.files() {
        let is_snapshot = file.name.is_some_and(|name| {
            name.state == FileState::Live && matches!(name.kind, FileKind::MetadataSnapshot { .. })
        });
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        if !is_snapshot && ![PARTITION_METADATA, QUORUM_STATE].contains(&&*name) {
            continue;
        }
        match small_files::read(&file.path, |bytes| Ok(bytes.to_vec())) {
            Ok(bytes) if verify(&file.path).is_sound() => {
                staging.write(name, &file.path, &bytes)?
            }
            _ => left_out.push(file.path),
        }
    }
    left_out.sort();
    Ok(left_out)
}
