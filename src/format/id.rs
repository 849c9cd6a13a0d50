//! Topic and directory ids.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The id of a topic or a directory, in the 22 characters of URL-safe base64 that Kafka prints.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KafkaId([u8; 22]);

impl KafkaId {
    /// The id that stands for "none".
    pub const ZERO: Self = Self([b'A'; 22]);

    /// The id as text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl FromStr for KafkaId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        match <[u8; 22]>::try_from(text.as_bytes()) {
            Ok(digits) if digits.iter().all(is_digit) => Ok(Self(digits)),
            _ => Err(Error::malformed(format!(
                "{text:.40?} is not an id of 22 base64 characters"
            ))),
        }
    }
}

impl fmt::Display for KafkaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for KafkaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KafkaId({self})")
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for KafkaId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
