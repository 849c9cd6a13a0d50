//! `.snapshot` and `.txnindex` files.

use std::path::Path;

use anyhow::Result;
use kafka_segment::files::{ProducerSnapshot, ProducerState, TransactionIndex};

use super::check::{self, Checker};
use super::printer::{Printer, put, putln};
use crate::output::Status;

#[rustfmt::skip]
pub fn snapshot(path: &Path, checker: &mut Checker<'_>, out: &mut Printer) -> Result<()> {
    let snapshot = match ProducerSnapshot::read(path) {
        // A running broker may be in the middle of writing it.
        Err(error) if error.is_damage() && check::has_kafkas_name(path) => {
            if checker.is_sound(path, out) {
                out.complain(Status::Clean, format_args!("{error}; it is being written"));
            }
            return Ok(());
        }
        snapshot => snapshot?,
    };
    for producer in snapshot.producers {
        put!(out,
            "producerId: ", producer.producer_id,
            " producerEpoch: ", producer.producer_epoch,
            " coordinatorEpoch: ", producer.coordinator_epoch,
            " currentTxnFirstOffset: ", producer.transaction_first_offset.filter(|first| *first >= 0),
            " lastTimestamp: ", producer.timestamp,
        );
        if producer.last_offset >= 0 {
            put!(out,
                " firstSequence: ", first_sequence(&producer),
                " lastSequence: ", producer.last_sequence,
                " lastOffset: ", producer.last_offset,
                " offsetDelta: ", producer.offset_delta,
                " timestamp: ", producer.timestamp,
            );
        }
        out.end_line();
    }
    Ok(())
}

/// Sequences wrap from the largest `i32` to 0.
fn first_sequence(producer: &ProducerState) -> i32 {
    let difference = producer.last_sequence.wrapping_sub(producer.offset_delta);
    match producer.last_sequence < producer.offset_delta {
        true => difference.wrapping_add(i32::MIN),
        false => difference,
    }
}

#[rustfmt::skip]
pub fn aborted_transactions(path: &Path, checker: &mut Checker<'_>, out: &mut Printer) -> Result<()> {
    for aborted in TransactionIndex::read(path)?.entries {
        putln!(out,
            "version: 0 producerId: ", aborted.producer_id,
            " firstOffset: ", aborted.first_offset,
            " lastOffset: ", aborted.last_offset,
            " lastStableOffset: ", aborted.last_stable_offset,
        );
    }
    checker.is_sound(path, out);
    Ok(())
}
