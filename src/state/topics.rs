//! The topics of a cluster beside what they take on disk.

use std::collections::BTreeMap;

use super::broker::clusters;
use super::{Broker, Topic};
use crate::{Error, KafkaId, Partition, PartitionName, PartitionState, Result};

/// The topics that some brokers' files show.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Topics {
    /// The topics, by cluster and name.
    pub topics: Vec<TopicOnDisk>,
    /// Directories that could not be read, and so are missing from the sizes.
    pub errors: Vec<Error>,
}

/// A topic with its share of the given directories.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TopicOnDisk {
    /// What is known of the topic.
    #[serde(flatten)]
    pub topic: Topic,
    /// Where that comes from.
    pub source: TopicSource,
    /// The cluster's id.
    pub cluster_id: Option<String>,
    /// How many of its replicas are in the given directories, `-future` ones included.
    pub directories: u64,
    /// The bytes that they take, indexes included.
    pub size: u64,
}

/// What shows that a topic exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TopicSource {
    /// The metadata log.
    MetadataLog,
    /// Saved `--describe` output.
    SavedOutput,
    /// Only its directories: no metadata log was given.
    Directories,
    /// Only its directories: the given metadata log does not have it.
    Unlisted,
}

type ByName = BTreeMap<(String, Option<KafkaId>), TopicOnDisk>;

impl Topics {
    /// Lists every topic, or only those of the partitions that were asked for by name.
    pub fn across(brokers: &[Broker]) -> Self {
        let mut all = Self::default();
        for cluster in clusters(brokers) {
            let mut topics = ByName::new();
            for broker in cluster {
                add_known(&mut topics, broker);
                let in_use = |name: &PartitionName| {
                    matches!(name.state, PartitionState::Live | PartitionState::Future)
                        && !name.is_metadata_log()
                };
                let added = broker
                    .partitions_where(in_use)
                    .map(|partition| add_directory(&mut topics, broker, &partition?));
                all.errors.extend(
                    added
                        .filter_map(Result::err)
                        .filter(|error| !error.is_race()),
                );
            }
            all.topics.extend(topics.into_values());
        }
        all
    }
}

fn add_known(topics: &mut ByName, broker: &Broker) {
    let whole = broker
        .log_dirs()
        .iter()
        .any(|log_dir| broker.covers_all_of(log_dir));
    if !whole
        && broker
            .partitions_where(PartitionName::is_metadata_log)
            .next()
            .is_none()
    {
        return;
    }
    for topic in broker
        .metadata()
        .into_iter()
        .flat_map(|metadata| &metadata.topics)
    {
        entry(topics, broker, topic, TopicSource::MetadataLog);
    }
    for topic in broker.described().topics.values() {
        if broker
            .metadata()
            .is_none_or(|metadata| metadata.topic(&topic.name).is_none())
        {
            entry(topics, broker, topic, TopicSource::SavedOutput);
        }
    }
}

fn add_directory(topics: &mut ByName, broker: &Broker, partition: &Partition) -> Result<()> {
    let name = partition.name().map_or("", |name| &name.topic);
    let (id, size) = (partition.topic_id()?, partition.disk_usage()?);
    let unknown = Topic {
        name: name.to_owned(),
        id,
        ..Topic::default()
    };
    let source = if broker.metadata().is_some() {
        TopicSource::Unlisted
    } else {
        TopicSource::Directories
    };
    let (topic, source) = broker.find_topic(name, id).unwrap_or((&unknown, source));
    let entry = entry(topics, broker, topic, source);
    entry.topic.id = entry.topic.id.or(id);
    entry.directories += 1;
    entry.size += size;
    Ok(())
}

fn entry<'t>(
    topics: &'t mut ByName,
    broker: &Broker,
    topic: &Topic,
    source: TopicSource,
) -> &'t mut TopicOnDisk {
    topics
        .entry((topic.name.clone(), topic.id))
        .or_insert_with(|| TopicOnDisk {
            topic: topic.clone(),
            source,
            cluster_id: broker.cluster_id().map(str::to_owned),
            directories: 0,
            size: 0,
        })
}
