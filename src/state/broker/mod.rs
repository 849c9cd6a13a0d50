//! One broker, as its log directories and some saved text show it.

mod settings;
mod sort;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{ClusterMetadata, Described, MetaProperties, ServerProperties};
use crate::retention::{Level, Settings};
use crate::{EntryKind, Error, LogDir, Partition, PartitionName, PartitionState, Result, Target};

/// The level of `metadata.version` that came with Kafka 4.0.
const KAFKA_4: i16 = 25;

/// What the log directories cannot show.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Supplied {
    /// The static settings, which are taken to hold for every broker.
    pub server_properties: Option<ServerProperties>,
    /// Saved `--describe` output. A metadata log that knows a topic wins over it.
    pub described: Described,
    /// Names and values that override everything, as in `kseg --set`.
    pub overrides: Vec<(String, String)>,
}

/// The log directories of one broker, with its cluster's metadata and its settings.
#[derive(Debug)]
pub struct Broker {
    log_dirs: Vec<LogDir>,
    /// The partitions that were asked for, in each log directory that was not asked for as a whole.
    only: BTreeMap<usize, Vec<Partition>>,
    identity: Option<MetaProperties>,
    metadata: Option<Arc<ClusterMetadata>>,
    described: Arc<Described>,
    /// Every level of settings but the topic's.
    levels: Vec<Level>,
    broker_wide: Settings,
    problems: Vec<Error>,
}

impl Broker {
    /// Opens the directories of one broker. It is an error if they belong to several.
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        supplied: &Supplied,
    ) -> Result<Self> {
        let brokers = <[Self; 1]>::try_from(Self::open_all(paths, supplied)?);
        brokers.map(|[broker]| broker).map_err(|brokers| {
            Error::invalid_input(format!(
                "by their meta.properties the directories belong to {} brokers, not one",
                brokers.len()
            ))
        })
    }

    /// [Discovers](Target::discover) what the paths hold, and goes on as [`Self::from_targets`].
    pub fn open_all(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        supplied: &Supplied,
    ) -> Result<Vec<Self>> {
        let targets: Vec<_> = paths
            .into_iter()
            .flat_map(Target::discover)
            .collect::<Result<_>>()?;
        Self::from_targets(&targets, supplied)
    }

    /// Sorts directories into brokers, in order of cluster id and node id.
    ///
    /// A directory without `meta.properties` is a broker of its own. The best metadata log among a
    /// cluster's directories serves all its brokers. A partition, or a file in one, stands for itself
    /// alone, but gets its identity and metadata from the log directory around it.
    pub fn from_targets(targets: &[Target], supplied: &Supplied) -> Result<Vec<Self>> {
        sort::into_brokers(targets, supplied)
    }

    /// The log directories.
    pub fn log_dirs(&self) -> &[LogDir] {
        &self.log_dirs
    }

    /// Whether all of a log directory was asked for, rather than some of its partitions.
    pub fn covers_all_of(&self, log_dir: &LogDir) -> bool {
        let at = self
            .log_dirs
            .iter()
            .position(|own| own.path() == log_dir.path());
        at.is_some_and(|at| !self.only.contains_key(&at))
    }

    /// The node id in `meta.properties`.
    pub fn node_id(&self) -> Option<i32> {
        self.identity.as_ref()?.node_id
    }

    /// The cluster id in `meta.properties`.
    pub fn cluster_id(&self) -> Option<&str> {
        self.identity.as_ref()?.cluster_id.as_deref()
    }

    /// Whether `meta.properties` shows a ZooKeeper broker.
    pub fn is_zookeeper(&self) -> bool {
        self.identity
            .as_ref()
            .is_some_and(MetaProperties::is_zookeeper)
    }

    /// The cluster's metadata, if one of its directories has the log.
    pub fn metadata(&self) -> Option<&ClusterMetadata> {
        self.metadata.as_deref()
    }

    /// The saved output that was supplied.
    pub fn described(&self) -> &Described {
        &self.described
    }

    /// What could not be read of its own `meta.properties` and metadata log. Answers may be the poorer for it.
    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        let is_own = |metadata: &&ClusterMetadata| {
            self.log_dirs
                .iter()
                .any(|own| metadata.path.parent() == Some(own.path()))
        };
        self.problems.iter().chain(
            self.metadata()
                .filter(is_own)
                .into_iter()
                .flat_map(|metadata| &metadata.replay.errors),
        )
    }

    /// The partitions that were asked for, in every state, each opened when the iterator reaches it.
    pub fn partitions(&self) -> impl Iterator<Item = Result<Partition>> {
        self.select(|_| true)
    }

    pub(super) fn partitions_where(
        &self,
        wanted: impl Fn(&PartitionName) -> bool + Copy,
    ) -> impl Iterator<Item = Result<Partition>> {
        self.select(move |name| name.is_some_and(wanted))
    }

    fn select(
        &self,
        wanted: impl Fn(Option<&PartitionName>) -> bool + Copy,
    ) -> impl Iterator<Item = Result<Partition>> {
        self.log_dirs.iter().enumerate().flat_map(move |(at, log_dir)| {
            let (named, entries, error) = match self.only.get(&at).ok_or_else(|| log_dir.entries()) {
                Ok(named) => (&named[..], Vec::new(), None),
                Err(Ok(entries)) => (&[][..], entries, None),
                Err(Err(error)) => (&[][..], Vec::new(), Some(error)),
            };
            let named = named.iter().filter(move |partition| wanted(partition.name())).cloned().map(Ok);
            let entries = entries.into_iter().filter(move |entry| matches!(&entry.kind, EntryKind::Partition(name) if wanted(Some(name))));
            named.chain(entries.map(|entry| log_dir.open_entry(&entry))).chain(error.map(Err))
        })
    }

    /// Whether the broker is known to run Kafka 4 or later.
    pub(super) fn is_kafka_4(&self) -> bool {
        self.metadata().is_some_and(|metadata| {
            let registration = self.node_id().and_then(|id| metadata.brokers.get(&id));
            registration
                .and_then(|broker| broker.max_metadata_version)
                .max(metadata.metadata_version)
                >= Some(KAFKA_4)
        })
    }
}

