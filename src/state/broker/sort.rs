//! Sorting directories into brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Broker, Supplied};
use crate::disk::names::META_PROPERTIES;
use crate::disk::surroundings::directory_of;
use crate::error::optional;
use crate::retention::Settings;
use crate::state::{ClusterMetadata, MetaProperties};
use crate::{Error, LogDir, Partition, Result, Target};

const METADATA_LOG: &str = "__cluster_metadata-0";

/// A log directory, and the partitions that were asked for unless that is all of them.
type Asked = (LogDir, Option<BTreeMap<PathBuf, Partition>>);

pub(super) fn into_brokers(targets: &[Target], supplied: &Supplied) -> Result<Vec<Broker>> {
    let described = Arc::new(supplied.described.clone());
    let mut brokers = BTreeMap::new();
    for (real_path, (log_dir, only)) in log_dirs(targets)? {
        let (identity, problem) =
            match optional(MetaProperties::read(log_dir.path().join(META_PROPERTIES))) {
                Ok(identity) => (identity, None),
                Err(error) => (None, Some(error)),
            };
        let (cluster, node) = identity
            .as_ref()
            .map_or((None, None), |meta| (meta.cluster_id.clone(), meta.node_id));
        let broker = brokers
            .entry((cluster, node, node.is_none().then_some(real_path)))
            .or_insert_with(|| Broker {
                log_dirs: Vec::new(),
                only: BTreeMap::new(),
                identity,
                metadata: None,
                described: described.clone(),
                levels: Vec::new(),
                broker_wide: Settings::default(),
                problems: Vec::new(),
            });
        broker.problems.extend(problem);
        broker
            .only
            .extend(only.map(|only| (broker.log_dirs.len(), only.into_values().collect())));
        broker.log_dirs.push(log_dir);
    }
    let mut brokers: Vec<_> = brokers.into_values().collect();
    for cluster in
        brokers.chunk_by_mut(|a, b| a.cluster_id().is_some() && a.cluster_id() == b.cluster_id())
    {
        let metadata = best_metadata(cluster).map(Arc::new);
        for broker in cluster {
            // Until it is migrated, a ZooKeeper cluster's metadata log knows none of its topics.
            broker.metadata = metadata
                .clone()
                .filter(|metadata| !(broker.is_zookeeper() && metadata.topics.is_empty()));
            broker.resolve_levels(supplied)?;
        }
    }
    Ok(brokers)
}

/// By real path, so that a directory given twice counts once.
fn log_dirs(targets: &[Target]) -> Result<BTreeMap<PathBuf, Asked>> {
    let real = |path: &Path| path.canonicalize().map_err(|error| Error::io(error, path));
    let mut found = BTreeMap::<PathBuf, Asked>::new();
    let mut listed = BTreeSet::new();
    for target in targets {
        let partition = match target {
            Target::LogDir(log_dir) => {
                found.insert(real(log_dir.path())?, (log_dir.clone(), None));
                continue;
            }
            Target::Partition(partition) => Partition::clone(partition),
            Target::File(path) if !listed.insert(directory_of(path)) => continue,
            Target::File(path) => Partition::open(directory_of(path))?,
        };
        let log_dir = partition.log_dir();
        let (_, only) = found
            .entry(real(log_dir.path())?)
            .or_insert_with(|| (log_dir.clone(), Some(BTreeMap::new())));
        if let Some(only) = only {
            only.insert(partition.directory_name().into(), partition);
        }
    }
    Ok(found)
}

/// The copy that reaches furthest.
fn best_metadata(cluster: &mut [Broker]) -> Option<ClusterMetadata> {
    let mut copies = Vec::new();
    for (at, broker) in cluster.iter_mut().enumerate() {
        for log_dir in &broker.log_dirs {
            match optional(Partition::open(log_dir.path().join(METADATA_LOG))) {
                Ok(partition) => copies
                    .extend(partition.map(|partition| (at, ClusterMetadata::replay(&partition)))),
                Err(error) => broker.problems.push(error),
            }
        }
    }
    // A damaged copy that reaches further proves a whole one stale, so length comes first.
    copies.sort_by_key(|(_, copy)| (copy.replay.last_offset, copy.is_complete()));
    let (_, best) = copies.pop()?;
    for (at, copy) in copies {
        cluster[at].problems.extend(copy.replay.errors);
    }
    Some(best)
}
