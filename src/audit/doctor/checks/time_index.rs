//! Time indexes that would mislead a broker after a restart.

use crate::audit::Severity;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Finding, HOUR, Remedy, shell};
use crate::display::{Count, Size, Time};
use crate::retention::{SegmentFacts, is_future};

pub fn check(patient: &Patient<'_>) -> Option<Finding> {
    let misled = || {
        let segments = patient.segments().iter();
        segments.filter_map(|segment| Some((segment, segment.timestamp_after_restart?)))
    };
    let is_harmful = |(segment, believed): &(&SegmentFacts, i64)| {
        believed.saturating_add(HOUR) < segment.largest_timestamp
            || is_future(*believed, patient.now)
    };
    let harmful = misled().find(is_harmful);
    let (first, believed) = harmful.or_else(|| misled().next())?;
    let lost = patient.report.segments().filter(|(_, verdict)| {
        !verdict.fate.is_eligible() && verdict.after_restart.is_some_and(|fate| fate.is_eligible())
    });
    let lost_bytes = size_of(lost.map(|(segment, _)| segment));
    let segments: Vec<i64> = misled().map(|(segment, _)| segment.base_offset).collect();
    // With no index to go by, the broker takes the modification time, which is seldom far off.
    let is_wrong = misled().any(|(segment, believed)| segment.modified != Some(believed));
    let matters = (is_wrong || harmful.is_some()) && patient.policy.time_limit().is_some();
    let fault = if is_wrong {
        "does not match the records"
    } else {
        "is missing or empty"
    };
    let severity = match lost_bytes {
        0 => severity_if(matters, Severity::Warning),
        _ => Severity::Error,
    };
    let effect = match (lost_bytes, believed < first.largest_timestamp) {
        (0, true) => "would take it for older than it is".to_owned(),
        (0, false) => "would take it for newer than it is".to_owned(),
        _ => format!(
            "would delete {} that it keeps now, under a retention of {}",
            Size(lost_bytes),
            patient.retention_in_words()
        ),
    };
    let message = format!(
        "The time index of {} {fault}. After a restart the broker {effect}.",
        Count(segments.len(), "segment")
    );
    let evidence = format!(
        "The records of segment {} go up to {}, but a restarted broker goes by {}.",
        first.base_offset,
        Time(first.largest_timestamp),
        Time(believed)
    );
    let indexes = segments
        .iter()
        .map(|base| format!("{base:020}.index {base:020}.timeindex"));
    let rebuild = Remedy::command(
        "Stop the broker, and remove these indexes before it starts again. It rebuilds them from \
         the records, which are not touched.",
        shell::remove_in(patient.path(), indexes),
    );
    let cause = Cause::UntrustedTimeIndex {
        segments,
        timestamp: first.largest_timestamp,
        timestamp_after_restart: believed,
        lost_bytes,
    };
    let at_stake = lost_bytes.max(size_of(misled().map(|(segment, _)| segment)));
    let finding = Finding::of(cause, severity, patient.path(), message)
        .stake(at_stake, 0)
        .evidence([evidence])
        .stays("A clean start does not check time indexes.")
        .remedies([rebuild]);
    Some(finding)
}
