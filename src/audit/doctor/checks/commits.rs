//! Commits for topics that their group no longer reads, whose lag grows for ever.

use crate::audit::Severity;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::{Cause, Diagnosis, Finding, Remedy, shell};
use crate::display::{Safe, Span, Time};
use crate::state::{CommittedOffset, Group, Groups, OffsetsPartition};

pub fn check(groups: &Groups, now: i64, diagnosis: &mut Diagnosis) {
    let findings = &mut diagnosis.findings;
    for partition in &groups.partitions {
        let errors = partition.replay.errors.iter();
        findings.extend(errors.filter_map(|error| Finding::of_error(error, &partition.path)));
    }
    for group in &groups.groups {
        let mut partitions = groups.partitions.iter();
        let Some(home) = partitions.find(|home| home.partition == group.partition) else {
            continue;
        };
        let topics = group
            .offsets
            .chunk_by(|one, other| one.topic == other.topic);
        findings.extend(topics.filter_map(|commits| abandoned(group, commits, home, now)));
    }
}

fn abandoned(
    group: &Group,
    commits: &[CommittedOffset],
    home: &OffsetsPartition,
    now: i64,
) -> Option<Finding> {
    let topic = &commits.first().filter(|commit| commit.abandoned)?.topic;
    let committed_at = commits.iter().map(|commit| commit.committed_at).max()?;
    let expiries = commits.iter().map(|commit| commit.expiry.at());
    let expires_at = expiries
        .collect::<Option<Vec<_>>>()
        .and_then(|all| all.into_iter().max());
    let lag = (commits.iter()).try_fold(0_i64, |total, commit| {
        Some(total.saturating_add(commit.lag()?.max(0)))
    });
    let partitions: Vec<i32> = commits.iter().map(|commit| commit.partition).collect();
    let message = format!(
        "Group \"{}\" no longer reads {}, but its commit of {} ago still counts as lag.",
        Safe(&group.id),
        Safe(topic),
        Span(now.saturating_sub(committed_at).max(0))
    );
    let lag_in_words = match lag {
        Some(lag) => format!("The lag is {lag}."),
        None => "The lag is not known here: the topic's log end is on another broker.".to_owned(),
    };
    let evidence = format!("None of its members subscribes to the topic. {lag_in_words}");
    let command = shell::delete_offsets(&group.id, topic, &partitions);
    let remedy = match group.complete {
        true => Remedy::command(
            "If the group will not return to the topic, delete the commit.",
            command,
        )
        .discarding("The group's position in the topic. No record is touched."),
        false => {
            Remedy::advice("Ask the cluster first: the group's log could not be read in full.")
        }
    };
    let cause = Cause::AbandonedCommit {
        group: group.id.clone(),
        topic: topic.clone(),
        partitions,
        committed_at,
        expires_at,
        lag,
    };
    let severity = severity_if(group.complete, Severity::Warning);
    let finding = Finding::of(cause, severity, &home.path, message)
        .evidence([evidence])
        .remedies([remedy]);
    let assumed = match home.retention_assumed {
        true => ", if offsets.retention.minutes is at its default",
        false => "",
    };
    Some(match expires_at {
        Some(time) if time > now => {
            finding.clears(Some(time), format!("It expires at {}{assumed}.", Time(time)))
        }
        Some(time) => finding.outlook(
            None,
            Some(time),
            format!(
                "It was due to expire at {}{assumed}. Before Kafka 2.4 a live group's commits never do.",
                Time(time)
            ),
        ),
        None => finding.stays("It does not expire while a transaction has a commit pending for it."),
    })
}
