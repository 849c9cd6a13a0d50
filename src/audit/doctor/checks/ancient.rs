//! Timestamps in 1970, which have fresh records deleted early.

use super::culprit::Culprit;
use crate::audit::Severity;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Finding, Remedy, dating, shell};
use crate::display::{Count, Size};
use crate::retention::{Rule, SegmentFacts};

/// The bytes of earlier segments whose headers are searched for where it began.
const LOOK_BACK: u64 = 256 << 20;

pub fn check(patient: &Patient<'_>) -> Option<Finding> {
    let (index, culprit) = first_sign(patient)?;
    let earlier = earliest_before(patient, patient.segments().get(..index)?);
    let (segment, culprit) =
        earlier.unwrap_or((patient.segments().get(index)?.base_offset, culprit));
    let ancient = || {
        let segments = patient.report.segments();
        segments.filter(|(segment, _)| patient.is_ancient(segment))
    };
    let fresh = || ancient().filter(|(segment, _)| !patient.is_really_expired(segment));
    let doomed = fresh().filter(|(_, verdict)| verdict.fate.rule() == Some(Rule::Time));
    let doomed = size_of(doomed.map(|(segment, _)| segment));
    let (unit, true_time) = culprit.in_unit(patient.now);
    let segments_affected = ancient().count();
    let cause = Cause::AncientTimestamp {
        segment,
        offset: culprit.offset,
        timestamp: culprit.timestamp,
        producer_id: culprit.producer_id,
        unit,
        true_time,
        segments_affected,
    };
    let retention = patient.retention_in_words();
    let (severity, effect) = match (patient.policy.time_limit(), doomed) {
        (None, _) => (
            Severity::Info,
            "The topic has no limit on age, so nothing is lost.".to_owned(),
        ),
        (_, doomed) => (
            severity_if(doomed > 0, Severity::Error),
            match doomed {
                0 => format!("Such records can be deleted long before the {retention} are up."),
                _ => format!(
                    "The next check deletes {} that is inside the retention of {retention}.",
                    Size(doomed)
                ),
            },
        ),
    };
    let what = unit.map_or("dates in 1970".to_owned(), |unit| {
        format!("{unit} as milliseconds")
    });
    let message = format!("{} sent {what}. {effect}", culprit.sender());
    let extent = match segments_affected {
        0 => "So far they share their segments with right dates, which keep them.".to_owned(),
        filled => format!(
            "Such records fill {}, which the broker takes for decades old.",
            Count(filled, "segment")
        ),
    };
    let finding = Finding::of(cause, severity, patient.path(), message)
        .stake(size_of(fresh().map(|(segment, _)| segment)), 0)
        .evidence([culprit.in_words(patient.now), extent])
        .stays("It goes on for as long as the producer does.")
        .remedies(remedies(patient, doomed > 0));
    Some(finding)
}

fn remedies(patient: &Patient<'_>, urgent: bool) -> Vec<Remedy> {
    let set = |setting| {
        let topic = patient.topic();
        topic.map(|topic| shell::set_on_topic(topic, setting))
    };
    let keep = (urgent && !patient.policy.tiered).then(|| {
        Remedy::command(
            format!(
                "To keep those records, lift the limit on age until they have been read, and watch \
                 the disk. Then set it back to {}.",
                patient.retention_in_words()
            ),
            set("retention.ms=-1"),
        )
    });
    let stamp = Remedy::command(
        "Fix the producer. Until then, have the broker put its own time on new records; consumers \
         then no longer see the producer's.",
        set("message.timestamp.type=LogAppendTime"),
    );
    keep.into_iter().chain([stamp]).collect()
}

fn first_in(patient: &Patient<'_>, segment: &SegmentFacts) -> Option<Culprit> {
    let is_ancient = |timestamp| dating::is_ancient(timestamp, patient.now);
    Culprit::find(&patient.open(segment).ok()?, i64::MIN, is_ancient)
}

/// Such records show in a segment's largest timestamp only once they have it to themselves, so the
/// newest batches are looked at too.
fn first_sign(patient: &Patient<'_>) -> Option<(usize, Culprit)> {
    let segments = patient.segments();
    let in_newest_batches = || {
        let index = segments.iter().rposition(|segment| segment.size > 0)?;
        let mut headers = patient.newest_headers().iter();
        headers
            .any(|header| dating::is_ancient(header.max_timestamp, patient.now))
            .then_some(index)
    };
    let filled = segments
        .iter()
        .position(|segment| patient.is_ancient(segment));
    let index = filled.or_else(in_newest_batches)?;
    let segment = segments.get(index)?;
    Some((
        index,
        first_in(patient, segment).unwrap_or(Culprit::somewhere_in(segment)),
    ))
}

/// Goes back for as long as each segment has such a record.
fn earliest_before(patient: &Patient<'_>, earlier: &[SegmentFacts]) -> Option<(i64, Culprit)> {
    let mut searched: u64 = 0;
    let nearby = earlier.iter().rev().take_while(|segment| {
        searched = searched.saturating_add(segment.size);
        searched <= LOOK_BACK
    });
    let found =
        nearby.map_while(|segment| Some((segment.base_offset, first_in(patient, segment)?)));
    found.last()
}
