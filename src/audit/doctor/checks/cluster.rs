//! What the cluster's state and the broker's settings mean for the disk.

use std::path::Path;

use crate::audit::Severity;
use crate::audit::doctor::patient::Patient;
use crate::audit::doctor::site::Site;
use crate::audit::doctor::{Cause, Diagnosis, Finding, Remedy, shell};
use crate::display::{Span, Time};

pub fn check(site: &Site<'_>, diagnosis: &mut Diagnosis) {
    let broker = site.broker;
    let Some(log_dir) = broker.log_dirs().first() else {
        return;
    };
    let path = log_dir.path();
    let replays = site.transactions.replays.values();
    let errors = (broker.problems())
        .chain(&site.transactions.errors)
        .chain(replays.flat_map(|replay| &replay.errors));
    let findings = &mut diagnosis.findings;
    findings.extend(errors.filter_map(|error| Finding::of_error(error, path)));
    if broker.covers_all_of(log_dir) {
        findings.extend(deletion_disabled(site, path));
        for finding in fenced(site, path).chain(offline(site, path)) {
            // Several brokers of one cluster would each report the same one.
            let cause = &finding.detail.cause;
            if !findings.iter().any(|known| known.detail.cause == *cause) {
                findings.push(finding);
            }
        }
    }
    diagnosis.blind_spots.extend(blind_spot(site));
}

fn blind_spot(site: &Site<'_>) -> Option<String> {
    let Some(witness) = &site.witness else {
        let note = match (site.broker.is_zookeeper(), site.lists_topics) {
            (true, false) => {
                "Under ZooKeeper the files do not show which topics exist or are being deleted. Give \
                 --describe with saved output of kafka-topics.sh --describe and of \
                 kafka-reassign-partitions.sh --list."
            }
            (true, true) => {
                "Neither the files nor saved output show a request to delete a topic. Only \
                 /admin/delete_topics in ZooKeeper does."
            }
            (false, false) => {
                "There is no metadata log here, so orphans cannot be told from live partitions. Name \
                 the directory that holds __cluster_metadata-0 too."
            }
            (false, true) => return None,
        };
        return Some(note.to_owned());
    };
    let end = witness.metadata.replay.last_timestamp;
    if !witness.metadata.is_complete() {
        Some(
            "The metadata log is incomplete, so it settles no setting and proves no orphan.".into(),
        )
    } else if witness.may_be_outdated(None) {
        let end = end.map(|end| format!(" It ends at {}.", Time(end)));
        Some(format!(
            "The metadata log is older than the broker's last run, so it settles no setting.{}",
            end.unwrap_or_default()
        ))
    } else {
        None
    }
}

fn deletion_disabled(site: &Site<'_>, path: &Path) -> Option<Finding> {
    let setting = site.broker.setting("delete.topic.enable")?;
    let message = "delete.topic.enable is false. If it is on the controller too, requests to delete \
                   a topic are refused.";
    let advice = "To delete topics, set it to true on the controllers and restart them.";
    let finding = Finding::of(Cause::TopicDeletionDisabled, Severity::Info, path, message);
    (!setting.is_on()).then(|| finding.remedies([Remedy::advice(advice)]))
}

fn fenced(site: &Site<'_>, path: &Path) -> impl Iterator<Item = Finding> {
    let brokers = site
        .broker
        .metadata()
        .map(|metadata| metadata.brokers.values());
    let others = brokers.into_iter().flatten();
    let fenced = others.filter(|other| other.fenced && Some(other.id) != site.broker.node_id());
    fenced.map(move |other| {
        let since = other.changed_at.map(|time| format!(" {} ago", Span(site.since(time))));
        let message = format!(
            "Broker {} was fenced{}. Deletions do not wait for it, but its own copies stay on its disk.",
            other.id,
            since.unwrap_or_default()
        );
        let cause = Cause::OfflineReplica { broker: other.id };
        Finding::of(cause, Severity::Info, path, message)
    })
}

fn offline(site: &Site<'_>, path: &Path) -> impl Iterator<Item = Finding> {
    let offline = site.offline_brokers.iter();
    let offline = offline.filter(|_| site.broker.is_zookeeper());
    offline.map(move |&broker| {
        let message = format!(
            "By the saved output, broker {broker} is in sync for none of its partitions. The deletion \
             of any topic with a replica there waits for it."
        );
        Finding::of(Cause::OfflineReplica { broker }, Severity::Warning, path, message)
            .outlook(None, None, "It clears when that broker is back.")
            .remedies([Remedy::advice(format!("Start broker {broker}, or see why it lags."))])
    })
}

pub fn reassignment(patient: &Patient<'_>) -> Option<Finding> {
    let replicas = patient.replicas().filter(|it| it.is_reassigning())?;
    let (adding, removing) = (replicas.adding.clone(), replicas.removing.clone());
    let message = format!(
        "The partition is being moved: brokers {adding:?} are getting it, and {removing:?} will drop it."
    );
    let cause = Cause::Reassignment { adding, removing };
    let look = Remedy::command(
        "If it makes no progress, check the new brokers and the replication throttle.",
        shell::list_reassignments(),
    );
    let finding = Finding::of(cause, Severity::Info, patient.path(), message)
        .stake(patient.report.facts.size(), 0)
        .clears(None, "The old copies go once all new replicas are in sync.")
        .remedies([look]);
    Some(finding)
}
