//! The line of a batch, and the lines of its records.

use kafka_segment::state::{Decoded, Decoder};
use kafka_segment::{BatchHeader, Codec, ControlRecord, ControlType, Record, TimestampType};

use super::flags::{Contents, Options};
use super::printer::{Printer, put, putln};

/// What is printed about a batch besides its header, which may come from a repaired copy.
#[derive(Clone, Copy)]
pub struct Stored {
    pub position: u64,
    pub magic: i8,
    pub is_valid: bool,
}

#[rustfmt::skip]
pub fn batch_line(header: &BatchHeader, stored: Stored, out: &mut Printer) {
    let last_offset = header.last_offset();
    match header.base_offset().filter(|_| header.magic() >= 2) {
        Some(base_offset) => put!(out,
            "baseOffset: ", base_offset,
            " lastOffset: ", last_offset,
            " count: ", header.record_count().unwrap_or_default(),
            " baseSequence: ", header.sequence_at(base_offset).unwrap_or(-1),
            " lastSequence: ", header.sequence_at(last_offset).unwrap_or(-1),
            " producerId: ", header.producer_id().unwrap_or(-1),
            " producerEpoch: ", header.producer_epoch().unwrap_or(-1),
            " partitionLeaderEpoch: ", header.leader_epoch().unwrap_or(-1),
            " isTransactional: ", header.is_transactional(),
            " isControl: ", header.is_control(),
            " deleteHorizonMs: ", header.delete_horizon(),
        ),
        None => put!(out, "offset: ", last_offset),
    }
    put!(out, " position: ", stored.position);
    timestamp(header, header.max_timestamp(), out);
    putln!(out,
        " size: ", header.size(),
        " magic: ", stored.magic,
        " compresscodec: ", codec_name(header.codec()),
        " crc: ", header.stored_checksum(),
        " isvalid: ", stored.is_valid,
    );
}

/// Prints a record's line, and says whether all that was to be decoded could be.
#[inline(always)]
pub fn record_line(
    header: &BatchHeader,
    record: &Record<'_>,
    options: &Options,
    out: &mut Printer,
) -> Decoded {
    let mut decoded = Decoded::Json;
    if options.record_metadata {
        metadata(header, record, out);
        if header.is_control() {
            decoded = control(record, out);
        }
    }
    let start = |out: &mut Printer| match options.record_metadata {
        true => put!(out, " "),
        false => put!(out, "| "),
    };
    match (options.contents, record.key(), record.value()) {
        _ if header.is_control() => {}
        (None, ..) | (Some(Contents::Text), None, None) => {}
        (Some(Contents::Text), key, value) => {
            start(out);
            text(key, value, out);
        }
        (Some(Contents::Decoded(decoder)), key, value) => {
            let length = out.buffer().len();
            start(out);
            decoded = decoder.append(record.offset(), key, value, out.buffer());
            if decoded == Decoded::MissingKey {
                out.buffer().truncate(length);
            }
        }
    }
    out.end_line();
    decoded
}

#[inline(always)]
fn metadata(header: &BatchHeader, record: &Record<'_>, out: &mut Printer) {
    let size = |bytes: Option<&[u8]>| bytes.map_or(-1, |bytes| bytes.len() as i32);
    put!(out, "| offset: ", record.offset());
    timestamp(header, record.timestamp(), out);
    put!(out, " keySize: ", size(record.key()));
    put!(out, " valueSize: ", size(record.value()));
    if header.magic() >= 2 {
        let base = header
            .base_offset()
            .and_then(|base| header.sequence_at(base));
        let sequence = match base {
            Some(0..) => header.sequence_at(record.offset()).unwrap_or(-1),
            _ => -1,
        };
        put!(out, " sequence: ", sequence, " headerKeys: [");
        for (index, header) in record.headers().enumerate() {
            if index > 0 {
                put!(out, ",");
            }
            put!(out, header.key());
        }
        put!(out, "]");
    } else if let Some(checksum) = record.legacy_checksum() {
        put!(out, " isValid: ", checksum.is_valid());
        put!(out, " crc: ", checksum.stored);
    }
}

#[inline(always)]
fn text(key: Option<&[u8]>, value: Option<&[u8]>, out: &mut Printer) {
    match (key, value) {
        (Some(key), Some(value)) => put!(out, "key: ", key, " payload: ", value),
        (Some(key), None) => put!(out, "key: ", key),
        (None, Some(value)) => put!(out, "payload: ", value),
        (None, None) => {}
    }
}

#[inline(always)]
fn timestamp(header: &BatchHeader, timestamp: Option<i64>, out: &mut Printer) {
    match header.timestamp_type() {
        Some(TimestampType::CreateTime) => put!(out, " CreateTime: "),
        Some(TimestampType::LogAppendTime) => put!(out, " LogAppendTime: "),
        None => put!(out, " NoTimestampType: "),
    }
    put!(out, timestamp.unwrap_or(-1));
}

fn codec_name(codec: Option<Codec>) -> &'static str {
    match codec {
        Some(Codec::None) => "none",
        Some(Codec::Gzip) => "gzip",
        Some(Codec::Snappy) => "snappy",
        Some(Codec::Lz4) => "lz4",
        Some(Codec::Zstd) => "zstd",
        _ => "unknown",
    }
}

#[inline(never)]
fn control(record: &Record<'_>, out: &mut Printer) -> Decoded {
    let Some(control) = ControlRecord::parse(record) else {
        return Decoded::Malformed;
    };
    let marker = |name: &str, out: &mut Printer| {
        let epoch = control.coordinator_epoch.unwrap_or(-1);
        put!(out, " endTxnMarker: ", name, " coordinatorEpoch: ", epoch);
        Decoded::Json
    };
    let json = |label: &str, type_id, out: &mut Printer| {
        put!(out, label);
        Decoder::append_control(type_id, record.value().unwrap_or_default(), out.buffer())
    };
    match control.kind {
        ControlType::Abort => marker("ABORT", out),
        ControlType::Commit => marker("COMMIT", out),
        ControlType::LeaderChange => json(" LeaderChange: ", 2, out),
        ControlType::SnapshotHeader => json(" SnapshotHeader ", 3, out),
        ControlType::SnapshotFooter => json(" SnapshotFooter ", 4, out),
        ControlType::KRaftVersion => json(" KRaftVersion ", 5, out),
        ControlType::KRaftVoters => json(" KRaftVoters ", 6, out),
        ControlType::Unknown(type_id) => {
            put!(out, " controlType: UNKNOWN(", type_id, ")");
            Decoded::Unknown
        }
        _ => Decoded::Unknown,
    }
}
