//! The records of `__transaction_state`.

use super::{Json, Parsed, Reader, Text, Versions, Wire};
use crate::state::TransactionState;

coordinator_records! { TransactionRecord {
    0 => Transaction(TransactionKey<'a>, TransactionValue<'a>),
}}

layouts! {
    TransactionKey<'a> [flexible Versions::NEVER] { transactional_id: Text<'a> }
    TransactionValue<'a> [newest 1, flexible 1] {
        producer_id: i64,
        previous_producer_id: i64 [since 1, tag 0] = -1,
        next_producer_id: i64 [since 1, tag 1] = -1,
        producer_epoch: i16,
        next_producer_epoch: i16 [since 1, tag 3] = -1,
        transaction_timeout_ms: i32,
        transaction_status: Status,
        transaction_partitions: Option<Vec<Written<'a>>>,
        transaction_last_update_timestamp_ms: i64,
        transaction_start_timestamp_ms: i64,
        client_transaction_version: i16 [since 1, tag 2],
    }
    Written<'a> { topic: Text<'a>, partition_ids: Vec<i32> }
}

/// A number on disk and a name in JSON.
#[derive(Default, PartialEq)]
pub(in crate::state) struct Status(pub i8);

impl<'a> Wire<'a> for Status {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        i8::read(reader, field).map(Self)
    }

    fn write(&self, json: &mut Json<'_>) {
        json.text(TransactionState::from_id(self.0).to_string().as_bytes());
    }
}
