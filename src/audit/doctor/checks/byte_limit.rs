//! `retention.bytes`, taken for a limit on the topic or for a ceiling.

use std::collections::BTreeMap;

use crate::audit::Severity;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Directory, Finding, Remedy};
use crate::display::{Count, Size};
use crate::retention::{self, Verdict};

/// One partition of a topic that has a byte limit.
pub struct Share {
    limit: u64,
    /// What the next check leaves.
    kept: u64,
    worst_case: u64,
    freed_by_half: u64,
}

impl Share {
    pub fn of(patient: &Patient<'_>) -> Option<Self> {
        let limit = patient.policy.size_limit()?;
        let kept_under = |verdicts: &[Verdict]| {
            let segments = patient.segments().iter().zip(verdicts);
            let kept = segments.filter(|(_, verdict)| !verdict.fate.is_eligible());
            size_of(kept.map(|(segment, _)| segment))
        };
        let half = patient.policy.with_retention_bytes((limit / 2) as i64);
        let halved = retention::evaluate(&patient.report.facts, &half, patient.now);
        let kept = kept_under(&patient.report.verdicts);
        let largest = patient.segments().iter().map(|it| it.size).max();
        let segment_bytes = patient.number("segment.bytes").unsigned_abs();
        Some(Self {
            limit,
            kept,
            worst_case: limit.saturating_add(segment_bytes.max(largest.unwrap_or(0))),
            freed_by_half: kept.saturating_sub(kept_under(&halved)),
        })
    }
}

pub fn check(charts: &[Chart]) -> Vec<Finding> {
    let mut topics = BTreeMap::<&str, Vec<(&Directory, &Share)>>::new();
    for chart in charts {
        if let (Some(directory), Some(share)) = (&chart.directory, &chart.share)
            && let Some(topic) = &directory.topic
        {
            topics.entry(topic).or_default().push((directory, share));
        }
    }
    let topics = topics.into_iter();
    topics
        .filter_map(|(topic, shares)| explain(topic, &shares))
        .collect()
}

fn explain(topic: &str, shares: &[(&Directory, &Share)]) -> Option<Finding> {
    let (largest, &Share { limit, .. }) = *shares.iter().max_by_key(|(_, share)| share.kept)?;
    let total = |of: fn(&Share) -> u64| {
        let each = shares.iter().map(|(_, share)| of(share));
        each.fold(0, u64::saturating_add)
    };
    let kept = Some(total(|share| share.kept)).filter(|kept| *kept > limit)?;
    let worst_case_bytes = total(|share| share.worst_case);
    let freed_by_half = total(|share| share.freed_by_half);
    let message = format!(
        "Topic {topic} keeps {} although retention.bytes is {}: the limit is per partition, and \
         only whole segments go. Here {} can reach {}.",
        Size(kept),
        Size(limit),
        Count(shares.len(), "partition"),
        Size(worst_case_bytes)
    );
    let lower = Remedy::advice(format!(
        "If that is too much, lower retention.bytes or segment.bytes. Half the limit would free {} \
         here, all of it records that are kept today.",
        Size(freed_by_half)
    ));
    let cause = Cause::ByteLimit {
        topic: topic.to_owned(),
        limit,
        partitions: shares.len(),
        worst_case_bytes,
        freed_by_half,
    };
    let finding = Finding::of(cause, Severity::Info, &largest.path, message)
        .stake(kept - limit, 0)
        .stays("This is how the limit works.")
        .remedies([lower]);
    Some(finding)
}
