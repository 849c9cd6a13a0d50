//! Producer `.snapshot` files.

use nom::number::complete::{be_i16, be_i32, be_i64, be_u32};
use nom::sequence::Tuple;

use super::checksum::{Checksum, Crc};
use super::{Parsed, present};
use crate::{Error, ErrorKind, Result};

const CHECKSUM_AT: u64 = 2;
const COVERED_FROM: usize = 6;
const ENTRY_SIZE: usize = 46;

/// What a broker remembers of one producer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProducerState {
    /// The producer's id.
    pub producer_id: i64,
    /// Its epoch.
    pub producer_epoch: i16,
    /// The last sequence number of its last batch, or -1.
    pub last_sequence: i32,
    /// The last offset of that batch, or -1.
    pub last_offset: i64,
    /// That batch's last offset less its first.
    pub offset_delta: i32,
    /// The timestamp of the last thing that it wrote, or -1.
    pub timestamp: i64,
    /// The epoch of the coordinator that wrote its last marker, or -1.
    pub coordinator_epoch: i32,
    /// Where its open transaction starts.
    pub transaction_first_offset: Option<i64>,
}

/// A `.snapshot` file: the producers of a partition, as of the offset in the file's name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProducerSnapshot {
    /// In the file's order.
    pub producers: Vec<ProducerState>,
}

impl ProducerSnapshot {
    /// Reads the file's bytes and verifies their checksum.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let header: Parsed<'_, _> = (be_i16, be_u32, be_i32).parse(bytes);
        let (entries, (version, stored, count)) =
            header.map_err(|_| Error::malformed("the producer snapshot is cut short").at(0))?;
        if version != 1 {
            return Err(
                Error::malformed(format!("unknown producer snapshot version {version}")).at(0),
            );
        }
        let checksum = Checksum {
            stored,
            computed: Crc::detect().crc32c(&bytes[COVERED_FROM..]),
        };
        if !checksum.is_valid() {
            return Err(Error::from(ErrorKind::from(checksum)).at(CHECKSUM_AT));
        }
        let (slots, tail) = entries.as_chunks::<ENTRY_SIZE>();
        if usize::try_from(count) != Ok(slots.len()) || !tail.is_empty() {
            let reason = format!(
                "{count} producers are announced, but {} bytes follow",
                entries.len()
            );
            return Err(Error::malformed(reason).at(COVERED_FROM as u64));
        }
        Ok(Self {
            producers: slots.iter().map(|slot| producer(slot)).collect(),
        })
    }
}

fn producer(slot: &[u8]) -> ProducerState {
    let fields: Parsed<'_, _> = (
        be_i64, be_i16, be_i32, be_i64, be_i32, be_i64, be_i32, be_i64,
    )
        .parse(slot);
    let (_, fields) = fields.unwrap_or_default();
    ProducerState {
        producer_id: fields.0,
        producer_epoch: fields.1,
        last_sequence: fields.2,
        last_offset: fields.3,
        offset_delta: fields.4,
        timestamp: fields.5,
        coordinator_epoch: fields.6,
        transaction_first_offset: present(fields.7),
    }
}
