//! Topics, partitions and brokers, from the metadata log or from saved `--describe` output.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::KafkaId;

/// A topic.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Topic {
    /// Its name.
    pub name: String,
    /// Its id. Output saved from Kafka before 2.8, or from `kafka-configs.sh` alone, has none.
    pub id: Option<KafkaId>,
    /// Its partitions, by number.
    pub partitions: BTreeMap<i32, Replicas>,
    /// Whether its settings were listed at all, so that one that is absent is not overridden.
    pub settings_known: bool,
    /// The settings made on the topic itself.
    pub overrides: BTreeMap<String, String>,
    /// The names of overrides whose values were not kept, since they are not known to be harmless.
    pub withheld: BTreeSet<String>,
    /// Settings in force according to saved output, which does not show them to be the topic's own.
    pub effective: BTreeMap<String, String>,
    /// Whether saved output from ZooKeeper shows a deletion that has not finished.
    pub marked_for_deletion: bool,
}

/// Which brokers hold a partition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replicas {
    /// The leader, if there is one.
    pub leader: Option<i32>,
    /// All replicas. During a reassignment these are the old and the new.
    pub replicas: Vec<i32>,
    /// The replicas that are in sync.
    pub isr: Vec<i32>,
    /// The replicas that a reassignment is adding.
    pub adding: Vec<i32>,
    /// The replicas that a reassignment is removing.
    pub removing: Vec<i32>,
}

impl Replicas {
    /// Whether a reassignment is in progress.
    pub fn is_reassigning(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }

    /// Whether the partition has a leader, has every replica in sync and is not being moved.
    pub fn is_settled(&self) -> bool {
        self.leader.is_some() && self.isr.len() >= self.replicas.len() && !self.is_reassigning()
    }
}

/// A topic that the metadata log removed after its newest snapshot.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RemovedTopic {
    /// Its name.
    pub name: String,
    /// Its id.
    pub id: KafkaId,
    /// When it was removed, in epoch milliseconds.
    pub removed_at: Option<i64>,
}

/// A broker's registration with the controller.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Registration {
    /// The broker's node id.
    pub id: i32,
    /// The registration's epoch, which `.kafka_cleanshutdown` repeats.
    pub epoch: i64,
    /// Whether it is fenced: stopped, starting or out of touch.
    pub fenced: bool,
    /// When `fenced` was last set, unless that was before the snapshot.
    pub changed_at: Option<i64>,
    /// Whether it has asked to shut down.
    pub in_controlled_shutdown: bool,
    /// Its rack.
    pub rack: Option<String>,
    /// The ids of its log directories that are online (Kafka 3.7 and later).
    pub directories: Vec<KafkaId>,
    /// The highest `metadata.version` level that its software supports: 21 in Kafka 3.9, 25 in 4.0.
    pub max_metadata_version: Option<i16>,
}
