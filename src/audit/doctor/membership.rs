//! Whether the metadata log has a use for a directory, and whether it can be believed.
//!
//! That a log lacks a topic proves nothing by itself: the log may be a stale copy, have a gap, or be
//! another cluster's. So a directory is orphaned only if the log is whole, is this cluster's, and is
//! shown to have gone on after the directory was last written.

use std::collections::HashMap;

use super::dating::credible_mtime;
use super::patient::Patient;
use super::{HOUR, MINUTE, OrphanReason};
use crate::disk::names::{CLEAN_SHUTDOWN, META_PROPERTIES, PARTITION_METADATA};
use crate::disk::small_files;
use crate::disk::stat::Stat;
use crate::state::{Broker, ClusterMetadata, MetaProperties, Registration};
use crate::{KafkaId, LogDir};

/// How far the clocks of a controller and a broker may differ.
const CLOCK_SKEW: i64 = MINUTE;

/// A metadata log, with what shows how current it is.
pub(super) struct Witness<'a> {
    pub metadata: &'a ClusterMetadata,
    node_id: Option<i32>,
    registration: Option<&'a Registration>,
    removals: HashMap<KafkaId, Option<i64>>,
    same_cluster: bool,
    currency: Currency,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Currency {
    /// It records the shutdown that the directory's marker tells of.
    ReachesShutdown,
    /// A running broker is writing it.
    BeingWritten,
    /// It was written a moment ago, and the broker has neither shut down nor is it running here.
    JustWritten,
    /// The broker has registered again since it ends.
    Outdated,
    Unknown,
}

/// What the metadata log says of a directory.
pub(super) enum Membership {
    Member,
    Orphan(OrphanReason),
    /// With the reason why the log cannot settle it.
    Unconfirmed(OrphanReason, &'static str),
}

impl<'a> Witness<'a> {
    pub fn of(broker: &'a Broker, now: i64) -> Option<Self> {
        let metadata = broker.metadata()?;
        let registration = broker.node_id().and_then(|id| metadata.brokers.get(&id));
        let mut witness = Self {
            metadata,
            node_id: broker.node_id(),
            registration,
            removals: (metadata.removed.iter())
                .map(|topic| (topic.id, topic.removed_at))
                .collect(),
            same_cluster: false,
            currency: currency(broker, metadata, registration, now),
        };
        witness.same_cluster = witness.knows_a_directory_of(broker);
        Some(witness)
    }

    /// The log does not hold its cluster's id, but the ids of log directories and topics are as good.
    fn knows_a_directory_of(&self, broker: &Broker) -> bool {
        let registered = |log_dir: &LogDir| {
            let identity = MetaProperties::read(log_dir.path().join(META_PROPERTIES)).ok();
            let id = identity.and_then(|identity| identity.directory_id);
            id.zip(self.registration)
                .is_some_and(|(id, broker)| broker.directories.contains(&id))
        };
        let mut ids = broker
            .partitions()
            .filter_map(|partition| partition.ok()?.topic_id().ok()?);
        broker.log_dirs().iter().any(registered)
            || ids.any(|id| self.metadata.topic_by_id(id).is_some() || self.removal(id).is_some())
    }

    /// `Some` if the log records the topic's deletion, with its time.
    pub fn removal(&self, id: KafkaId) -> Option<Option<i64>> {
        self.removals.get(&id).copied()
    }

    /// Whether settings may have changed since the log ends, given a partition's newest record.
    pub fn may_be_outdated(&self, newest_record: Option<i64>) -> bool {
        let end = self.metadata.replay.last_timestamp;
        match self.currency {
            Currency::Outdated => true,
            Currency::Unknown => newest_record > end.map(|end| end.saturating_add(HOUR)),
            _ => false,
        }
    }

    /// Where the log ends, unless it is shown to be as new as the broker's other files.
    pub fn unproven_after(&self) -> Option<i64> {
        let end = self.metadata.replay.last_timestamp;
        end.filter(|_| self.currency == Currency::Unknown)
    }

