//! `__transaction_state` replayed.

use std::fmt;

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
