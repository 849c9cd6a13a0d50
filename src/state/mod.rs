//! Kafka's internal topics, replayed into groups, transactions and cluster metadata.

mod decoder;
mod layout;
mod transactions;

pub use decoder::{Decoded, Decoder};
pub use transactions::TransactionState;
