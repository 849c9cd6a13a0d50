//! `__consumer_offsets` replayed.

mod assemble;
mod held;
mod hints;
mod latest;
pub(super) mod model;
mod row;
mod table;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::slice;

use foldhash::{HashMap, HashSet};
use latest::Latest;
use model::Group;

use super::broker::{clusters, newest_copies};
use super::replay::{Player, again_after_race};
use super::{Broker, Replay};
use crate::retention::{Setting, Settings};
use crate::{Error, KafkaId, Partition, PartitionName, PartitionState, Result, threads};

const TOPIC: &str = "__consumer_offsets";
const RETENTION: &str = "offsets.retention.minutes";

/// The groups in some partitions of `__consumer_offsets`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Groups {
    /// The groups, by id.
    pub groups: Vec<Group>,
    /// The partitions that were replayed.
    pub partitions: Vec<OffsetsPartition>,
    /// Directories that could not be listed, and log ends that could not be read.
    pub errors: Vec<Error>,
}

/// A replayed partition of `__consumer_offsets`.
#[derive(Debug)]
#[non_exhaustive]
pub struct OffsetsPartition {
    /// Its number.
    pub partition: i32,
    /// Its directory.
    pub path: PathBuf,
    /// The records that are the last of their key, and so would outlive compaction.
    pub live_records: u64,
    /// Their bytes. Each counts as an even share of its batch.
    pub live_bytes: u64,
    /// `offsets.retention.minutes` in milliseconds, on which its groups' expiry times rest.
    pub retention_ms: i64,
    /// Whether that is Kafka's default because no `server.properties` was given.
    pub retention_assumed: bool,
    /// How the replay went.
    pub replay: Replay,
}

impl Broker {
    /// Replays this broker's partitions of `__consumer_offsets`.
    pub fn groups(&self) -> Groups {
        Groups::across(slice::from_ref(self))
    }
}

impl Groups {
    /// Replays the longest copy of each partition, with lag against any broker of the same cluster.
    ///
    /// With the `parallel` feature the partitions are replayed on rayon's threads.
    pub fn across(brokers: &[Broker]) -> Self {
        let mut all = Self::default();
        for cluster in clusters(brokers) {
            let first = all.groups.len();
            let copies = newest_copies(cluster, TOPIC, &mut all.errors);
            let replayed = threads::map_with_files(&copies, |(broker, copy)| replay(broker, copy));
            for (groups, partition) in replayed {
                all.groups.extend(groups);
                all.partitions.push(partition);
            }
            add_log_ends(&mut all.groups[first..], cluster, &mut all.errors);
            name_topics(&mut all.groups[first..], cluster);
        }
        all.sorted()
    }

    /// Replays batches held in memory as partition 0, under Kafka's default settings.
    pub fn from_bytes(log: &[u8]) -> Self {
        let player = Player::new(Latest::default()).play_bytes(log);
        let (groups, partition) = finish(
            player,
            0,
            PathBuf::new(),
            Settings::default().get(RETENTION),
        );
        Self {
            groups,
            partitions: vec![partition],
            errors: Vec::new(),
        }
        .sorted()
    }

    fn sorted(mut self) -> Self {
        self.groups.sort_by(|a, b| a.id.cmp(&b.id));
        self
    }

    /// The group with this id.
    pub fn group(&self, id: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.id == id)
    }
}

fn replay(broker: &Broker, partition: &Partition) -> (Vec<Group>, OffsetsPartition) {
    let run = |partition: &Partition| {
        Player::new(Latest::new(broker.is_kafka_4())).play(partition, i64::MIN)
    };
    let number = partition.name().map_or(0, |name| name.partition);
    finish(
        again_after_race(partition, run),
        number,
        partition.path().to_owned(),
        broker.setting(RETENTION),
    )
}

fn finish(
    player: Player<Latest>,
    partition: i32,
    path: PathBuf,
    retention: Option<Setting<'_>>,
) -> (Vec<Group>, OffsetsPartition) {
    let Player {
        machine: latest,
        replay,
        ..
    } = player;
    let minutes = retention.and_then(|minutes| minutes.number());
    let retention_ms = minutes.map_or(i64::MAX, |minutes| minutes.saturating_mul(60_000));
    let mut groups = assemble::assemble(&latest, retention_ms);
    for group in &mut groups {
        (group.partition, group.complete) = (partition, replay.is_complete());
    }
    let live = || latest.table.rows().flat_map(|row| row.latest.iter());
    let summary = OffsetsPartition {
        partition,
        path,
        live_records: live().count() as u64,
        live_bytes: live().map(|(_, stored)| stored.size).sum(),
        retention_ms,
        retention_assumed: retention.is_none_or(|minutes| minutes.assumed),
        replay,
    };
    (groups, summary)
}

/// A replica's log end.
struct LogEnd {
    topic_id: Option<KafkaId>,
    offset: i64,
}

/// Looks only at the partitions that have a commit, and at each of them once.
fn add_log_ends(groups: &mut [Group], cluster: &[Broker], errors: &mut Vec<Error>) {
    let commits = groups.iter().flat_map(|group| &group.offsets);
    let committed: HashSet<_> = commits
        .map(|commit| (commit.topic.as_str(), commit.partition))
        .collect();
    let wanted = |name: &PartitionName| {
        name.state == PartitionState::Live && committed.contains(&(&name.topic, name.partition))
    };
    let mut ends = Ends::default();
    for broker in cluster {
        let added = broker
            .partitions_where(wanted)
            .map(|partition| add_end(&mut ends, broker, &partition?));
        errors.extend(
            added
                .filter_map(Result::err)
                .filter(|error| !error.is_race()),
        );
    }
    for commit in groups.iter_mut().flat_map(|group| &mut group.offsets) {
        let replicas = ends
            .get(&commit.topic)
            .and_then(|topic| topic.get(&commit.partition))
            .into_iter()
            .flatten();
        let same_topic = replicas.filter(|end| {
            end.topic_id
                .zip(commit.topic_id)
                .is_none_or(|(on_disk, committed)| on_disk == committed)
        });
        commit.set_log_end(same_topic.map(|end| end.offset).max());
    }
}

type Ends = HashMap<String, HashMap<i32, Vec<LogEnd>>>;

/// Passes over a directory that an earlier topic of the same name left behind.
fn add_end(ends: &mut Ends, broker: &Broker, partition: &Partition) -> Result<()> {
    let topic_id = partition.topic_id()?;
    if let Some(name) = partition
        .name()
        .filter(|name| !broker.is_other_topic(&name.topic, topic_id))
    {
        let end = LogEnd {
            topic_id,
            offset: partition.log_end_offset()?,
        };
        ends.entry(name.topic.clone())
            .or_default()
            .entry(name.partition)
            .or_default()
            .push(end);
    }
    Ok(())
}

/// Newer groups store their assignments by topic id alone.
fn name_topics(groups: &mut [Group], cluster: &[Broker]) {
    let metadata = cluster.iter().find_map(Broker::metadata);
    for group in groups.iter_mut().filter(|group| !group.members.is_empty()) {
        let committed: BTreeMap<_, _> = group
            .offsets
            .iter()
            .filter_map(|commit| Some((commit.topic_id?, &commit.topic)))
            .collect();
        for assignment in group
            .members
            .iter_mut()
            .flat_map(|member| &mut member.assignment)
        {
            if let (None, Some(id)) = (&assignment.topic, assignment.topic_id) {
                let known = metadata
                    .and_then(|metadata| metadata.topic_by_id(id))
                    .map(|topic| &topic.name);
                assignment.topic = known.or(committed.get(&id).copied()).cloned();
            }
        }
    }
}
