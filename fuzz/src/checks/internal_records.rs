//! Any record of an internal topic is decoded to valid JSON or passed over, and counted in a replay.

use kafka_segment::state::{
    ClusterMetadata, Decoded, Decoder, Group, Groups, Replay, Transactions,
};
use kafka_segment::{Batches, Record, Scratch};

/// In the first byte: a log follows. Otherwise keys and values alternate, with [`SEPARATOR`] between.
const WHOLE_LOG: u8 = 0x01;
const SEPARATOR: &[u8] = b"<=>";

/// Gives each record to every decoder, and the log to every replay.
pub fn check(input: &[u8]) {
    let log = match super::options_and_rest(input) {
        (flags, log) if flags & WHOLE_LOG != 0 => super::resealed(log),
        (_, fields) => super::resealed(&log_of(fields)),
    };
    let (mut scratch, mut records) = (Scratch::with_limit(1 << 20), 0);
    let walk = Batches::from_slice(&log).lend(|batch| {
        batch.records(&mut scratch)?.try_for_each(|record| {
            records += 1;
            record.map(decode)
        })
    });
    if walk.as_ref().is_err_and(|error| !error.is_damage()) {
        // A replay has the default limit, which is too slow to reach.
        return;
    }
    let check_counts = |replay: &Replay| {
        assert!(replay.error_count >= replay.errors.len() as u64);
        assert!(walk.is_err() || replay.records <= records);
    };
    let groups = Groups::from_bytes(&log);
    check_counts(&groups.partitions[0].replay);
    // Two ids that are not UTF-8 stay two groups, even if they read the same.
    let is_in_order = |one: &Group, next: &Group| {
        one.id < next.id || (one.id == next.id && one.id.contains(char::REPLACEMENT_CHARACTER))
    };
    assert!(groups.groups.is_sorted_by(is_in_order));
    Transactions::from_bytes(&log)
        .replays
        .values()
        .for_each(check_counts);
    let metadata = ClusterMetadata::from_bytes(&log);
    check_counts(&metadata.replay);
    assert!(metadata.replay.error_count == 0 || !metadata.is_complete());
}

/// Messages of magic 0, whose fixed-width lengths are the simplest to write. An empty field is null.
fn log_of(mut rest: &[u8]) -> Vec<u8> {
    let mut log = Vec::new();
    for offset in 0_i64.. {
        let mut message = vec![0; 6];
        for field in [take_field(&mut rest), take_field(&mut rest)] {
            let length = if field.is_empty() {
                -1
            } else {
                field.len() as i32
            };
            message.extend([&length.to_be_bytes(), field].concat());
        }
        log.extend(offset.to_be_bytes());
        log.extend((message.len() as i32).to_be_bytes());
        log.extend(message);
        if rest.is_empty() {
            break;
        }
    }
    log
}

fn take_field<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let mut windows = rest.windows(SEPARATOR.len());
    let end = windows.position(|bytes| bytes == SEPARATOR);
    let (field, after) = rest.split_at(end.unwrap_or(rest.len()));
    *rest = after.strip_prefix(SEPARATOR).unwrap_or(after);
    field
}

fn decode(record: Record<'_>) {
    let (key, value) = (record.key(), record.value());
    for decoder in [
        Decoder::Offsets,
        Decoder::TransactionLog,
        Decoder::ClusterMetadata,
    ] {
        let mut line = Vec::new();
        let decoded = decoder.append(record.offset(), key, value, &mut line);
        let line = str::from_utf8(&line).unwrap();
        assert_eq!(line.is_empty(), decoded == Decoded::MissingKey);
        if decoded == Decoded::Json {
            let rest = line.strip_prefix("key: ").map_or(line, after_json);
            let payload = rest.trim_start().strip_prefix("payload: ").unwrap();
            assert!(payload == "<DELETE>" || after_json(payload).is_empty());
        }
    }
    if let (Some(&[0, 0, 0, kind]), Some(value)) = (key, value) {
        let mut json = Vec::new();
        match Decoder::append_control(kind.into(), value, &mut json) {
            Decoded::Json => assert_eq!(after_json(str::from_utf8(&json).unwrap()), ""),
            _ => assert!(json.is_empty()),
        }
    }
}

fn after_json(text: &str) -> &str {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>();
    assert!(matches!(values.next(), Some(Ok(_))), "not JSON: {text}");
    &text[values.byte_offset()..]
}
