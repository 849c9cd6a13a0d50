//! The codes of findings, each with its own fields. Times are epoch milliseconds.

use std::fmt;

use serde::Serialize;

use crate::KafkaId;

/// Declares each cause beside its code, so that the two cannot drift apart.
macro_rules! causes {
    ($($(#[$doc:meta])* $code:literal $name:ident $({ $($fields:tt)* })?,)*) => {
        /// What is wrong, or worth knowing. Times are epoch milliseconds.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "code")]
        #[non_exhaustive]
        pub enum Cause {
            $($(#[$doc])* #[serde(rename = $code)] #[non_exhaustive] $name $({ $($fields)* })?,)*
        }

        impl Cause {
            /// The stable name that reports and metrics use, such as `future-timestamp`.
            pub fn code(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $code,)*
                }
            }
        }
    };
}

causes! {
    /// A record dated in the future keeps its segment and all later ones from expiring.
    "future-timestamp" FutureTimestamp {
        /// The base offset of the first such segment.
        segment: i64,
        /// The first such record.
        offset: i64,
        /// Its timestamp as stored.
        timestamp: i64,
        /// Its producer, if that was idempotent or transactional.
        producer_id: Option<i64>,
        /// The unit that makes the timestamp a plausible date.
        unit: Option<TimeUnit>,
        /// That date.
        true_time: Option<i64>,
        /// How many segments hold such records.
        segments_affected: usize,
        /// Whether they are still arriving.
        ongoing: bool,
        /// The bytes that have really expired and yet stay.
        held_bytes: u64,
        /// When the first such segment should expire, and so starts to hold space.
        blocks_from: Option<i64>,
        /// Every record below this has really expired. `None` unless deleting them is safe and helps.
        delete_before_offset: Option<i64>,
        /// The settings that were not given, and so were assumed.
        assumed: Vec<&'static str>,
    },
    /// Records dated in 1970 expire as soon as no other record shares their segment.
    "ancient-timestamp" AncientTimestamp {
        /// The base offset of the first segment that such a record was found in.
        segment: i64,
        /// The first such record that was found.
        offset: i64,
        /// Its timestamp as stored.
        timestamp: i64,
        /// Its producer, if that was idempotent or transactional.
        producer_id: Option<i64>,
        /// The unit that makes the timestamp a plausible date.
        unit: Option<TimeUnit>,
        /// That date.
        true_time: Option<i64>,
        /// How many segments hold no later date.
        segments_affected: usize,
    },
    /// A restarted broker would believe a time index that the records contradict.
    "untrusted-time-index" UntrustedTimeIndex {
        /// The base offsets of the segments.
        segments: Vec<i64>,
        /// The first one's largest timestamp by its records.
        timestamp: i64,
        /// What a restarted broker takes for it.
        timestamp_after_restart: i64,
        /// The bytes that the first check after a restart would wrongly delete.
        lost_bytes: u64,
    },
    /// Expired segments stay because the high watermark has not passed them.
    "stuck-high-watermark" StuckHighWatermark {
        /// The checkpointed high watermark.
        high_watermark: i64,
        /// The end of this replica's log.
        log_end_offset: i64,
    },
    /// Segments await the broker's next retention check.
    "expired-segments" ExpiredSegments {
        /// How many.
        segments: usize,
    },
    /// Expired segments wait behind an older segment that has newer records.
    "held-segments" HeldSegments {
        /// The base offset of that segment.
        segment: i64,
    },
    /// A segment that fills slowly keeps its first records long past retention.
    "slow-roll" SlowRoll {
        /// Its base offset.
        segment: i64,
        /// The date of its first batch.
        first_timestamp: i64,
        /// The date of its newest record, which decides.
        largest_timestamp: i64,
    },
    /// A topic is larger than `retention.bytes`, which limits each partition and not the topic.
    "byte-limit" ByteLimit {
        /// The topic.
        topic: String,
        /// The limit.
        limit: u64,
        /// The topic's partitions in this log directory.
        partitions: usize,
        /// What they may reach together, before a check interval's traffic.
        worst_case_bytes: u64,
        /// What half the limit would free.
        freed_by_half: u64,
    },
    /// A `-delete` directory awaits removal.
    "pending-delete" PendingDelete {
        /// When the topic was deleted or, failing that, when the directory was renamed.
        since: Option<i64>,
        /// What keeps it from going.
        held_up_by: Vec<Obstacle>,
    },
    /// A `-stray` directory, which no broker removes.
    "stray-directory" StrayDirectory {
        /// The id in its `partition.metadata`.
        topic_id: Option<KafkaId>,
    },
    /// A `-future` directory, filled by a move between log directories.
    "future-directory" FutureDirectory,
    /// A directory with an ordinary name that the cluster has no use for.
    "orphan-directory" OrphanDirectory {
        /// The id in its `partition.metadata`.
        topic_id: Option<KafkaId>,
        /// Why.
        reason: OrphanReason,
    },
    /// A directory that the given metadata does not account for, where that may be old or partial.
    "unconfirmed-directory" UnconfirmedDirectory {
        /// The id in its `partition.metadata`.
        topic_id: Option<KafkaId>,
        /// What would make it an orphan.
        reason: OrphanReason,
    },
    /// A directory that is not Kafka's.
    "foreign-directory" ForeignDirectory,
    /// A large file that is not Kafka's.
    "foreign-file" ForeignFile,
    /// Under ZooKeeper, a topic's deletion seems to be waiting.
    "stuck-deletion" StuckDeletion {
        /// The topic.
        topic: String,
        /// What it waits for, as far as the saved output shows.
        held_up_by: Vec<Obstacle>,
    },
    /// Another broker is fenced, or in sync for none of its partitions.
    "offline-replica" OfflineReplica {
        /// Its node id.
        broker: i32,
    },
    /// The partition is being moved, so old and new brokers both hold it.
    "reassignment" Reassignment {
        /// The brokers that are getting it.
        adding: Vec<i32>,
        /// The brokers that will drop it.
        removing: Vec<i32>,
    },
    /// `delete.topic.enable` is false.
    "topic-deletion-disabled" TopicDeletionDisabled,
    /// The volume has next to no room.
    "disk-full" DiskFull {
        /// The bytes that an unprivileged process may still write.
        free_bytes: u64,
    },
    /// The volume is mounted read-only.
    "read-only-disk" ReadOnlyDisk,
    /// The broker's user may not change a partition's directory.
    "wrong-owner" WrongOwner {
        /// The directory's owner.
        owner: u32,
        /// The user that writes the checkpoints.
        broker_user: u32,
    },
    /// `.cleaned` or `.swap` files that a compaction left.
    "interrupted-compaction" InterruptedCompaction {
        /// How many files.
        files: usize,
        /// Whether the next start finishes the swap, rather than discarding it.
        swap_completes: bool,
    },
    /// `.deleted` files that are still there.
    "deleted-files" DeletedFiles {
        /// How many files.
        files: usize,
    },
    /// The cleaner has long had reason to compact a partition, and has not.
    "stalled-compaction" StalledCompaction {
        /// The first offset that has not been compacted.
        offset: i64,
        /// The date of the first batch from there on.
        stopped_at: Option<i64>,
        /// The bytes of the closed segments from there on.
        dirty_bytes: u64,
        /// For `__consumer_offsets`, the bytes that would outlive compaction.
        compacted_bytes: Option<u64>,
        /// For `__consumer_offsets`, the groups that write most.
        groups: Vec<GroupWrites>,
    },
    /// A transaction has records in a partition and no marker.
    "open-transaction" OpenTransaction {
        /// Its producer.
        producer_id: i64,
        /// That producer's epoch.
        producer_epoch: i16,
        /// Its first record.
        offset: i64,
        /// Its `transactional.id`, if its coordinator's log is here.
        transactional_id: Option<String>,
        /// How long it has been open, in milliseconds.
        age_ms: Option<i64>,
        /// Where committed-only consumers stop.
        last_stable_offset: i64,
        /// The bytes of closed segments that the cleaner may not touch.
        blocked_bytes: u64,
    },
    /// A live group has commits for a topic that none of its members subscribes to.
    "abandoned-commit" AbandonedCommit {
        /// The group.
        group: String,
        /// The topic.
        topic: String,
        /// The partitions with a commit.
        partitions: Vec<i32>,
        /// When the newest commit was made.
        committed_at: i64,
        /// When the last of them expires.
        expires_at: Option<i64>,
        /// The total lag. `None` if any log end is elsewhere.
        lag: Option<i64>,
    },
    /// A file breaks its format.
    "damaged-file" DamagedFile,
    /// A file or directory could not be read, so the diagnosis is incomplete.
    "unreadable" Unreadable,
}

/// A unit that a producer sent where Kafka expects milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TimeUnit {
    /// Such dates land in January 1970.
    Seconds,
    /// Such dates land some 55,000 years ahead.
    Microseconds,
    /// Such dates land some 55 million years ahead.
    Nanoseconds,
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Why the cluster has no use for a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OrphanReason {
    /// Its topic was deleted.
    TopicDeleted,
    /// Its topic is not known.
    UnknownTopic,
    /// The name belongs to a topic with another id.
    OtherTopicId,
    /// This broker is not a replica of the partition.
    NotAReplica,
}

/// What holds up a deletion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Obstacle {
    /// A broker that may hold a replica is down or out of sync.
    OfflineReplica {
        /// Its node id.
        broker: i32,
    },
    /// A partition of the topic is being moved.
    Reassignment {
        /// Its number.
        partition: i32,
    },
    /// No broker runs on the directory.
    BrokerStopped,
    /// The volume is mounted read-only.
    ReadOnlyDisk,
    /// The volume is full.
    DiskFull,
    /// The broker's user may not change the directory.
    WrongOwner,
}

/// One group's share of a partition of `__consumer_offsets`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupWrites {
    /// The group's id.
    pub group: String,
    /// Its records on disk.
    pub records: u64,
    /// Their bytes.
    pub bytes: u64,
}
