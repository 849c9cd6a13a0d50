//! Why a log with sane timestamps keeps more than its retention suggests.

use super::expiry::Expired;
use crate::audit::Severity;
use crate::audit::doctor::dating::Reading;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Finding, HOUR, MINUTE, Mark, Remedy, shell};
use crate::display::{Count, Safe, Size, Span, Time};
use crate::retention::{Fate, KeepReason, SegmentFacts};

/// So many segments keep a command short enough to paste.
const MOST_REMOVED_BY_HAND: usize = 50;

pub fn check(patient: &Patient<'_>, is_blocked: bool, chart: &mut Chart) {
    chart.findings.extend(expired(patient));
    if patient.ward.is_full() && !patient.ward.running {
        chart.removable.extend(removable_by_hand(patient));
    }
    let stuck = stuck_high_watermark(patient);
    if stuck.is_none() && !is_blocked {
        chart.findings.extend(held(patient));
        chart.findings.extend(slow_roll(patient));
    }
    chart.findings.extend(stuck);
}

fn kept_for<'p>(
    patient: &'p Patient<'_>,
    reason: KeepReason,
) -> impl Iterator<Item = &'p SegmentFacts> {
    let segments = patient.report.segments();
    segments
        .filter(move |(_, verdict)| {
            verdict
                .fate
                .kept()
                .is_some_and(|kept| kept.reason == reason)
        })
        .map(|(segment, _)| segment)
}

fn expired(patient: &Patient<'_>) -> Option<Finding> {
    let due = patient.report.segments().filter(|(segment, verdict)| {
        verdict.fate.is_eligible() && patient.mark(segment, verdict) == Mark::Expired
    });
    let (segments, bytes) = (
        due.clone().count(),
        size_of(due.map(|(segment, _)| segment)),
    );
    if segments == 0 {
        return None;
    }
    let interval = Span(patient.site.number("log.retention.check.interval.ms"));
    let when = match (patient.policy.tiered, patient.ward.running) {
        (true, _) => "Each goes once it has been uploaded, which the files do not show.".to_owned(),
        (_, true) => {
            format!("The broker checks every {interval}. If they outlast that, its log says why.")
        }
        (_, false) => "A broker checks soon after it starts.".to_owned(),
    };
    let doubt = match patient.is_assumed("retention.ms") {
        true => ", if retention.ms is as assumed",
        false => "",
    };
    let message = format!(
        "The next retention check deletes {} ({}){doubt}.",
        Count(segments, "segment"),
        Size(bytes)
    );
    let cause = Cause::ExpiredSegments { segments };
    let finding = Finding::of(cause, Severity::Info, patient.path(), message);
    let assumed = Some(patient.assumed()).filter(|names| !names.is_empty());
    let assumed = assumed.map(|names| format!("Assumed: {}.", names.join(", ")));
    Some(
        finding
            .stake(bytes, bytes)
            .evidence(assumed)
            .clears(None, when),
    )
}

/// For a broker that cannot start: the closed segments that it would delete, and that are really past
/// retention by their records.
fn removable_by_hand(patient: &Patient<'_>) -> Option<(u64, Remedy)> {
    if patient.is_assumed("cleanup.policy") || patient.is_assumed("retention.ms") {
        return None;
    }
    let verdicts = patient.report.verdicts.iter().take(MOST_REMOVED_BY_HAND);
    let due = verdicts.take_while(|verdict| matches!(verdict.fate, Fate::Deleted(_)));
    let closed = patient.closed_segments();
    let expired = Expired::of(patient, due.count().min(closed.len()));
    let segments = closed.get(..expired.segments).filter(|it| !it.is_empty())?;
    let files = segments
        .iter()
        .map(|segment| format!("{:020}.*", segment.base_offset));
    let remedy = Remedy::command(
        format!(
            "While the broker is down, remove {} from {}.",
            Count(segments.len(), "expired segment"),
            Safe(patient.partition.directory_name())
        ),
        shell::remove_in(patient.path(), files),
    );
    let remedy = remedy.discarding("Records that the next retention check would delete anyway.");
    Some((size_of(segments), remedy))
}

