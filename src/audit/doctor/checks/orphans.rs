//! Directories that the cluster has no use for: orphans, and the strays that a start makes of them.

use super::directories::{GRACE, removed_at, size_and_age};
use crate::Result;
use crate::audit::Severity;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::membership::{Membership, Witness};
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::{Cause, Finding, OrphanReason, Remedy, Standing, shell};
use crate::display::Time;

pub(super) fn check(
    patient: &Patient<'_>,
    witness: &Witness<'_>,
) -> Result<Option<(Standing, Finding)>> {
    let bytes = || patient.partition.disk_usage();
    Ok(match witness.judge(patient) {
        Membership::Member => None,
        Membership::Orphan(reason) => Some((Standing::Orphaned, orphan(patient, reason, bytes()?))),
        Membership::Unconfirmed(reason, doubt) => {
            let finding = unconfirmed(patient, reason, bytes()?, "the metadata log", doubt);
            Some((Standing::Unconfirmed, finding))
        }
    })
}

fn in_words(patient: &Patient<'_>, reason: OrphanReason) -> String {
    match reason {
        OrphanReason::TopicDeleted => match removed_at(patient).flatten() {
            Some(time) => format!("its topic was deleted at {}", Time(time)),
            None => "its topic was deleted".to_owned(),
        },
        OrphanReason::UnknownTopic => "there is no such topic".to_owned(),
        OrphanReason::OtherTopicId => "the topic of this name has another id".to_owned(),
        OrphanReason::NotAReplica => "this broker is not a replica".to_owned(),
    }
}

fn look_up(patient: &Patient<'_>, purpose: &str) -> Remedy {
    let id = patient
        .topic_id
        .map(|id| format!(" This directory's topic id is {id}."));
    Remedy::command(
        format!("{purpose}{}", id.unwrap_or_default()),
        patient.topic().map(shell::describe_topic),
    )
}

pub(super) fn unconfirmed(
    patient: &Patient<'_>,
    reason: OrphanReason,
    bytes: u64,
    source: &str,
    doubt: &str,
) -> Finding {
    let message = format!(
        "According to {source}, {}. But {doubt}, so treat the partition as live.",
        in_words(patient, reason)
    );
    let topic_id = patient.topic_id;
    let cause = Cause::UnconfirmedDirectory { topic_id, reason };
    Finding::of(cause, Severity::Info, patient.path(), message)
        .stake(bytes, 0)
        .evidence([size_and_age(patient, bytes)])
        .remedies([look_up(patient, "Ask the cluster.")])
}

fn orphan(patient: &Patient<'_>, reason: OrphanReason, bytes: u64) -> Finding {
    let running = patient.ward.running;
    let deleted = removed_at(patient).flatten();
    let in_hand = running && deleted.is_some_and(|time| patient.site.since(time) < GRACE);
    let message = format!(
        "The cluster has no use for this directory: {}. {}",
        in_words(patient, reason),
        size_and_age(patient, bytes)
    );
    let topic_id = patient.topic_id;
    let cause = Cause::OrphanDirectory { topic_id, reason };
    let severity = severity_if(!in_hand, Severity::Warning);
    let finding = Finding::of(cause, severity, patient.path(), message).stake(bytes, bytes);
    if in_hand {
        return finding.clears(None, "The running broker should rename it in a moment.");
    }
    // Only a recorded deletion is final. Otherwise the broker, which asks the controller, decides.
    let remedy = match (reason, running) {
        (OrphanReason::TopicDeleted, false) => {
            removal(patient, "Remove it before the broker starts.")
        }
        _ => Remedy::advice(
            "Restart the broker, which checks it against the controller. If it is then named \
             -stray, run the doctor again for the command that removes it.",
        ),
    };
    finding
        .stays("A start renames it to -stray and keeps it. Up to Kafka 3.6 a start deletes it.")
        .remedies([remedy])
}

pub(super) fn stray(patient: &Patient<'_>, bytes: u64) -> Finding {
    let message = format!(
        "The broker set this replica aside, as the cluster did not assign it here. {}",
        size_and_age(patient, bytes)
    );
    let witness = patient.site.witness.as_ref();
    let topic = witness
        .zip(patient.topic_id)
        .and_then(|(witness, id)| witness.metadata.topic_by_id(id));
    let served = patient
        .replicas()
        .is_some_and(|replicas| replicas.is_settled());
    let membership = witness.map(|witness| witness.judge(patient));
    let evidence = match (&membership, topic) {
        (Some(Membership::Orphan(reason)), _) => {
            format!(
                "According to the metadata log, {}.",
                in_words(patient, *reason)
            )
        }
        (_, Some(_)) => "Its topic still exists.".to_owned(),
        _ => "The given files do not confirm that its topic is gone.".to_owned(),
    };
    let action = match patient.ward.running {
        true => {
            "Remove it. If the broker has its files open, the space returns at its next restart."
        }
        false => "Remove it.",
    };
    let remedies = match membership {
        _ if topic.is_some() && !served => vec![look_up(
            patient,
            "Keep it until the partition has a leader and all replicas in sync: it may be the best copy.",
        )],
        Some(Membership::Orphan(_)) => vec![removal(patient, action)],
        _ => vec![
            look_up(
                patient,
                "Make sure that the topic is gone, has another id, or is in sync elsewhere.",
            ),
            removal(
                patient,
                &format!("Only then: {}", action.replacen('R', "r", 1)),
            ),
        ],
    };
    let removable = remedies.iter().any(|remedy| remedy.discards.is_some());
    let topic_id = patient.topic_id;
    Finding::of(
        Cause::StrayDirectory { topic_id },
        Severity::Warning,
        patient.path(),
        message,
    )
    .stake(bytes, if removable { bytes } else { 0 })
    .evidence([evidence])
    .stays("The broker never removes it, and retention does not apply.")
    .remedies(remedies)
}

fn removal(patient: &Patient<'_>, action: &str) -> Remedy {
    Remedy::command(action, shell::remove_directory(patient.path()))
        .discarding("This copy's records, which no client can read.")
}
