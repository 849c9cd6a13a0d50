//! Kafka's own way through a file, by length fields alone.

use crate::disk::tail;
use crate::format::frame::{OVERHEAD, PREFIX};

/// The least that Kafka accepts in a length field.
const LEAST_LENGTH: u64 = 14;

/// What Kafka takes the bytes at a position for. Its broker and its tools check nothing but the
/// length to get to the next batch, so this tells where they stop in a damaged file.
///
/// ```
/// use kafka_segment::audit::Stride;
///
/// let log = std::fs::read("testdata/incident/data/events-1/00000000000000000000.log")?;
/// let Stride::Batch(size) = Stride::of(&log, log.len() as u64) else { panic!("it has a batch") };
/// assert_eq!(Stride::of(&log, size - 1), Stride::End);
/// assert_eq!(Stride::of(&[0; 12], 100), Stride::Invalid);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// A batch of this many bytes, whatever they hold.
    Batch(u64),
    /// Too few bytes for a batch, or for the one that starts here. Kafka stops without an error.
    End,
    /// A length that is too small, as in zeros. Kafka throws.
    Invalid,
}

impl Stride {
    /// `head` has the first 12 or more of the bytes, of which `left` remain in the file.
    pub fn of(head: &[u8], left: u64) -> Self {
        let [.., a, b, c, d]: [u8; OVERHEAD] = tail::head(head);
        match u64::try_from(i32::from_be_bytes([a, b, c, d])) {
            _ if left <= PREFIX as u64 => Self::End,
            Err(_) | Ok(..LEAST_LENGTH) => Self::Invalid,
            Ok(length) if OVERHEAD as u64 + length > left => Self::End,
            Ok(length) => Self::Batch(OVERHEAD as u64 + length),
        }
    }
}
