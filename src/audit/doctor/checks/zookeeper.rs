//! What saved output shows of a deletion under ZooKeeper, where the directories show nothing.

use std::collections::BTreeSet;

use super::directories::size_and_age;
use super::orphans;
use crate::Result;
use crate::audit::Severity;
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::{Cause, Finding, Obstacle, OrphanReason, Remedy, Standing, shell};
use crate::state::Described;

const SOURCE: &str = "the saved output";

/// Whether output of `kafka-topics.sh --describe` was given.
pub fn lists_topics(described: &Described) -> bool {
    (described.topics.values()).any(|topic| !topic.partitions.is_empty())
}

/// The brokers that are replicas of something and in sync for nothing. One being added is just new.
pub fn offline_brokers(described: &Described) -> BTreeSet<i32> {
    let partitions = || {
        let topics = described.topics.values();
        topics.flat_map(|topic| topic.partitions.values())
    };
    let in_sync: BTreeSet<_> = partitions()
        .filter(|partition| partition.leader.is_some())
        .flat_map(|partition| &partition.isr)
        .collect();
    let settled = partitions().flat_map(|partition| {
        (partition.replicas.iter()).filter(|broker| !partition.adding.contains(broker))
    });
    let offline = settled.filter(|broker| !in_sync.contains(broker));
    offline.copied().collect()
}

pub(super) fn check(patient: &Patient<'_>) -> Result<Option<(Standing, Finding)>> {
    let broker = patient.site.broker;
    let Some(name) = patient.name().filter(|_| patient.site.lists_topics) else {
        return Ok(None);
    };
    let bytes = || patient.partition.disk_usage();
    let listed = broker.described().topics.get(&name.topic);
    let listed = listed.filter(|topic| !topic.partitions.is_empty());
    let (reason, doubt) = match listed {
        Some(topic) if topic.marked_for_deletion => {
            let finding = stuck(patient, &name.topic, obstacles(patient), true, bytes()?);
            return Ok(Some((Standing::BeingDeleted, finding)));
        }
        Some(topic) if topic.id.zip(patient.topic_id).is_some_and(|(a, b)| a != b) => {
            (OrphanReason::OtherTopicId, "the output may be old")
        }
        Some(topic) => {
            let replicas = topic.partitions.get(&name.partition).zip(broker.node_id());
            if replicas.is_none_or(|(partition, node)| partition.replicas.contains(&node)) {
                return Ok(None);
            }
            (OrphanReason::NotAReplica, "the output may be old")
        }
        // `--exclude-internal` leaves these out, and they are never deleted.
        None if patient.is_internal() => return Ok(None),
        None => {
            let held_up_by = obstacles(patient);
            if broker.is_zookeeper() && !held_up_by.is_empty() {
                let finding = stuck(patient, &name.topic, held_up_by, false, bytes()?);
                return Ok(Some((Standing::Unconfirmed, finding)));
            }
            let doubt = "a deletion in progress and partial or old output look the same";
            (OrphanReason::UnknownTopic, doubt)
        }
    };
    let finding = orphans::unconfirmed(patient, reason, bytes()?, SOURCE, doubt);
    Ok(Some((Standing::Unconfirmed, finding)))
}

fn obstacles(patient: &Patient<'_>) -> Vec<Obstacle> {
    let (described, topic) = (
        patient.site.broker.described(),
        patient.topic().unwrap_or_default(),
    );
    let listed = described.topics.get(topic).map(|topic| &topic.partitions);
    let listed = listed.into_iter().flatten();
    let range = (topic.to_owned(), 0)..=(topic.to_owned(), i32::MAX);
    let moving: BTreeSet<i32> = (described.reassignments.range(range))
        .map(|((_, partition), _)| *partition)
        .chain(
            listed
                .clone()
                .filter(|(_, it)| it.is_reassigning())
                .map(|(number, _)| *number),
        )
        .collect();
    let holds_replica = |broker: &&i32| {
        let mut partitions = listed.clone().peekable();
        partitions.peek().is_none() || partitions.any(|(_, it)| it.replicas.contains(broker))
    };
    let offline = patient.site.offline_brokers.iter().filter(holds_replica);
    let offline = offline.map(|&broker| Obstacle::OfflineReplica { broker });
    let moving = moving.into_iter();
    offline
        .chain(moving.map(|partition| Obstacle::Reassignment { partition }))
        .collect()
}

fn stuck(
    patient: &Patient<'_>,
    topic: &str,
    held_up_by: Vec<Obstacle>,
    marked: bool,
    bytes: u64,
) -> Finding {
    let (reasons, remedies): (Vec<_>, Vec<_>) = held_up_by.iter().filter_map(explain).unzip();
    let reasons = match reasons.is_empty() {
        true => "something that the saved output does not show".to_owned(),
        false => reasons.join(" and "),
    };
    let message = match marked {
        true => format!("Topic {topic} is marked for deletion, which waits for {reasons}."),
        false => format!(
            "Topic {topic} is on disk but not in the saved output. If it was deleted, the deletion \
             waits for {reasons}."
        ),
    };
    let doubt = (!marked).then(|| {
        "Kafka leaves a topic out of --describe as soon as its deletion is asked for, but partial or \
         old output looks the same. /admin/delete_topics in ZooKeeper tells for sure."
            .to_owned()
    });
    let cause = Cause::StuckDeletion {
        topic: topic.to_owned(),
        held_up_by,
    };
    Finding::of(cause, Severity::Warning, patient.path(), message)
        .stake(bytes, 0)
        .evidence([size_and_age(patient, bytes)])
        .evidence(doubt)
        .stays("The controller waits for as long as it takes. Do not remove the directory by hand.")
        .remedies(remedies)
}

fn explain(obstacle: &Obstacle) -> Option<(String, Remedy)> {
    match *obstacle {
        Obstacle::OfflineReplica { broker } => Some((
            format!("broker {broker}, which is in sync for none of its partitions"),
            Remedy::advice(format!(
                "Start broker {broker}. The deletion then finishes."
            )),
        )),
        Obstacle::Reassignment { partition } => Some((
            format!("the reassignment of partition {partition}"),
            Remedy::command(
                "Restart a broker that holds a replica of the topic, so that the controller tries \
                 again. The move can no longer be cancelled; see whether it is still listed.",
                shell::list_reassignments(),
            ),
        )),
        _ => None,
    }
}
