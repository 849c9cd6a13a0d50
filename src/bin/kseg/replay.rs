//! How the replay of an internal topic went.

use std::path::Path;

use kafka_segment::state::Replay;
use serde_json::{Value, json};

use crate::output;

/// Says on standard error what a replay passed over, besides the errors that it kept.
pub fn note_skipped(path: &Path, replay: &Replay) {
    let counts = [
        (
            replay.error_count - replay.errors.len() as u64,
            "further errors",
        ),
        (replay.unknown_types, "records of unknown types skipped"),
        (
            replay.unknown_versions,
            "records of newer versions skipped, so this may be out of date",
        ),
        (replay.unknown_tags, "unknown tagged fields skipped"),
    ];
    for (count, what) in counts.into_iter().filter(|(count, _)| *count > 0) {
        output::complain(format_args!("{}: {what}: {count}", path.display()));
    }
}

pub fn to_json(path: &Path, replay: &Replay, complete: bool) -> Value {
    json!({
        "path": path.to_string_lossy(),
        "complete": complete,
        "records": replay.records,
        "last_offset": replay.last_offset,
        "last_timestamp": replay.last_timestamp,
        "unknown_types": replay.unknown_types,
        "unknown_versions": replay.unknown_versions,
        "unknown_tags": replay.unknown_tags,
        "errors": replay.error_count,
    })
}
