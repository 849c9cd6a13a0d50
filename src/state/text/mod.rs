//! Text that Kafka's tools print and people save.

mod configs_output;
pub(super) mod described;
pub(super) mod properties;
mod topics_output;

use crate::Error;
use crate::disk::small_files::read as read_with;
use described::Described;

/// UTF-8, unless a byte order mark says otherwise.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn at_line(line: usize, reason: &str) -> Error {
    Error::malformed(format!("line {line}: {reason}"))
}
