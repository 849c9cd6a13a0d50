//! Files in a partition's directory that take space and are no part of its log.

use std::fs::Metadata;

use super::directories::GRACE;
use crate::audit::Severity;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::{Cause, Finding, HOUR, Remedy, shell};
use crate::disk::names::{LEADER_EPOCHS, PARTITION_METADATA, QUORUM_STATE};
use crate::disk::stat;
use crate::display::{Count, Safe, Size, Span};
use crate::{FileKind, FileName, FileState};

/// Kafka's small files, which are not worth a system call each.
const SMALL: [&str; 3] = [PARTITION_METADATA, LEADER_EPOCHS, QUORUM_STATE];

type Leftover = (FileName, Metadata);

/// Gives the bytes that the directory holds besides its segments, indexes and producer snapshots.
pub fn check(patient: &Patient<'_>, chart: &mut Chart) -> u64 {
    let (partition, listing) = (patient.partition, &patient.partition.listing);
    let is_extra = |name: &&FileName| {
        (name.state != FileState::Live || matches!(name.kind, FileKind::MetadataSnapshot { .. }))
            && !is_segment(patient, name)
    };
    let stat = |name: &FileName| Some((*name, partition.path_of(*name).symlink_metadata().ok()?));
    let extra: Vec<Leftover> = listing
        .named
        .iter()
        .filter(is_extra)
        .filter_map(stat)
        .collect();
    let in_state = |states: &[FileState]| -> Vec<&Leftover> {
        let files = extra.iter();
        files
            .filter(|(name, _)| states.contains(&name.state))
            .collect()
    };
    let unfinished = in_state(&[FileState::Cleaned, FileState::Swap]);
    chart.findings.extend(interrupted(patient, &unfinished));
    deleted(patient, &in_state(&[FileState::Deleted]), chart);
    let others = listing.others.iter();
    let others = others
        .filter(|name| !SMALL.iter().any(|small| name == small))
        .filter_map(|name| patient.path().join(name).symlink_metadata().ok());
    let others = others.map(|stat| stat::size_on_disk(&stat));
    others.fold(bytes_of(&extra), u64::saturating_add)
}

/// A `.swap` whose sources are gone is part of the log, and is counted there.
fn is_segment(patient: &Patient<'_>, name: &FileName) -> bool {
    let holder = patient.partition.segments_from(name.offset).first();
    holder.is_some_and(|file| file.name == *name)
}

fn bytes_of<'f>(files: impl IntoIterator<Item = &'f Leftover>) -> u64 {
    let sizes = files.into_iter().map(|(_, stat)| stat::size_on_disk(stat));
    sizes.fold(0, u64::saturating_add)
}

/// The time since any of the files was written or renamed.
fn idle(patient: &Patient<'_>, files: &[&Leftover]) -> Option<i64> {
    let touched = files.iter().map(|(_, stat)| stat::changed(stat)).max();
    touched.map(|time| patient.site.since(time))
}

fn interrupted(patient: &Patient<'_>, files: &[&Leftover]) -> Option<Finding> {
    if idle(patient, files)? < HOUR && patient.ward.running {
        return None;
    }
    let names = patient.partition.listing.named.iter();
    let first_in = |state: FileState| names.clone().find(|name| name.state == state);
    let swap_completes = first_in(FileState::Swap).is_some_and(|swap| {
        first_in(FileState::Cleaned).is_none_or(|cleaned| swap.offset < cleaned.offset)
    });
    let bytes = bytes_of(files.iter().copied());
    let message = format!(
        "A compaction was interrupted, and left {} ({}) beside the log.",
        Count(files.len(), "file"),
        Size(bytes)
    );
    let next_start = match swap_completes {
        true => {
            "The next start puts the .swap files in place of their sources, and deletes any .cleaned."
        }
        false => "The next start deletes these files and keeps the original segments.",
    };
    let restart = Remedy::advice(
        "Restart the broker, and remove nothing by hand: a .swap file can be the only copy. The \
         broker's log says what stopped the cleaner; on Windows it cannot rename open files.",
    );
    let cause = Cause::InterruptedCompaction {
        files: files.len(),
        swap_completes,
    };
    let finding = Finding::of(cause, Severity::Warning, patient.path(), message)
        .stake(bytes, if swap_completes { 0 } else { bytes })
        .outlook(Some(!patient.ward.running), None, next_start)
        .remedies([restart]);
    Some(finding)
}

fn deleted(patient: &Patient<'_>, files: &[&Leftover], chart: &mut Chart) {
    let Some(idle) = idle(patient, files) else {
        return;
    };
    let (running, bytes) = (patient.ward.running, bytes_of(files.iter().copied()));
    let delay = patient.number("file.delete.delay.ms");
    let overdue = running && idle > delay.saturating_add(GRACE);
    let message = format!(
        "Deleted segments still take {} in {}.",
        Size(bytes),
        Count(files.len(), "file")
    );
    let cause = Cause::DeletedFiles { files: files.len() };
    let known = !patient.is_assumed("file.delete.delay.ms");
    let severity = severity_if(overdue && (known || idle > HOUR), Severity::Warning);
    let finding = Finding::of(cause, severity, patient.path(), message).stake(bytes, bytes);
    chart.findings.push(match (running, overdue) {
        (true, false) => finding.clears(
            None,
            format!("They go after file.delete.delay.ms ({}).", Span(delay)),
        ),
        (true, true) => finding
            .stays(format!("They have waited for {}.", Span(idle)))
            .remedies([Remedy::advice("Restart the broker, which removes them.")]),
        (false, _) => finding.clears(None, "The next start removes them."),
    });
    if patient.ward.is_full() && !running && !patient.report.facts.exempt {
        let name = Safe(patient.partition.directory_name());
        let command = shell::remove_in(patient.path(), ["0*.deleted".to_owned()]);
        let remedy = Remedy::command(format!("Remove the .deleted files from {name}."), command);
        let remedy = remedy.discarding("Files that the broker has already given up.");
        chart.removable.push((bytes, remedy));
    }
}
