//! `__transaction_state` replayed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, slice};

use super::broker::newest_copies;
use super::layout::transactions::{TransactionRecord, TransactionValue};
use super::replay::{Machine, Origin, Player, again_after_race};
use super::{Broker, Replay};
use crate::format::present;
use crate::{Error, Record};

const TOPIC: &str = "__transaction_state";

/// Where a transactional id's current or last transaction stands. It displays as Kafka names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransactionState {
    /// None has begun.
    Empty,
    /// It is open.
    Ongoing,
    /// It will commit; markers are being written.
    PrepareCommit,
    /// It will abort; markers are being written.
    PrepareAbort,
    /// It committed.
    CompleteCommit,
    /// It aborted.
    CompleteAbort,
    /// The id has expired and is being removed.
    Dead,
    /// A newer producer is fencing the one that opened it.
    PrepareEpochFence,
    /// A state newer than this crate.
    Unknown(i8),
}

impl TransactionState {
    pub(super) fn from_id(id: i8) -> Self {
        match id {
            0 => Self::Empty,
            1 => Self::Ongoing,
            2 => Self::PrepareCommit,
            3 => Self::PrepareAbort,
            4 => Self::CompleteCommit,
            5 => Self::CompleteAbort,
            6 => Self::Dead,
            7 => Self::PrepareEpochFence,
            other => Self::Unknown(other),
        }
    }
}

impl fmt::Display for TransactionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(id) => write!(f, "{id}"),
            known => write!(f, "{known:?}"),
        }
    }
}

/// A transactional id as its coordinator would load it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transaction {
    /// The `transactional.id`.
    pub id: String,
    /// The producer that holds it.
    pub producer_id: i64,
    /// That producer's epoch.
    pub producer_epoch: i16,
    /// How long a transaction may stay open before the coordinator aborts it.
    pub timeout_ms: i32,
    /// Where the current or last transaction stands.
    pub state: TransactionState,
    /// The topics and partitions in that transaction, until it is complete.
    pub partitions: Vec<(String, i32)>,
    /// When it began, in epoch milliseconds.
    pub started_at: Option<i64>,
    /// When its state last changed, in epoch milliseconds.
    pub updated_at: i64,
}

/// The transactional ids in some partitions of `__transaction_state`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Transactions {
    /// The transactions, by id.
    pub transactions: Vec<Transaction>,
    /// How the replay of each partition went, by its directory.
    pub replays: BTreeMap<PathBuf, Replay>,
    /// Directories that could not be listed.
    pub errors: Vec<Error>,
}

impl Broker {
    /// Replays this broker's partitions of `__transaction_state`.
    pub fn transactions(&self) -> Transactions {
        let mut all = Transactions::default();
        for (_, partition) in newest_copies(slice::from_ref(self), TOPIC, &mut all.errors) {
            let player = again_after_race(&partition, |partition| {
                Player::new(ById::default()).play(partition, i64::MIN)
            });
            all.add(player, partition.path().to_owned());
        }
        all.transactions.sort_by(|a, b| a.id.cmp(&b.id));
        all
    }
}

impl Transactions {
    /// Replays batches held in memory.
    pub fn from_bytes(log: &[u8]) -> Self {
        let mut all = Self::default();
        all.add(Player::new(ById::default()).play_bytes(log), PathBuf::new());
        all
    }

    fn add(&mut self, player: Player<ById>, path: PathBuf) {
        self.transactions.extend(player.machine.0.into_values());
        self.replays.insert(path, player.replay);
    }
}

#[derive(Default)]
struct ById(BTreeMap<String, Transaction>);

impl Machine for ById {
    fn apply(&mut self, record: &Record<'_>, origin: &Origin<'_>, replay: &mut Replay) {
        let read = match record.value() {
            Some(value) => replay.read(value, |value| {
                TransactionRecord::read(record.key(), Some(value))
            }),
            None => TransactionRecord::read(record.key(), None),
        };
        match read {
            Ok(TransactionRecord::Transaction(key, value)) => {
                let id = key.transactional_id.owned();
                match value {
                    Some(value) => self.0.insert(id.clone(), transaction(id, &value)),
                    None => self.0.remove(&id),
                };
            }
            Err(fault) => replay.skip(&fault, origin.batch, record.offset()),
        }
    }
}

fn transaction(id: String, value: &TransactionValue<'_>) -> Transaction {
    let mut partitions = Vec::new();
    for written in value.transaction_partitions.iter().flatten() {
        partitions.extend(
            written
                .partition_ids
                .iter()
                .map(|partition| (written.topic.owned(), *partition)),
        );
    }
    partitions.sort();
    Transaction {
        id,
        producer_id: value.producer_id,
        producer_epoch: value.producer_epoch,
        timeout_ms: value.transaction_timeout_ms,
        state: TransactionState::from_id(value.transaction_status.0),
        partitions,
        started_at: present(value.transaction_start_timestamp_ms),
        updated_at: value.transaction_last_update_timestamp_ms,
    }
}
