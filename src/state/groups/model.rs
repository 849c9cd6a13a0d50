//! What a group is, once replayed.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use serde::ser::SerializeStruct;

use crate::KafkaId;

/// A group as its coordinator would load it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The group's id.
    pub id: String,
    /// The protocol family.
    pub kind: GroupKind,
    /// A classic group's protocol type, such as `consumer` or `connect`.
    pub protocol_type: Option<String>,
    /// A live classic group's protocol, which for consumers is the assignor.
    pub protocol: Option<String>,
    /// When a classic group lost its last member, if it has none and the log says.
    pub empty_since: Option<i64>,
    /// The members at the last completed rebalance, by id.
    pub members: Vec<Member>,
    /// The topics that the members read. `None` if there are members and the log does not say.
    pub subscription: Option<BTreeSet<String>>,
    /// The committed offsets, by topic and partition.
    pub offsets: Vec<CommittedOffset>,
    /// Commits whose transaction is still open.
    pub pending: Vec<PendingCommit>,
    /// The partition of `__consumer_offsets` that holds the group.
    pub partition: i32,
    /// Whether that partition's replay [was complete](crate::state::Replay::is_complete).
    pub complete: bool,
    /// The group's records that are on disk, superseded ones included.
    pub records: u64,
    /// The bytes of those records. Each counts as an even share of its batch.
    pub bytes: u64,
}

/// A group's protocol family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GroupKind {
    /// Offsets committed without joining a group.
    #[default]
    Standalone,
    /// The join and sync protocol.
    Classic,
    /// The consumer protocol of KIP-848.
    Consumer,
    /// A share group. Its positions are in another topic, so it has no offsets here.
    Share,
    /// A Kafka Streams group.
    Streams,
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A member of a group.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Member {
    /// The member's id.
    pub id: String,
    /// Its `group.instance.id`, if it is a static member.
    pub instance_id: Option<String>,
    /// Its `client.id`.
    pub client_id: String,
    /// The address that it connected from.
    pub host: String,
    /// Its partitions. Empty for a member of a Streams or Connect group, which is given tasks instead.
    pub assignment: Vec<Assignment>,
}

/// A member's partitions of one topic.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assignment {
    /// The topic's name, unless only an id is stored and no given file names it.
    pub topic: Option<String>,
    /// The topic's id, unless the group is a classic one.
    pub topic_id: Option<KafkaId>,
    /// The partitions.
    pub partitions: Vec<i32>,
}

/// A group's position in one partition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CommittedOffset {
    /// The topic's name.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The topic's id, which newer brokers store.
    pub topic_id: Option<KafkaId>,
    /// The next offset that the group will read.
    pub offset: i64,
    /// The leader epoch of the last record that it read.
    pub leader_epoch: Option<i32>,
    /// The text that the client stored with the commit.
    pub metadata: String,
    /// When it was committed, in epoch milliseconds.
    pub committed_at: i64,
    /// Whether the group has members and none of them subscribes to the topic.
    pub abandoned: bool,
    /// When the coordinator deletes the commit, or why it does not.
    #[serde(flatten)]
    pub expiry: Expiry,
    /// The partition's log end, if the partition is in the given directories.
    pub log_end: Option<i64>,
    pub(super) lag: Option<i64>,
}

impl CommittedOffset {
    /// The offsets between the commit and the log end. It is negative if this replica is behind the commit.
    pub fn lag(&self) -> Option<i64> {
        self.lag
    }

    pub(super) fn set_log_end(&mut self, log_end: Option<i64>) {
        self.log_end = log_end;
        self.lag = log_end
            .filter(|_| self.offset >= 0)
            .map(|end| end.saturating_sub(self.offset));
    }
}

/// When a commit expires if the group stays as it is. Times are epoch milliseconds, and the coordinator
/// acts at its first check from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expiry {
    /// `offsets.retention.minutes` after the commit.
    AfterCommit(i64),
    /// `offsets.retention.minutes` after the classic group lost its last member.
    AfterGroupEmptied(i64),
    /// At a time that an old client or broker stored with the commit.
    Requested(i64),
    /// Not while a member subscribes to the topic.
    NotWhileSubscribed,
    /// Not while the group has members, since their subscription is unknown.
    NotWhileLive,
    /// Not while a transaction that commits to the same partition is open (Kafka 4).
    NotWhileTransactionOpen,
}

impl Expiry {
    /// The time, or `None` if the commit does not expire as things stand.
    pub fn at(self) -> Option<i64> {
        match self {
            Self::AfterCommit(at) | Self::AfterGroupEmptied(at) | Self::Requested(at) => Some(at),
            Self::NotWhileSubscribed | Self::NotWhileLive | Self::NotWhileTransactionOpen => None,
        }
    }
}

/// As `expires_at`, and the variant's name in `expiry`.
impl Serialize for Expiry {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rule = match self {
            Self::AfterCommit(_) => "after-commit",
            Self::AfterGroupEmptied(_) => "after-group-emptied",
            Self::Requested(_) => "requested",
            Self::NotWhileSubscribed => "not-while-subscribed",
            Self::NotWhileLive => "not-while-live",
            Self::NotWhileTransactionOpen => "not-while-transaction-open",
        };
        let mut fields = serializer.serialize_struct("Expiry", 2)?;
        fields.serialize_field("expires_at", &self.at())?;
        fields.serialize_field("expiry", rule)?;
        fields.end()
    }
}

/// A commit that takes effect if its transaction commits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PendingCommit {
    /// The topic's name.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The offset that would be committed.
    pub offset: i64,
    /// When it was sent, in epoch milliseconds.
    pub committed_at: i64,
    /// The transaction's producer.
    pub producer_id: i64,
}