fn stuck_high_watermark(patient: &Patient<'_>) -> Option<Finding> {
    let first = kept_for(patient, KeepReason::HighWatermark).next()?;
    let bytes = size_of(kept_for(patient, KeepReason::HighWatermark));
    let facts = &patient.report.facts;
    let (high_watermark, log_end_offset) = (facts.high_watermark, facts.log_end_offset);
    // The checkpoint trails a running broker by seconds, which shows when old data is replayed.
    let just_written = |time| patient.site.since(time) < MINUTE;
    if patient.ward.running && first.modified.is_some_and(just_written) {
        return None;
    }
    let message = format!(
        "The high watermark is at {high_watermark} of {log_end_offset}. Retention never passes it, \
         so {} is held.",
        Size(bytes)
    );
    let replicas = patient.replicas().map(|replicas| {
        let leader = replicas.leader.map_or("none".into(), |id| id.to_string());
        format!(
            "The leader is {leader}, the replicas are {:?}, and {:?} are in sync.",
            replicas.replicas, replicas.isr
        )
    });
    let cause = Cause::StuckHighWatermark {
        high_watermark,
        log_end_offset,
    };
    let look = Remedy::command(
        "Bring back the leader or the missing replicas; the watermark also stands still while fewer \
         than min.insync.replicas are in sync. See which they are.",
        patient.topic().map(shell::describe_topic),
    );
    let finding = Finding::of(cause, Severity::Warning, patient.path(), message)
        .stake(bytes, 0)
        .evidence(replicas)
        .outlook(None, None, "It clears once the replicas catch up.")
        .remedies([look]);
    Some(finding)
}

fn held(patient: &Patient<'_>) -> Option<Finding> {
    let blocked = || kept_for(patient, KeepReason::Blocked).filter(|it| !patient.is_ancient(it));
    let first = blocked().next()?;
    let mut verdicts = patient.report.segments();
    let (_, verdict) = verdicts.find(|(segment, _)| *segment == first)?;
    let kept = verdict.fate.kept()?;
    let (segment, bytes) = (kept.behind?, size_of(blocked()));
    let message = format!(
        "{} has expired but waits behind segment {segment}, which has newer dates, as after a \
         replay of old data.",
        Size(bytes)
    );
    let when = kept
        .until
        .map(|time| format!("It goes from {}.", Time(time)));
    let cause = Cause::HeldSegments { segment };
    let finding = Finding::of(cause, Severity::Info, patient.path(), message).stake(bytes, 0);
    Some(finding.clears(kept.until, when.unwrap_or_default()))
}

fn slow_roll(patient: &Patient<'_>) -> Option<Finding> {
    let limit = i64::try_from(patient.policy.time_limit()?).ok()?;
    let segment = kept_for(patient, KeepReason::WithinRetention).next()?;
    let header = patient.first_header(segment)?;
    let first_timestamp = Reading::of(header.max_timestamp()?, patient.now).plausible()?;
    let largest_timestamp = segment.largest_timestamp;
    // The oldest segment of every log straddles the limit, which is worth a word only if by much.
    let spread = largest_timestamp.saturating_sub(first_timestamp);
    if !patient.has_expired(first_timestamp) || spread < limit / 2 {
        return None;
    }
    let expires = patient.expiry_of(largest_timestamp)?;
    let message = format!(
        "Nothing is broken: segment {} starts {} ago, past the retention of {}, but its newest \
         record decides. It expires at {}.",
        segment.base_offset,
        Span(patient.site.since(first_timestamp)),
        patient.retention_in_words(),
        Time(expires)
    );
    let (segment_ms, shorter) = (patient.number("segment.ms"), (limit / 7).max(HOUR));
    let roll_sooner = patient.topic().filter(|_| shorter < segment_ms).map(|topic| {
        let action = format!(
            "To keep records for at most {} rather than {}, roll every {}. That makes more files.",
            Span(limit.saturating_add(shorter)),
            Span(limit.saturating_add(segment_ms)),
            Span(shorter)
        );
        Remedy::command(action, shell::set_on_topic(topic, &format!("segment.ms={shorter}")))
    });
    let outlook = match patient.segments().last() == Some(segment) {
        true => "It is the active segment: each new record puts that off, until it rolls.",
        false => "It goes at the first check after that.",
    };
    let cause = Cause::SlowRoll {
        segment: segment.base_offset,
        first_timestamp,
        largest_timestamp,
    };
    let finding = Finding::of(cause, Severity::Info, patient.path(), message)
        .stake(segment.size, 0)
        .clears(Some(expires), outlook)
        .remedies(roll_sooner);
    Some(finding)
}
