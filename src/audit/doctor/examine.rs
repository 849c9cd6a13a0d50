//! The rounds: every directory of every log directory, through every check.

use super::checks::byte_limit::{self, Share};
use super::checks::{
    ancient, cluster, compaction, directories, future, leftovers, retention, time_index,
    transactions, volume,
};
use super::patient::Patient;
use super::site::{Site, Ward};
use super::{Diagnosis, Directory, Finding, LogDirReport, Mark, Remedy, Standing};
use crate::audit::Severity;
use crate::display::Count;
use crate::{EntryKind, LogDir, LogDirEntry, Partition, Result, threads};

/// What came of one name in a log directory.
#[derive(Default)]
pub(super) struct Chart {
    pub directory: Option<Directory>,
    pub findings: Vec<Finding>,
    /// Its part in a topic with a byte limit.
    pub share: Option<Share>,
    /// What could be removed by hand from a full disk, with the bytes that it frees.
    pub removable: Vec<(u64, Remedy)>,
    pub retention_assumed: bool,
    pub transactions_unsearched: bool,
    pub compaction_unjudged: bool,
}

pub(super) fn broker(site: &Site<'_>, diagnosis: &mut Diagnosis) {
    for log_dir in site.broker.log_dirs() {
        if let Err(error) = self::log_dir(site, log_dir, diagnosis) {
            let finding = Finding::of_error(&error, log_dir.path());
            diagnosis.findings.extend(finding);
        }
    }
    cluster::check(site, diagnosis);
}

fn log_dir(site: &Site<'_>, log_dir: &LogDir, diagnosis: &mut Diagnosis) -> Result<()> {
    let ward;
    let mut charts = if site.broker.covers_all_of(log_dir) {
        let entries = log_dir.entries()?;
        ward = Ward::new(site, log_dir, entries.len());
        threads::map_with_files(&entries, |entry| listed(&ward, entry))
    } else {
        let asked = site.broker.partitions().filter_map(Result::ok);
        let here: Vec<_> = asked
            .filter(|partition| same_directory(partition.log_dir(), log_dir))
            .collect();
        ward = Ward::new(site, log_dir, here.len());
        threads::map_with_files(&here, |partition| examined(&ward, partition))
    };
    diagnosis.findings.extend(volume::check(&ward, &mut charts));
    diagnosis.findings.extend(byte_limit::check(&charts));
    diagnosis.blind_spots.extend(blind_spots(site, &charts));
    let mut directories = Vec::with_capacity(charts.len());
    for chart in charts {
        directories.extend(chart.directory);
        diagnosis.findings.extend(chart.findings);
    }
    diagnosis.log_dirs.push(LogDirReport {
        path: log_dir.path().to_owned(),
        node_id: site.broker.node_id(),
        broker_running: ward.running,
        clean_shutdown: log_dir.has_clean_shutdown_marker(),
        volume: ward.volume,
        directories,
    });
    Ok(())
}

fn same_directory(one: &LogDir, other: &LogDir) -> bool {
    let real = |log_dir: &LogDir| log_dir.path().canonicalize().ok();
    one.path() == other.path() || real(one) == real(other)
}

fn listed(ward: &Ward<'_>, entry: &LogDirEntry) -> Chart {
    match entry.kind {
        EntryKind::Partition(_) => match ward.log_dir.open_entry(entry) {
            Ok(partition) => examined(ward, &partition),
            Err(error) => Chart {
                findings: Vec::from_iter(Finding::of_error(&error, &entry.path)),
                ..Chart::default()
            },
        },
        EntryKind::Kafka => Chart::default(),
        _ => directories::foreign(ward, entry),
    }
}

