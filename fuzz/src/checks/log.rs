//! Every way to walk a log gives the same batches and records, and ends in the same place.

use std::io::{self, Read};

use kafka_segment::{
    Batch, BatchHeader, ControlRecord, ErrorKind, OpenOptions, OwnedRecord, Record, Result,
    Scratch, Segment,
};

const RESEAL: u8 = 0x01;
const NO_CHECKSUMS: u8 = 0x02;
const ON_DISK: u8 = 0x04;
/// Repeats the log, so that a short input crosses the edge of a read buffer.
const REPEAT: u8 = 0x08;
const REPEATED_SIZE: usize = 12 << 10;
const DECOMPRESSION_LIMIT: usize = 128 << 10;

/// The items of a walk, and the error that ended it.
#[derive(Debug, PartialEq)]
struct Walk<T> {
    items: Vec<T>,
    end: Option<(Option<u64>, String)>,
}

impl<T> Walk<T> {
    fn of(mut walk: impl Iterator<Item = Result<T>>, most: usize) -> Self {
        let mut items = Vec::new();
        let end = loop {
            match walk.next() {
                Some(Ok(item)) => items.push(item),
                Some(Err(error)) => break Some((error.position(), error.kind().to_string())),
                None => break None,
            }
            assert!(items.len() <= most, "the walk makes no progress");
        };
        assert!(walk.next().is_none(), "the walk goes on after its end");
        Self { items, end }
    }
}

/// The first byte holds the options above, and the size of the stream's reads. The log follows.
pub fn check(input: &[u8]) {
    let (flags, log) = super::options_and_rest(input);
    let mut log = match flags & RESEAL {
        0 => log.to_vec(),
        _ => super::resealed(log),
    };
    if flags & REPEAT != 0 {
        log = log.repeat(REPEATED_SIZE.div_ceil(log.len().max(256)));
    }
    let options = OpenOptions::new().verify_checksums(flags & NO_CHECKSUMS == 0);
    let expected = batches(options.slice(&log), &log);
    check_stream(options, &log, 1 << (flags >> 4), &expected);
    if flags & ON_DISK != 0 {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("00000000000000000000.log");
        super::write_settled(&path, &log);
        let segment = options.allow_mapping(false).open(path).unwrap();
        check_segment(&segment, options, &log);
    } else {
        check_segment(&Segment::from_bytes(log.clone()), OpenOptions::new(), &log);
    }
}

/// The headers of a walk whose batches must lie end to end in `log`.
fn batches<'a>(walk: impl Iterator<Item = Result<Batch<'a>>>, log: &[u8]) -> Walk<BatchHeader> {
    let mut position = 0;
    let headers = walk.map(|batch| batch.map(|batch| header_at(&batch, log, &mut position)));
    let walk = Walk::of(headers, log.len());
    match &walk.end {
        Some((at, _)) => assert_eq!(*at, Some(position as u64)),
        None => assert_eq!(position, log.len(), "bytes were dropped silently"),
    }
    walk
}

fn header_at(batch: &Batch<'_>, log: &[u8], position: &mut usize) -> BatchHeader {
    let header = batch.header();
    assert_eq!(header.position(), *position as u64);
    assert!(batch.as_bytes() == &log[*position..][..header.size() as usize]);
    *position += header.size() as usize;
    header
}

struct ShortReads<'a>(&'a [u8], usize);

impl Read for ShortReads<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(buffer)
    }
}

fn check_stream(options: OpenOptions, log: &[u8], step: usize, expected: &Walk<BatchHeader>) {
    // A stream cannot tell a batch over the limit from one that runs past the end.
    let stream = options
        .batch_limit(usize::MAX)
        .stream(ShortReads(log, step * 7));
    assert_eq!(&batches(stream, log), expected);
}

fn check_segment(segment: &Segment, options: OpenOptions, log: &[u8]) {
    let expected = batches(options.slice(log), log);
    assert_eq!(batches(segment.batches(), log), expected);
    let mut position = 0;
    let owned = segment
        .owned_batches()
        .map(|batch| batch.map(|batch| header_at(&batch.as_batch(), log, &mut position)));
    assert_eq!(Walk::of(owned, log.len()), expected);

    let headers = Walk::of(segment.headers(), log.len());
    assert_eq!(
        headers,
        batches(options.verify_checksums(false).slice(log), log)
    );
    let summary = segment.summary().unwrap();
    assert_eq!(summary.damage.is_some(), headers.end.is_some());
    let next_offset = headers.items.last().map(BatchHeader::next_offset);
    assert_eq!(summary.next_offset, next_offset);

    let mut scratch = Scratch::with_limit(DECOMPRESSION_LIMIT);
    let mut records = Vec::new();
    let outcome = options
        .slice(log)
        .lend(|batch| decode(batch, &mut scratch, &mut records));
    let end = match outcome {
        // The owned walk has the default limit, which is too slow to reach.
        Err(error) if matches!(error.kind(), ErrorKind::LimitExceeded { .. }) => return,
        outcome => outcome.err().map(|error| error.position()),
    };
    let owned = Walk::of(segment.owned_records(), records.len());
    assert_eq!(owned.end.map(|(position, _)| position), end);
    assert_eq!(owned.items.len(), records.len());
    for (shared, copied) in owned.items.iter().zip(&records) {
        assert_same(shared.as_record(), copied.as_record());
    }
}

/// Adds a batch's data records to `records`, and calls every accessor that computes something.
fn decode(batch: &Batch<'_>, scratch: &mut Scratch, records: &mut Vec<OwnedRecord>) -> Result<()> {
    let header = batch.header();
    assert_eq!(batch.checksum().stored, header.stored_checksum());
    super::plain_records::check(batch);
    if header.is_control() {
        if let Ok(control) = batch.control(scratch) {
            let first = batch.records(scratch)?.next().transpose()?;
            assert_eq!(control, first.as_ref().and_then(ControlRecord::parse));
        }
        return Ok(());
    }
    let before = records.len();
    for record in batch.records(scratch)? {
        let record = record?;
        assert_eq!(record.headers().count(), record.headers().len());
        assert_eq!(record.legacy_checksum().is_some(), header.magic() < 2);
        std::hint::black_box(header.sequence_at(record.offset()));
        let copy = OwnedRecord::from(record);
        assert_same(copy.as_record(), record);
        records.push(copy);
    }
    let count = (records.len() - before) as i32;
    assert!(header.record_count().is_none_or(|claimed| claimed == count));
    Ok(())
}

fn assert_same(one: Record<'_>, other: Record<'_>) {
    assert_eq!(one.offset(), other.offset());
    assert_eq!(one.timestamp(), other.timestamp());
    assert_eq!((one.key(), one.value()), (other.key(), other.value()));
    assert!(one.headers().eq(other.headers()));
}
