//! Sorting directories by what they are to the cluster.

use std::path::Path;

use super::{orphans, zookeeper};
use crate::audit::Severity;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::site::Ward;
use crate::audit::doctor::{
    Cause, DAY, Directory, Finding, MINUTE, Obstacle, Remedy, Standing, shell,
};
use crate::disk::stat;
use crate::display::{Safe, Size, Span, Time};
use crate::{EntryKind, LogDirEntry, PartitionName, PartitionState, Result};

/// How late a removal may be before it counts as stuck.
pub(super) const GRACE: i64 = 10 * MINUTE;

pub fn standing_by_name(name: Option<&PartitionName>) -> Option<Standing> {
    match name?.state {
        PartitionState::Delete => Some(Standing::BeingDeleted),
        PartitionState::Stray => Some(Standing::Stray),
        PartitionState::Future => Some(Standing::Future),
        PartitionState::Live => None,
    }
}

/// The standing and, unless it is live, all the bytes that the directory takes.
pub fn sort(patient: &Patient<'_>, chart: &mut Chart) -> Result<(Standing, u64)> {
    let bytes = || patient.partition.disk_usage();
    let (standing, finding) = match standing_by_name(patient.name()) {
        Some(standing @ Standing::BeingDeleted) => (standing, pending_delete(patient, bytes()?)),
        Some(standing @ Standing::Stray) => (standing, orphans::stray(patient, bytes()?)),
        Some(standing) => (standing, future(patient, bytes()?)),
        None if patient.report.facts.exempt || patient.id_error.is_some() => {
            return Ok((Standing::Live, 0));
        }
        None => {
            let verdict = match &patient.site.witness {
                Some(witness) => orphans::check(patient, witness)?,
                None => zookeeper::check(patient)?,
            };
            let Some(verdict) = verdict else {
                return Ok((Standing::Live, 0));
            };
            verdict
        }
    };
    let bytes = finding.detail.bytes;
    if patient.ward.is_full() {
        chart.removable.extend(removal(patient, &finding));
    }
    chart.findings.push(finding);
    Ok((standing, bytes))
}

/// The finding's own way to remove the directory or, for one that is due to go anyway, the plain one.
fn removal(patient: &Patient<'_>, finding: &Finding) -> Option<(u64, Remedy)> {
    let mut remedies = finding.detail.remedies.iter();
    let own = remedies.find(|remedy| remedy.discards.is_some()).cloned();
    let pending = matches!(finding.detail.cause, Cause::PendingDelete { .. });
    let mut remedy = own.or((pending && !patient.ward.running).then(|| remove_pending(patient)))?;
    let name = Safe(patient.partition.directory_name());
    remedy.action = format!("{name}: {}", remedy.action);
    Some((finding.detail.bytes, remedy))
}

/// Such as `It takes 1.5 GiB, and its newest record is 3 days old.`
pub(super) fn size_and_age(patient: &Patient<'_>, bytes: u64) -> String {
    let age = patient.newest_record().map(|time| {
        let age = Span(patient.site.since(time));
        format!(", and its newest record is {age} old")
    });
    format!("It takes {}{}.", Size(bytes), age.unwrap_or_default())
}

pub(super) fn removed_at(patient: &Patient<'_>) -> Option<Option<i64>> {
    patient.site.witness.as_ref()?.removal(patient.topic_id?)
}

fn pending_delete(patient: &Patient<'_>, bytes: u64) -> Finding {
    let (ward, site) = (patient.ward, patient.site);
    let stat = patient.path().metadata().ok();
    // In a copy this is the time of the copying, which can lie after the time that is judged by.
    let renamed = (stat.as_ref().map(stat::changed)).filter(|time| *time <= site.now);
    let since = removed_at(patient).flatten().or(renamed);
    let delay = site.number("log.segment.delete.delay.ms");
    // A broker that was away renames the directory later than the topic went.
    let queued = if ward.running { renamed } else { since };
    let due = queued.map(|time| time.saturating_add(delay));
    let overdue = due.is_some_and(|due| site.since(due) > GRACE);
    let locked_out = stat.and_then(|stat| ward.user_locked_out_of(&stat));
    let obstacles = [
        (
            !ward.running,
            Obstacle::BrokerStopped,
            "No broker is running on this directory.",
        ),
        (
            ward.is_read_only(),
            Obstacle::ReadOnlyDisk,
            "The volume is mounted read-only.",
        ),
        (
            ward.is_full(),
            Obstacle::DiskFull,
            "The volume is full, which can take it offline.",
        ),
        (
            locked_out.is_some(),
            Obstacle::WrongOwner,
            "The broker's user may not change it.",
        ),
    ];
    let present = obstacles.into_iter().filter(|(holds, ..)| *holds);
    let (held_up_by, evidence): (Vec<_>, Vec<_>) = present
        .map(|(_, obstacle, words)| (obstacle, words.to_owned()))
        .unzip();
    let waited = removed_at(patient)
        .flatten()
        .map(|time| format!(" {} ago", Span(site.since(time))));
    let message = format!(
        "This replica was deleted{} and awaits removal. {}",
        waited.unwrap_or_default(),
        size_and_age(patient, bytes)
    );
    let lain = renamed.filter(|_| overdue);
    let lain = lain.map(|time| format!("It has not been touched for {}.", Span(site.since(time))));
    let stuck = overdue || locked_out.is_some();
    let cause = Cause::PendingDelete { since, held_up_by };
    let finding = Finding::of(
        cause,
        severity_if(stuck, Severity::Warning),
        patient.path(),
        message,
    )
    .stake(bytes, bytes)
    .evidence(evidence.into_iter().chain(lain))
    .remedies(locked_out.map(|user| {
        Remedy::command(
            "Give it to the broker's user.",
            shell::give_to(user, patient.path()),
        )
    }))
    .remedies(stuck.then(|| remove_pending(patient)));
    let wait = format!(
        "log.segment.delete.delay.ms ({})",
        delay_in_words(patient, delay)
    );
    match (ward.running, due) {
        _ if locked_out.is_some() => finding.stays("The broker cannot remove it."),
        (true, Some(due)) if !overdue => finding.clears(
            Some(due),
            format!("It goes at {}, after {wait}.", Time(due)),
        ),
        (true, None) => finding.clears(None, format!("It goes after {wait}.")),
        (true, _) => finding.stays(format!(
            "It should have gone after {wait}. The broker's log says why; a restart queues it again."
        )),
        (false, _) => finding.clears(None, format!("The next start removes it after {wait}.")),
    }
}

