//! `__cluster_metadata` replayed.

mod image;
mod loader;
pub(super) mod model;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loader::Loader;
use model::{Registration, RemovedTopic, Topic};

use super::Replay;
use super::replay::{Player, again_after_race};
use crate::{Error, FileKind, FileState, KafkaId, Partition, Segment};

/// A KRaft cluster as one copy of its metadata log has it: the newest snapshot and the records after it.
///
/// It holds no credentials, and only those settings that are known to be harmless. The last records of
/// a log may never have been committed, and a copy may be old: see [`Replay::last_timestamp`].
#[derive(Debug)]
#[non_exhaustive]
pub struct ClusterMetadata {
    /// The log's directory.
    pub path: PathBuf,
    /// The topics, by name.
    pub topics: Vec<Topic>,
    /// The topics that were removed after the snapshot, oldest first.
    pub removed: Vec<RemovedTopic>,
    /// The registered brokers, by node id.
    pub brokers: BTreeMap<i32, Registration>,
    /// Each broker's dynamic settings, by node id.
    pub broker_settings: BTreeMap<i32, BTreeMap<String, String>>,
    /// The dynamic defaults for all brokers.
    pub cluster_defaults: BTreeMap<String, String>,
    /// The level of `metadata.version`.
    pub metadata_version: Option<i16>,
    /// The first offset that the snapshot does not cover, if one was used.
    pub snapshot_end: Option<i64>,
    /// Whether the log ends inside a transaction, whose records were left out.
    pub open_transaction: bool,
    /// How the replay went, and how far.
    pub replay: Replay,
    is_whole: bool,
    by_id: foldhash::HashMap<KafkaId, usize>,
}

impl ClusterMetadata {
    /// Replays a `__cluster_metadata-0` directory. A damaged snapshot is reported, and the one before it tried.
    pub fn replay(partition: &Partition) -> Self {
        Self::finish(again_after_race(partition, load), partition.path())
    }

    /// Replays batches held in memory, which should start at offset 0.
    pub fn from_bytes(log: &[u8]) -> Self {
        Self::finish(
            Player::new(Loader::without_snapshot()).play_bytes(log),
            Path::new(""),
        )
    }

    /// Whether the state is whole as of [`Replay::last_offset`]: no gap, no damage and no open transaction.
    /// An unreadable snapshot does not count if the log holds all of it.
    /// If not, a topic or replica that is absent here may well exist.
    pub fn is_complete(&self) -> bool {
        self.is_whole && !self.open_transaction
    }

    /// The topic that now has this name.
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.get(
            self.topics
                .binary_search_by(|topic| topic.name.as_str().cmp(name))
                .ok()?,
        )
    }

    /// The topic with this id.
    pub fn topic_by_id(&self, id: KafkaId) -> Option<&Topic> {
        self.topics.get(*self.by_id.get(&id)?)
    }

    fn finish(player: Player<Loader>, path: &Path) -> Self {
        let Player {
            machine:
                Loader {
                    mut image,
                    snapshot_end,
                    transaction,
                    made_up_for,
                    ..
                },
            replay,
            ..
        } = player;
        let topics = image.take_topics();
        Self {
            path: path.to_owned(),
            is_whole: replay.error_count == made_up_for
                && replay.unknown_versions == 0
                && replay.last_offset.is_some(),
            by_id: topics
                .iter()
                .enumerate()
                .filter_map(|(at, topic)| Some((topic.id?, at)))
                .collect(),
            topics,
            removed: image.removed,
            brokers: image.brokers,
            cluster_defaults: image.broker_settings.remove(&None).unwrap_or_default(),
            broker_settings: image
                .broker_settings
                .into_iter()
                .filter_map(|(node, settings)| Some((node?, settings)))
                .collect(),
            metadata_version: image.metadata_version,
            snapshot_end,
            open_transaction: transaction.is_some(),
            replay,
        }
    }
}

fn load(partition: &Partition) -> Player<Loader> {
    let names = partition
        .listing
        .named
        .iter()
        .filter(|name| name.state == FileState::Live);
    let mut snapshots: Vec<_> = names
        .filter(|name| matches!(name.kind, FileKind::MetadataSnapshot { .. }))
        .collect();
    snapshots.sort();
    let newest_end = snapshots.last().map_or(0, |name| name.offset);
    let mut errors = Vec::new();
    let loaded = snapshots.into_iter().rev().find_map(|name| {
        load_snapshot(&partition.path_of(*name), name.offset)
            .map_err(|error| errors.push(error))
            .ok()
    });
    let mut player = loaded.unwrap_or_else(|| Player::new(Loader::without_snapshot()));
    let passed_over = errors.len() as u64;
    errors
        .into_iter()
        .for_each(|error| player.replay.fail(error));
    let from = player.machine.next_offset;
    let mut player = player.play(partition, from);
    let next = player.machine.next_offset;
    if next >= newest_end {
        player.machine.made_up_for = passed_over;
    }
    // An empty last segment shows a gap that no batch does.
    if let Some(last) = partition
        .segments()
        .last()
        .filter(|last| last.base_offset() > next)
    {
        player
            .replay
            .fail(Error::malformed(loader::gap(next, last.base_offset())).in_file(last.path()));
    }
    player
}

fn load_snapshot(path: &Path, end_offset: i64) -> crate::Result<Player<Loader>> {
    let snapshot = Segment::open(path).map_err(Error::listed)?;
    let mut player = Player::new(Loader::default()).play_batches(snapshot.batches());
    if !player.replay.errors.is_empty() {
        return Err(player.replay.errors.swap_remove(0));
    }
    if !player.machine.at_footer {
        return Err(Error::malformed("the snapshot has no footer: it was cut short").in_file(path));
    }
    player.replay.last_offset = (end_offset > 0).then(|| end_offset - 1);
    player.replay.last_timestamp = player.machine.snapshot_time.filter(|time| *time > 0);
    player.machine.start_log_after_snapshot(end_offset);
    Ok(player)
}
