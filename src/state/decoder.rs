//! Records of the internal topics as `kafka-dump-log` prints them.

use super::layout::groups::GroupRecord;
use super::layout::metadata::MetadataRecord;
use super::layout::transactions::TransactionRecord;
use super::layout::{Fault, Json, Reader, control};

/// One of `kafka-dump-log`'s built-in decoders.
///
/// Like that tool, and unlike the replayed state, it shows everything in a record, credentials included.
///
/// ```
/// use kafka_segment::state::{Decoded, Decoder};
///
/// let mut line = Vec::new();
/// let decoded = Decoder::Offsets.append(7, Some(b"\0\x02\0\x07billing"), None, &mut line);
/// assert_eq!(decoded, Decoded::Json);
/// assert_eq!(line, br#"key: {"type":"2","data":{"group":"billing"}} payload: <DELETE>"#);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decoder {
    /// `--offsets-decoder`, for `__consumer_offsets`.
    Offsets,
    /// `--transaction-log-decoder`, for `__transaction_state`.
    TransactionLog,
    /// `--cluster-metadata-decoder`, for `__cluster_metadata` and its snapshots.
    ClusterMetadata,
}

/// What a [`Decoder`] made of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decoded {
    /// The record was written as JSON.
    Json,
    /// Its type or version is newer than this crate.
    Unknown,
    /// It does not fit the layout of its type.
    Malformed,
    /// It has no key although its topic needs one. Nothing was written: Kafka's tool stops here.
    MissingKey,
}

impl Decoder {
    /// Appends `key: … payload: …` for the data record at `offset`, or the notice that Kafka's tool prints
    /// in its place. No space comes before it and no newline after it.
    pub fn append(
        self,
        offset: i64,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        out: &mut Vec<u8>,
    ) -> Decoded {
        let json = &mut Json::new(out);
        let mut metadata = Reader::new(value.unwrap_or_default());
        let result = match self {
            Self::Offsets => GroupRecord::transcribe(key, value, json),
            Self::TransactionLog => TransactionRecord::transcribe(key, value, json),
            Self::ClusterMetadata => MetadataRecord::transcribe(&mut metadata, json),
        };
        let Err(fault) = result else {
            return Decoded::Json;
        };
        json.raw(&match (self, &*fault) {
            (_, Fault::MissingKey) => String::new(),
            (Self::ClusterMetadata, _) => {
                format!("payload: Error at {offset}, skipping. {}", fault.message())
            }
            (_, Fault::UnknownType(id)) => {
                format!("key: Unknown record type {id} at offset {offset}, skipping.")
            }
            _ => format!(
                "key: Error at offset {offset}, skipping. {}",
                fault.message()
            ),
        });
        if metadata.too_new {
            Decoded::Unknown
        } else {
            Decoded::from_fault(&fault)
        }
    }

    /// Appends bytes as the tool prints text: what is not UTF-8 is replaced exactly as Java replaces it.
    #[inline]
    pub fn append_text(bytes: &[u8], out: &mut Vec<u8>) {
        super::java_text::append_lossy(bytes, out);
    }

    /// Appends the JSON of a KRaft control record's value (control types 2 to 6), and nothing otherwise.
    pub fn append_control(control_type: i16, value: &[u8], out: &mut Vec<u8>) -> Decoded {
        match control::transcribe(control_type, value, &mut Json::new(out)) {
            Ok(()) => Decoded::Json,
            Err(fault) => Decoded::from_fault(&fault),
        }
    }
}

impl Decoded {
    fn from_fault(fault: &Fault) -> Self {
        match fault {
            Fault::UnknownType(_) | Fault::UnknownVersion { .. } => Self::Unknown,
            Fault::MissingKey => Self::MissingKey,
            Fault::Malformed(_) => Self::Malformed,
        }
    }
}
