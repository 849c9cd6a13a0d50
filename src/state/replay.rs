//! Feeding a log to a state machine, and the account of how that went.

use super::layout::{Fault, Reader};
use crate::{
    Batch, BatchHeader, Batches, ControlRecord, ControlType, Error, Partition, Record, Result,
    Scratch,
};

const KEPT_ERRORS: usize = 20;
const RETRIES: usize = 3;

/// How the replay of one partition went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Replay {
    /// The data records that were read.
    pub records: u64,
    /// The bytes of the batches that were read.
    pub bytes: u64,
    /// Records of a type newer than this crate. They were skipped.
    pub unknown_types: u64,
    /// Records of a known type in a version newer than this crate. They were skipped.
    pub unknown_versions: u64,
    /// Tagged fields newer than this crate. The rest of their records was applied.
    pub unknown_tags: u64,
    /// The last offset that was read.
    pub last_offset: Option<i64>,
    /// The timestamp of the last batch that was read.
    pub last_timestamp: Option<i64>,
    /// The first 20 of the damaged batches, undecodable records, gaps and unreadable files.
    pub errors: Vec<Error>,
    /// How many errors there were in all.
    pub error_count: u64,
}

impl Replay {
    /// Whether everything that bears on the state was applied. If not, anything may be missing from
    /// the state or out of date. A complete replay of an old copy is still an old state.
    pub fn is_complete(&self) -> bool {
        self.error_count == 0 && self.unknown_versions == 0
    }

    #[cold]
    pub(super) fn fail(&mut self, error: Error) {
        self.error_count += 1;
        if self.errors.len() < KEPT_ERRORS {
            self.errors.push(error);
        }
    }

    #[cold]
    pub(super) fn skip(&mut self, fault: &Fault, batch: &Batch<'_>, offset: i64) {
        let cause = match fault {
            Fault::UnknownType(_) => return self.unknown_types += 1,
            Fault::UnknownVersion { .. } => return self.unknown_versions += 1,
            Fault::MissingKey => "has no key",
            Fault::Malformed(_) => "does not fit the layout of its type",
        };
        self.fail(error_in(
            batch,
            format!("the record at offset {offset} {cause}"),
        ));
    }

    /// Reads a value with `read`, and counts the tags that it skipped.
    #[inline(always)]
    pub(super) fn read<'a, T>(
        &mut self,
        value: &'a [u8],
        read: impl FnOnce(&mut Reader<'a>) -> T,
    ) -> T {
        let mut reader = Reader::new(value);
        let result = read(&mut reader);
        self.unknown_tags += reader.unknown_tags;
        result
    }
}

pub(super) fn error_in(batch: &Batch<'_>, reason: String) -> Error {
    let error = Error::malformed(reason).at(batch.header().position());
    match batch.path() {
        Some(path) => error.in_file(path),
        None => error,
    }
}

/// The batch that a record came in.
pub(super) struct Origin<'b> {
    pub batch: &'b Batch<'b>,
    /// The producer, if the batch belongs to a transaction.
    pub transaction: Option<i64>,
    /// The record's even share of the batch's size on disk.
    pub size: u64,
}

/// State that a log's records build up.
pub(super) trait Machine {
    fn apply(&mut self, record: &Record<'_>, origin: &Origin<'_>, replay: &mut Replay);

    /// Whether the state has outgrown the CPU's cache, so that [`Self::announce`] pays.
    fn is_large(&self) -> bool {
        false
    }

    /// Hears of the key that the fourth batch from here probably starts with, and its count of records.
    fn announce(&mut self, _key: &[u8], _count: usize) {}

    /// Sees every batch before its records.
    fn begin(&mut self, _batch: &Batch<'_>, _replay: &mut Replay) {}

    /// Sees the first record of every control batch.
    fn control(&mut self, _kind: ControlType, _record: &Record<'_>, _header: &BatchHeader) {}
}

/// A machine with what it needs to be fed.
pub(super) struct Player<M> {
    pub machine: M,
    pub replay: Replay,
    scratch: Scratch,
}

impl<M: Machine> Player<M> {
    pub fn new(machine: M) -> Self {
        Self {
            machine,
            replay: Replay::default(),
            scratch: Scratch::new(),
        }
    }

    /// Plays a partition from the batch that reaches `offset`. After damage it goes on with the next segment.
    pub fn play(mut self, partition: &Partition, offset: i64) -> Self {
        let mut batches = partition.batches_from(offset);
        while let Some(batch) = batches.next_lent() {
            self.play_batch(batch);
            if self.machine.is_large() {
                batches.glimpse().and_then(|batch| self.announce(&batch));
            }
        }
        self
    }

    /// Only a hint, so a batch that does not decode is passed over here. Its turn will say why.
    fn announce(&mut self, batch: &Batch<'_>) -> Option<()> {
        let header = batch.header();
        let count = header.record_count().filter(|_| header.codec_id() == 0)?;
        let first = batch.records(&mut self.scratch).ok()?.next()?.ok()?;
        self.machine.announce(first.key()?, count.try_into().ok()?);
        Some(())
    }

    pub fn play_bytes(self, log: &[u8]) -> Self {
        self.play_batches(Batches::from_slice(log))
    }

    pub fn play_batches(mut self, batches: Batches<'_>) -> Self {
        batches.for_each(|batch| self.play_batch(batch));
        self
    }

    #[inline]
    fn play_batch(&mut self, batch: Result<Batch<'_>>) {
        if let Err(error) = batch.and_then(|batch| self.try_batch(&batch)) {
            self.replay.fail(error);
        }
    }

    #[inline]
    fn try_batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        let header = batch.header();
        self.machine.begin(batch, &mut self.replay);
        self.replay.bytes += header.size();
        self.replay.last_offset = Some(header.last_offset());
        self.replay.last_timestamp = header.max_timestamp().or(self.replay.last_timestamp);
        if header.is_control() {
            if let Some(record) = batch.records(&mut self.scratch)?.next().transpose()? {
                let invalid = || error_in(batch, "it is not a valid control record".to_owned());
                self.machine.control(
                    ControlRecord::parse(&record).ok_or_else(invalid)?.kind,
                    &record,
                    &header,
                );
            }
            return Ok(());
        }
        // A compressed legacy batch states no count, so its records are counted first.
        let count = match header.record_count() {
            Some(count) => u64::from(count.unsigned_abs()),
            None => batch.records(&mut self.scratch)?.count() as u64,
        };
        let transaction = header.producer_id().filter(|_| header.is_transactional());
        let origin = Origin {
            batch,
            transaction,
            size: header.size() / count.max(1),
        };
        for record in batch.records(&mut self.scratch)? {
            self.machine.apply(&record?, &origin, &mut self.replay);
            self.replay.records += 1;
        }
        Ok(())
    }
}

/// Starts over with a fresh listing if a running broker replaced files under the replay.
pub(super) fn again_after_race<M>(
    partition: &Partition,
    run: impl Fn(&Partition) -> Player<M>,
) -> Player<M> {
    let mut player = run(partition);
    for _ in 0..RETRIES {
        let raced = player.replay.errors.iter().any(Error::is_race);
        let Some(Ok(fresh)) = raced.then(|| Partition::open(partition.path())) else {
            break;
        };
        player = run(&fresh.with_options(partition.options));
    }
    player
}