/// Brokers of no known cluster are taken together, since they were given together.
pub(crate) fn clusters(brokers: &[Broker]) -> impl Iterator<Item = &[Broker]> {
    brokers.chunk_by(|a, b| a.cluster_id() == b.cluster_id())
}

/// The longest replica of each partition of a topic. A `-stray` or `-delete` one counts only if asked for by name.
pub(super) fn newest_copies<'b>(
    cluster: &'b [Broker],
    topic: &str,
    errors: &mut Vec<Error>,
) -> Vec<(&'b Broker, Partition)> {
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for broker in cluster {
        for partition in broker.partitions_where(|name| name.topic == topic) {
            let Ok(partition) = partition.map_err(|error| errors.push(error)) else {
                continue;
            };
            let Some(&PartitionName {
                partition: number,
                state,
                ..
            }) = partition.name()
            else {
                continue;
            };
            let is_live = state == PartitionState::Live;
            if is_live || !broker.covers_all_of(partition.log_dir()) {
                let apart = (!is_live || broker.cluster_id().is_none())
                    .then(|| partition.path().to_owned());
                copies
                    .entry((number, apart))
                    .or_default()
                    .push((broker, partition));
            }
        }
    }
    let longest = |copies: Vec<(&'b Broker, Partition)>| {
        let alone = copies.len() == 1;
        copies.into_iter().max_by_key(|(_, partition)| {
            if alone {
                None
            } else {
                partition.log_end_offset().ok()
            }
        })
    };
    copies.into_values().filter_map(longest).collect()
}
