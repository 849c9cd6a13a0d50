//! Text that Kafka's tools print and people save.

mod configs_output;
pub(super) mod described;
pub(super) mod properties;
mod topics_output;

use crate::Error;
use crate::retention::{Level, Source};
use described::Described;

/// UTF-8, unless a byte order mark says otherwise. Every line break becomes `\n`, and a space pasted
/// from a web page a plain one.
fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text.replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
}

/// Refuses a value that Kafka would refuse, while its line is still known.
fn check_value(source: Source, name: &str, value: &str) -> Result<(), String> {
    Level::new(source, [(name, value)])
        .map(drop)
        .map_err(|error| error.to_string())
}

fn at_line(line: usize, reason: &str) -> Error {
    Error::malformed(format!("line {line}: {reason}"))
}
