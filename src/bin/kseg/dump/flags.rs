//! The flags of `kafka-dump-log`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use anyhow::{Result, bail};
use kafka_segment::state::Decoder;

/// The class that the tool loads by default, which prints UTF-8.
const STRING_DECODER: &str = "org.apache.kafka.tools.api.StringDecoder";
const LARGEST_SIZE: u64 = i32::MAX as u64;

/// Print files as kafka-dump-log does, with the same flags
///
/// Standard output is that of Kafka 4.4's tool, byte for byte, except that a terminal gets control
/// characters escaped. Like that tool it prints whatever records hold, credentials included.
#[derive(clap::Args)]
#[command(
    version,
    args_override_self = true,
    after_help = "\
Examples:
  kseg dump --files orders-0/00000000000000000000.log --print-data-log
  kseg dump --files __consumer_offsets-7/*.log --offsets-decoder
  kseg dump --files orders-0/*index --verify-index-only

Exit status: 0 nothing wrong, 1 damage was found, 2 a file could not be dumped."
)]
pub struct Args {
    /// .log, .checkpoint, .index, .timeindex, .txnindex or .snapshot files, separated by commas
    #[arg(long, required = true, num_args = 1.., value_name = "FILE,...", value_hint = clap::ValueHint::FilePath)]
    files: Vec<OsString>,
    /// Print a line for each record
    #[arg(long)]
    deep_iteration: bool,
    /// Print each record with its key and value; every decoder implies this
    #[arg(long)]
    print_data_log: bool,
    /// Leave offsets, sizes, header keys and control details out of record lines
    #[arg(long)]
    skip_record_metadata: bool,
    /// Decode the records of __consumer_offsets
    #[arg(long)]
    offsets_decoder: bool,
    /// Decode the records of __transaction_state
    #[arg(long)]
    transaction_log_decoder: bool,
    /// Decode the records of __cluster_metadata and its snapshots
    #[arg(long)]
    cluster_metadata_decoder: bool,
    /// Print only the batches that lie wholly in the first SIZE bytes of a log
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    max_bytes: Option<u64>,
    /// Check indexes against their logs without printing the entries
    #[arg(long)]
    verify_index_only: bool,
    /// Print whether each index passed, instead of its entries
    #[arg(long)]
    index_sanity_check: bool,
    /// Accepted and ignored: an index is checked whatever the size of its batches
    #[arg(long, value_name = "SIZE")]
    max_message_size: Option<u64>,
    #[arg(long, hide = true)]
    remote_log_metadata_decoder: bool,
    #[arg(long, hide = true)]
    share_group_state_decoder: bool,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = STRING_DECODER)]
    key_decoder_class: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = STRING_DECODER)]
    value_decoder_class: Option<String>,
}

/// What the flags add up to.
pub struct Options {
    /// Whether records get lines.
    pub deep: bool,
    pub record_metadata: bool,
    pub contents: Option<Contents>,
    pub max_bytes: Option<u64>,
    pub index: IndexMode,
}

/// How keys and values are printed.
#[derive(Clone, Copy)]
pub enum Contents {
    Text,
    Decoded(Decoder),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexMode {
    Entries,
    VerifyOnly,
    SanityCheck,
}

impl Args {
    pub(super) fn options(&self) -> Result<Options> {
        let contents = self.contents()?;
        Ok(Options {
            deep: self.deep_iteration || contents.is_some(),
            record_metadata: !self.skip_record_metadata,
            contents,
            // The tool takes its default for no limit, also when it is spelled out.
            max_bytes: self.max_bytes.filter(|size| *size != LARGEST_SIZE),
            index: match (self.index_sanity_check, self.verify_index_only) {
                (true, _) => IndexMode::SanityCheck,
                (_, true) => IndexMode::VerifyOnly,
                _ => IndexMode::Entries,
            },
        })
    }

    /// Of several decoders, the first in the tool's order wins.
    fn contents(&self) -> Result<Option<Contents>> {
        const INSTEAD: &str = "use kafka-dump-log for that, or --print-data-log for plain text";
        let decoders = [
            (self.offsets_decoder, Decoder::Offsets),
            (self.transaction_log_decoder, Decoder::TransactionLog),
            (self.cluster_metadata_decoder, Decoder::ClusterMetadata),
        ];
        if let Some((_, decoder)) = decoders.into_iter().find(|(given, _)| *given) {
            return Ok(Some(Contents::Decoded(decoder)));
        }
        if self.remote_log_metadata_decoder {
            bail!("--remote-log-metadata-decoder is not supported; {INSTEAD}");
        }
        if self.share_group_state_decoder {
            bail!("--share-group-state-decoder is not supported; {INSTEAD}");
        }
        let mut print = self.print_data_log;
        for (flag, class) in [
            ("--key-decoder-class", &self.key_decoder_class),
            ("--value-decoder-class", &self.value_decoder_class),
        ] {
            match class.as_deref() {
                None => {}
                Some(STRING_DECODER) => print = true,
                Some(class) => bail!("{flag} {class}: Java classes cannot be loaded; {INSTEAD}"),
            }
        }
        Ok(print.then_some(Contents::Text))
    }

    /// The files, split and spelled as Java does it.
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().flat_map(|list| {
            let mut names: Vec<_> = list.as_bytes().split(|byte| *byte == b',').collect();
            while !list.is_empty() && names.pop_if(|name| name.is_empty()).is_some() {}
            names.into_iter().map(without_spare_slashes)
        })
    }
}

fn without_spare_slashes(name: &[u8]) -> PathBuf {
    let mut name = name.to_vec();
    name.dedup_by(|next, previous| [*previous, *next] == *b"//");
    if name.len() > 1 {
        name.pop_if(|last| *last == b'/');
    }
    OsString::from_vec(name).into()
}
