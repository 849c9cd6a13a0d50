//! JSON as Kafka's tools write it through Jackson.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serializer as _;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};

use super::Wire;
use crate::state::java_text::decode_as_java;

/// Appends to a `Vec`, which cannot fail, so the writers' results are dropped.
pub(in crate::state) struct Json<'o> {
    out: &'o mut Vec<u8>,
    /// The version whose fields are written.
    pub version: i16,
    /// Whether the group being written speaks the consumer protocol.
    pub(super) consumer_protocol: bool,
}

impl<'o> Json<'o> {
    pub fn new(out: &'o mut Vec<u8>) -> Self {
        Self {
            out,
            version: 0,
            consumer_protocol: false,
        }
    }

    #[inline]
    pub fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Writes a field and a comma, which [`Self::close`] takes back after the last one.
    #[inline(always)]
    pub(super) fn field<'a>(&mut self, name: &str, value: &impl Wire<'a>) {
        self.raw("\"");
        self.raw(name);
        self.raw("\":");
        value.write(self);
        self.raw(",");
    }

    pub(super) fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }

    pub(super) fn integer(&mut self, number: i64) {
        let _ = CompactFormatter.write_i64(self.out, number);
    }

    /// Java's `Double.toString`: always a fraction, and an exponent outside 0.001 to 10,000,000.
    pub(super) fn double(&mut self, number: f64) {
        let text = if number.is_nan() {
            "\"NaN\"".to_owned()
        } else if number.is_infinite() {
            format!("\"{}Infinity\"", if number < 0.0 { "-" } else { "" })
        } else if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
            format!("{number:?}")
        } else {
            let shortest = format!("{number:E}");
            if shortest.contains('.') {
                shortest
            } else {
                format!("{number:.1E}")
            }
        };
        self.raw(&text);
    }

    pub(super) fn text(&mut self, bytes: &[u8]) {
        let mut serializer = Serializer::with_formatter(&mut *self.out, UpperCaseEscapes);
        let _ = match str::from_utf8(bytes) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_str(&decode_as_java(bytes)),
        };
    }

    pub(super) fn base64(&mut self, bytes: &[u8]) {
        self.raw("\"");
        self.raw(&STANDARD.encode(bytes));
        self.raw("\"");
    }
}

struct UpperCaseEscapes;

impl Formatter for UpperCaseEscapes {
    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        escape: CharEscape,
    ) -> io::Result<()> {
        match escape {
            CharEscape::AsciiControl(byte) => write!(out, "\\u{byte:04X}"),
            other => CompactFormatter.write_char_escape(out, other),
        }
    }
}
