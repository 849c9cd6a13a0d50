//! The effect of each metadata record.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::model::{Registration, RemovedTopic, Replicas, Topic};
use crate::state::layout::Uuid;
use crate::state::layout::metadata::{self as record, MetadataRecord, SAME_LEADER};
use crate::state::safe_settings::{is_safe_broker_setting, is_safe_topic_setting};

const TOPIC_RESOURCE: i8 = 2;
const BROKER_RESOURCE: i8 = 4;
const METADATA_VERSION: &[u8] = b"metadata.version";

/// What a record refers to that no earlier record created.
pub(super) type Missing = &'static str;

#[derive(Default)]
pub(super) struct Image {
    topics: HashMap<Uuid, Topic>,
    /// Settings go by name, and may come before their topic in a snapshot. `None` is a withheld value.
    topic_settings: HashMap<String, BTreeMap<String, Option<String>>>,
    /// By node id; `None` is the cluster's default.
    pub broker_settings: BTreeMap<Option<i32>, BTreeMap<String, String>>,
    pub removed: Vec<RemovedTopic>,
    pub brokers: BTreeMap<i32, Registration>,
    pub metadata_version: Option<i16>,
}

impl Image {
    pub fn apply(&mut self, record: MetadataRecord<'_>, time: Option<i64>) -> Result<(), Missing> {
        match record {
            MetadataRecord::Topic(topic) => {
                let (name, id) = (topic.name.owned(), Some(topic.topic_id.id()));
                self.topics.insert(
                    topic.topic_id,
                    Topic {
                        name,
                        id,
                        settings_known: true,
                        ..Topic::default()
                    },
                );
            }
            MetadataRecord::RemoveTopic(removal) => {
                let name = self.topics.remove(&removal.topic_id).ok_or("topic")?.name;
                self.topic_settings.remove(&name);
                self.removed.push(RemovedTopic {
                    name,
                    id: removal.topic_id.id(),
                    removed_at: time,
                });
            }
            MetadataRecord::Partition(partition) => self.add_partition(partition)?,
            MetadataRecord::PartitionChange(change) => self.change_partition(change)?,
            MetadataRecord::Config(config) => self.configure(&config),
            MetadataRecord::RegisterBroker(broker) => self.register(&broker, time),
            MetadataRecord::UnregisterBroker(broker) => {
                drop(self.brokers.remove(&broker.broker_id))
            }
            MetadataRecord::FenceBroker(broker) => {
                fence(self.broker(broker.id, broker.epoch)?, true, time)
            }
            MetadataRecord::UnfenceBroker(broker) => {
                fence(self.broker(broker.id, broker.epoch)?, false, time)
            }
            MetadataRecord::BrokerChange(change) => self.change_broker(&change, time)?,
            MetadataRecord::FeatureLevel(feature) if feature.name.0 == METADATA_VERSION => {
                self.metadata_version = Some(feature.feature_level);
            }
            _ => {}
        }
        Ok(())
    }

    /// The topics with their settings, by name.
    pub fn take_topics(&mut self) -> Vec<Topic> {
        let mut topics: Vec<_> = self.topics.drain().map(|(_, topic)| topic).collect();
        topics.sort_unstable_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        for topic in &mut topics {
            for (name, value) in self.topic_settings.remove(&topic.name).unwrap_or_default() {
                match value {
                    Some(value) => drop(topic.overrides.insert(name, value)),
                    None => drop(topic.withheld.insert(name)),
                }
            }
        }
        topics
    }

    fn add_partition(&mut self, partition: record::Partition) -> Result<(), Missing> {
        let replicas = Replicas {
            leader: crate::format::present(partition.leader),
            replicas: partition.replicas,
            isr: partition.isr,
            adding: partition.adding_replicas,
            removing: partition.removing_replicas,
        };
        self.topics
            .get_mut(&partition.topic_id)
            .ok_or("topic")?
            .partitions
            .insert(partition.partition_id, replicas);
        Ok(())
    }

    fn change_partition(&mut self, change: record::PartitionChange) -> Result<(), Missing> {
        let topic = self.topics.get_mut(&change.topic_id).ok_or("topic")?;
        let partition = topic
            .partitions
            .get_mut(&change.partition_id)
            .ok_or("partition")?;
        if change.leader != SAME_LEADER {
            partition.leader = crate::format::present(change.leader);
        }
        for (list, changed) in [
            (&mut partition.replicas, change.replicas),
            (&mut partition.isr, change.isr),
            (&mut partition.adding, change.adding_replicas),
            (&mut partition.removing, change.removing_replicas),
        ] {
            if let Some(changed) = changed {
                *list = changed;
            }
        }
        Ok(())
    }

    fn configure(&mut self, config: &record::Config<'_>) {
        let (resource, name) = (config.resource_name.owned(), config.name.owned());
        if config.resource_type == TOPIC_RESOURCE {
            let kept = config
                .value
                .map(|value| is_safe_topic_setting(&name).then(|| value.owned()));
            set_or_remove(self.topic_settings.entry(resource).or_default(), name, kept);
        } else if config.resource_type == BROKER_RESOURCE && is_safe_broker_setting(&name) {
            let Ok(node) = (!resource.is_empty()).then(|| resource.parse()).transpose() else {
                return;
            };
            set_or_remove(
                self.broker_settings.entry(node).or_default(),
                name,
                config.value.map(|value| value.owned()),
            );
        }
    }

    fn register(&mut self, broker: &record::RegisterBroker<'_>, time: Option<i64>) {
        let supported = broker
            .features
            .iter()
            .find(|feature| feature.name.0 == METADATA_VERSION);
        let registration = Registration {
            id: broker.broker_id,
            epoch: broker.broker_epoch,
            fenced: broker.fenced,
            changed_at: time,
            in_controlled_shutdown: broker.in_controlled_shutdown,
            rack: broker.rack.map(|rack| rack.owned()),
            directories: broker.log_dirs.iter().map(Uuid::id).collect(),
            max_metadata_version: supported.map(|feature| feature.max_supported_version),
        };
        self.brokers.insert(broker.broker_id, registration);
    }

    fn change_broker(
        &mut self,
        change: &record::BrokerChange,
        time: Option<i64>,
    ) -> Result<(), Missing> {
        let broker = self.broker(change.broker_id, change.broker_epoch)?;
        if change.fenced != 0 {
            fence(broker, change.fenced > 0, time);
        }
        broker.in_controlled_shutdown |= change.in_controlled_shutdown > 0;
        if !change.log_dirs.is_empty() {
            broker.directories = change.log_dirs.iter().map(Uuid::id).collect();
        }
        Ok(())
    }

    fn broker(&mut self, id: i32, epoch: i64) -> Result<&mut Registration, Missing> {
        self.brokers
            .get_mut(&id)
            .filter(|broker| broker.epoch == epoch)
            .ok_or("broker registration")
    }
}

fn fence(broker: &mut Registration, fenced: bool, time: Option<i64>) {
    (broker.fenced, broker.changed_at) = (fenced, time);
}

fn set_or_remove<T>(settings: &mut BTreeMap<String, T>, name: String, value: Option<T>) {
    match value {
        Some(value) => settings.insert(name, value),
        None => settings.remove(&name),
    };
}