    pub fn judge(&self, patient: &Patient<'_>) -> Membership {
        let Some(reason) = self.complaint(patient) else {
            return Membership::Member;
        };
        let doubt = if !self.metadata.is_complete() {
            "that log is incomplete"
        } else if reason == OrphanReason::TopicDeleted {
            // An id is never used again, so no later record can undo this.
            return Membership::Orphan(reason);
        } else if self.node_id.is_none() {
            "no meta.properties says whose directory this is"
        } else if !self.same_cluster {
            "that log may be another cluster's"
        } else if !self.outlasts(patient) {
            "that log may be older than the directory"
        } else {
            return Membership::Orphan(reason);
        };
        Membership::Unconfirmed(reason, doubt)
    }

    fn complaint(&self, patient: &Patient<'_>) -> Option<OrphanReason> {
        let name = patient.name()?;
        let named = self.metadata.topic(&name.topic);
        let topic = match patient.topic_id {
            Some(id) if self.removal(id).is_some() => return Some(OrphanReason::TopicDeleted),
            Some(id) => self.metadata.topic_by_id(id),
            None => named,
        };
        let Some(topic) = topic else {
            return Some(match named {
                Some(_) => OrphanReason::OtherTopicId,
                None => OrphanReason::UnknownTopic,
            });
        };
        let (node, replicas) = (self.node_id?, topic.partitions.get(&name.partition));
        let is_replica = replicas.is_some_and(|replicas| replicas.replicas.contains(&node));
        (!is_replica).then_some(OrphanReason::NotAReplica)
    }

    /// Whether the log went on after the directory was last written.
    fn outlasts(&self, patient: &Patient<'_>) -> bool {
        let Some(end) = self.metadata.replay.last_timestamp else {
            return false;
        };
        // Records can be backdated, so it takes a file's time to show when the directory was made.
        let by_files = || {
            let stat = patient.path().join(PARTITION_METADATA).metadata().ok();
            let created = stat.and_then(|stat| credible_mtime(Stat::from(&stat).modified));
            created.is_some()
                && created.max(patient.last_write()) < Some(end.saturating_sub(CLOCK_SKEW))
        };
        // A fresh copy has lost those times. Records of the broker's present run are not backdated by much.
        let by_records = || {
            let run = self.registration.and_then(|broker| broker.changed_at);
            let run = run.unwrap_or(end.saturating_sub(CLOCK_SKEW))..end;
            patient
                .newest_record()
                .is_some_and(|newest| run.contains(&newest))
        };
        match self.currency {
            Currency::ReachesShutdown => true,
            Currency::Outdated => false,
            Currency::JustWritten => by_files() || by_records(),
            Currency::BeingWritten | Currency::Unknown => by_files(),
        }
    }
}

fn currency(
    broker: &Broker,
    metadata: &ClusterMetadata,
    registration: Option<&Registration>,
    now: i64,
) -> Currency {
    let log_dirs = broker.log_dirs();
    let shutdown = log_dirs.iter().filter_map(shutdown_epoch).max();
    // Being fenced would not do: a broker is that too, from its registration until it has caught up.
    let stopped = |broker: &Registration| broker.in_controlled_shutdown;
    let running = |log_dir: &LogDir| {
        metadata.path.parent() == Some(log_dir.path()) && log_dir.is_broker_running()
    };
    let end = metadata.replay.last_timestamp;
    match (shutdown, registration) {
        _ if log_dirs.iter().any(running) => Currency::BeingWritten,
        (Some(epoch), Some(own)) if own.epoch == epoch && stopped(own) => Currency::ReachesShutdown,
        (Some(epoch), own) if own.is_none_or(|own| own.epoch < epoch) => Currency::Outdated,
        (None, _)
            if end.is_some_and(|end| end.abs_diff(now) <= CLOCK_SKEW.unsigned_abs())
                && !log_dirs.iter().any(LogDir::is_broker_running) =>
        {
            Currency::JustWritten
        }
        _ => Currency::Unknown,
    }
}

/// The epoch that the broker had when it shut down cleanly, which Kafka 3.7 and later record.
fn shutdown_epoch(log_dir: &LogDir) -> Option<i64> {
    let marker = log_dir.path().join(CLEAN_SHUTDOWN);
    let parse = |bytes: &[u8]| Ok(serde_json::from_slice::<serde_json::Value>(bytes).ok());
    let epoch = small_files::read(&marker, parse).ok()??["brokerEpoch"].as_i64();
    epoch.filter(|epoch| *epoch >= 0)
}