fn examined(ward: &Ward<'_>, partition: &Partition) -> Chart {
    let mut chart = Chart::default();
    let outcome = Patient::admit(ward, partition).and_then(|patient| treat(&patient, &mut chart));
    let failure = outcome.err();
    let failure = failure.and_then(|error| Finding::of_error(&error, partition.path()));
    if failure.is_some() && chart.directory.is_none() {
        let name = partition.name();
        let standing = directories::standing_by_name(name).unwrap_or(Standing::Live);
        let (topic, bytes) = (name.map(|name| &*name.topic), partition.disk_usage());
        let bytes = bytes.unwrap_or(0);
        chart.directory = Some(Directory::new(partition.path(), topic, standing, bytes));
    }
    chart.findings.extend(failure);
    chart
}

fn treat(patient: &Patient<'_>, chart: &mut Chart) -> Result<()> {
    let (standing, unused_bytes) = directories::sort(patient, chart)?;
    let mut directory = Directory::new(patient.path(), patient.topic(), standing, unused_bytes);
    let dated = |segment| patient.real_date(segment);
    directory.oldest_segment_at = patient.segments().iter().find_map(dated);
    directory.newest_record_at = patient.segments().iter().rev().find_map(dated);
    let mut outcome = Ok(());
    if matches!(standing, Standing::Live | Standing::Unconfirmed) {
        let beside = leftovers::check(patient, chart);
        let in_use = patient.report.facts.size().saturating_add(beside);
        directory.bytes = directory.bytes.max(in_use);
        let damage = patient.report.problems.iter().chain(&patient.id_error);
        let damage = damage.filter_map(|error| Finding::of_error(error, patient.path()));
        chart.findings.extend(damage);
        chart.findings.extend(volume::ownership(patient));
        if !patient.report.facts.exempt {
            outcome = treat_live(patient, chart, &mut directory);
        }
    }
    chart.directory = Some(directory);
    outcome
}

fn treat_live(patient: &Patient<'_>, chart: &mut Chart, directory: &mut Directory) -> Result<()> {
    let before = chart.findings.len();
    directory.held_bytes = patient.held_bytes();
    let blocked = future::check(patient, &mut directory.held_bytes);
    let is_blocked = blocked.is_some();
    chart.findings.extend(blocked);
    chart.findings.extend(ancient::check(patient));
    chart.findings.extend(time_index::check(patient));
    retention::check(patient, is_blocked, chart);
    let mut new = chart.findings.iter().skip(before);
    if new.any(|finding| finding.severity > Severity::Info) {
        directory.timeline = patient.timeline();
        if directory
            .timeline
            .iter()
            .all(|part| part.mark == Mark::Within)
        {
            directory.timeline.clear();
        }
    }
    chart.share = Share::of(patient);
    chart.retention_assumed = patient.policy.heeds_limits() && patient.is_assumed("retention.ms");
    chart.findings.extend(cluster::reassignment(patient));
    let open = transactions::check(patient, chart)?;
    compaction::check(patient, open, chart)
}

fn blind_spots(site: &Site<'_>, charts: &[Chart]) -> Vec<String> {
    let partitions = |test: fn(&Chart) -> bool| {
        let number = charts.iter().filter(|chart| test(chart)).count();
        (number > 0).then_some(Count(number, "partition"))
    };
    let assumed = partitions(|chart| chart.retention_assumed).map(|partitions| {
        let flags = match site.broker.metadata() {
            Some(_) => "--config with server.properties, or --set",
            None => "--config with server.properties and --describe with saved kafka-configs.sh output, or --set",
        };
        format!("retention.ms is assumed for {partitions}. To settle it, give {flags}.")
    });
    let unsearched = partitions(|chart| chart.transactions_unsearched).map(|partitions| {
        format!(
            "In {partitions} with no sign of transactions, the active segment was not searched for \
             one. To search a partition, name it alone."
        )
    });
    let unjudged = partitions(|chart| chart.compaction_unjudged).map(|partitions| {
        format!("Without cleaner-offset-checkpoint, compaction was not judged in {partitions}.")
    });
    [assumed, unsearched, unjudged]
        .into_iter()
        .flatten()
        .collect()
}