fn delay_in_words(patient: &Patient<'_>, delay: i64) -> String {
    let setting = patient.site.broker.setting("log.segment.delete.delay.ms");
    let assumed = setting.is_none_or(|setting| setting.assumed);
    format!("{}{}", Span(delay), if assumed { ", assumed" } else { "" })
}

fn remove_pending(patient: &Patient<'_>) -> Remedy {
    let command = shell::remove_directory(patient.path());
    Remedy::command(
        "To have the space sooner, remove it while the broker is stopped.",
        command,
    )
    .discarding("A replica that the broker has already given up.")
}

fn future(patient: &Patient<'_>, bytes: u64) -> Finding {
    let written = patient.segments().iter().filter_map(|it| it.modified).max();
    let idle = written.map(|time| patient.site.since(time));
    let stalled = idle.filter(|idle| patient.ward.running && *idle > DAY);
    let message = format!(
        "A move between log directories is filling this copy. {}",
        size_and_age(patient, bytes)
    );
    let severity = severity_if(stalled.is_some(), Severity::Warning);
    Finding::of(Cause::FutureDirectory, severity, patient.path(), message)
        .stake(bytes, 0)
        .evidence(stalled.map(|idle| format!("Nothing has been copied for {}.", Span(idle))))
        .outlook(
            None,
            None,
            "Once it has caught up, it replaces the original, which is deleted.",
        )
        .remedies(stalled.map(|_| {
            Remedy::advice(
                "Check replica.alter.log.dirs.io.max.bytes.per.second and the broker's log.",
            )
        }))
}

pub fn foreign(ward: &Ward<'_>, entry: &LogDirEntry) -> Chart {
    const WORTH_A_WORD: u64 = 1 << 20;
    let (path, mut chart) = (&entry.path, Chart::default());
    let bytes = tree_size(path);
    if entry.kind == EntryKind::ForeignFile {
        let message = format!("This file is not Kafka's. It takes {}.", Size(bytes));
        let finding = Finding::of(Cause::ForeignFile, Severity::Info, path, message);
        let finding = finding.stake(bytes, 0).stays("The broker ignores it.");
        chart
            .findings
            .extend((bytes >= WORTH_A_WORD).then_some(finding));
        return chart;
    }
    let message = format!(
        "This directory is not Kafka's, and a broker refuses to start beside it. It takes {}.",
        Size(bytes)
    );
    let advice = match path.ends_with("lost+found") {
        true => {
            "Keep Kafka's data in a directory below the volume's root, and point log.dirs there."
        }
        false => "Move it out of the log directory before the next start.",
    };
    let severity = severity_if(ward.log_dir.has_broker_files(), Severity::Warning);
    let finding = Finding::of(Cause::ForeignDirectory, severity, path, message)
        .stake(bytes, 0)
        .stays("The broker never removes it.")
        .remedies([Remedy::advice(advice)]);
    chart.findings.push(finding);
    chart.directory = Some(Directory::new(path, None, Standing::Foreign, bytes));
    chart
}

/// Follows no link, and counts what can be listed.
fn tree_size(root: &Path) -> u64 {
    let (mut total, mut waiting) = (0_u64, vec![root.to_owned()]);
    while let Some(path) = waiting.pop() {
        match path.symlink_metadata() {
            Ok(stat) if stat.is_dir() => {
                let entries = path.read_dir().into_iter().flatten().flatten();
                waiting.extend(entries.map(|entry| entry.path()));
            }
            Ok(stat) => total = total.saturating_add(stat::size_on_disk(&stat)),
            Err(_) => {}
        }
    }
    total
}
