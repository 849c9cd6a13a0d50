//! `.log` and `.checkpoint` files.
//!
//! The walk verifies checksums, so the library says what is damage and what is a broker at work.
//! Where the tool would print a batch that the library refuses, that batch is read again, unverified.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use kafka_segment::audit::Stride;
use kafka_segment::state::Decoded;
use kafka_segment::{Batch, Error, ErrorKind, OpenOptions, Scratch, Segment};

use super::batch::{Stored, batch_line, record_line};
use super::check::OffsetWatch;
use super::flags::Options;
use super::gaps::Gaps;
use super::printer::{Printer, put, putln};
use super::{name_of, offset_in_name};
use crate::output::Status;

const MAGIC_AT: usize = 16;
/// A larger batch that is damaged gets no buffer: its length is the likeliest thing to be wrong.
const LARGEST_DAMAGED: u64 = 32 << 20;

pub fn segment(path: &Path, options: &Options, out: &mut Printer) -> Result<()> {
    let base_offset = offset_in_name(path)?;
    putln!(out, "Log starting offset: ", base_offset);
    Walk::dump(path, base_offset, options, out)
}

pub fn metadata_snapshot(path: &Path, options: &Options, out: &mut Printer) -> Result<()> {
    let name = name_of(path);
    if name == "bootstrap.checkpoint" {
        putln!(out, "KRaft bootstrap snapshot");
    } else {
        let number = |range: Range<usize>| name.get(range)?.parse::<i64>().ok();
        let (offset, epoch) = number(0..20).zip(number(21..31)).with_context(|| {
            format!(
                "{}: the name must be bootstrap.checkpoint, or the end offset and epoch, \
                 as in 00000000000000000000-0000000000.checkpoint",
                path.display()
            )
        })?;
        putln!(out, "Snapshot end offset: ", offset, ", epoch: ", epoch);
    }
    Walk::dump(path, 0, options, out)
}

/// Why the library's walk was left.
enum Stop {
    Enough,
    Refused(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

struct Walk<'a> {
    path: &'a Path,
    segment: &'a Segment,
    options: &'a Options,
    out: &'a mut Printer,
    scratch: Scratch,
    gaps: Gaps<'a>,
    offsets: OffsetWatch,
    /// The end of the last batch that was printed.
    position: u64,
    /// Nothing past this is printed, even if the file grows.
    limit: u64,
    /// How many records did not decode, and the offset of the first.
    undecoded: Option<(u64, i64)>,
}

impl Walk<'_> {
    fn dump(path: &Path, base_offset: i64, options: &Options, out: &mut Printer) -> Result<()> {
        // The disk may be failing, and one pass is no faster through a mapping.
        let segment = OpenOptions::new().allow_mapping(false).open(path)?;
        let mut walk = Walk {
            path,
            segment: &segment,
            options,
            out,
            scratch: Scratch::new(),
            gaps: Gaps::new(path),
            offsets: OffsetWatch::new(base_offset),
            position: 0,
            limit: options
                .max_bytes
                .unwrap_or(u64::MAX)
                .min(segment.file_size()),
            undecoded: None,
        };
        let outcome = walk.batches();
        walk.summary();
        Ok(outcome?)
    }

    fn batches(&mut self) -> Result<(), Error> {
        while !self.out.is_closed() {
            let batches = self.segment.batches_at(self.position);
            let refusal = match batches.lend(|batch| self.intact(batch)) {
                Err(Stop::Refused(error)) if error.is_race() => return Err(error),
                Err(Stop::Refused(error)) => Some(error),
                Ok(()) | Err(Stop::Enough) => None,
            };
            match (self.look_ahead()?, refusal) {
                (Stride::End, refusal) => return self.tail(refusal),
                (Stride::Batch(size), Some(refusal)) => self.refused(size, refusal)?,
                (_, refusal) => return refusal.map_or(Ok(()), Err),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn intact(&mut self, batch: &Batch<'_>) -> Result<(), Stop> {
        let header = batch.header();
        if self.position + header.size() > self.limit || self.out.is_closed() {
            return Err(Stop::Enough);
        }
        let stored = Stored {
            position: self.position,
            magic: header.magic(),
            is_valid: true,
        };
        batch_line(&header, stored, self.out);
        self.offsets.see(&header);
        if (self.options.deep || header.codec().is_none())
            && let Err(error) = self.records(batch)
        {
            self.out.report(&error);
            if header.record_count().is_none() {
                self.unverified_records(batch.as_bytes());
            }
        }
        self.position += header.size();
        Ok(())
    }

    /// Prints a batch with a wrong checksum or a magic above 2, as the tool does.
    fn refused(&mut self, size: u64, refusal: Error) -> Result<(), Error> {
        let magic = match refusal.kind() {
            ErrorKind::ChecksumMismatch { .. } => None,
            ErrorKind::UnknownMagic(magic @ 3..) if size <= LARGEST_DAMAGED => Some(*magic),
            _ => return Err(refusal),
        };
        let mut bytes = Vec::new();
        let (header, is_valid) = if size > LARGEST_DAMAGED {
            let header = self.segment.headers_at(self.position).next();
            (header.and_then(Result::ok), false)
        } else {
            bytes.resize(size as usize, 0);
            let count = self.segment.read_at(&mut bytes, self.position)?;
            if magic.is_some() {
                bytes[MAGIC_AT] = 2;
            }
            let batch = unverified(&bytes[..count]);
            let is_valid = batch.iter().any(|batch| batch.checksum().is_valid());
            (batch.map(|batch| batch.header()), is_valid)
        };
        let Some(header) = header else {
            return Err(refusal);
        };
        let stored = Stored {
            position: self.position,
            magic: magic.unwrap_or(header.magic()),
            is_valid,
        };
        batch_line(&header, stored, self.out);
        self.out.report(&refusal);
        if self.options.deep {
            self.unverified_records(&bytes);
        }
        self.position += size;
        Ok(())
    }

    /// Prints what can be read of a batch that has been reported as damaged.
    #[cold]
    fn unverified_records(&mut self, bytes: &[u8]) {
        if unverified(bytes).is_none_or(|batch| self.records(&batch).is_err()) {
            let (path, position) = (self.path.display(), self.position);
            let message = format_args!("{path} at byte {position}: not all records could be shown");
            self.out.complain(Status::Clean, message);
        }
    }

    #[inline(never)]
    fn records(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let header = batch.header();
        for record in batch.records(&mut self.scratch)? {
            let record = record?;
            self.gaps.see(record.offset(), self.out);
            if let Decoded::Malformed | Decoded::MissingKey =
                record_line(&header, &record, self.options, self.out)
            {
                self.undecoded.get_or_insert((0, record.offset())).0 += 1;
            }
        }
        Ok(())
    }

    fn look_ahead(&self) -> Result<Stride, Error> {
        let mut head = [0; MAGIC_AT];
        self.segment.read_at(&mut head, self.position)?;
        Ok(Stride::of(&head, self.limit - self.position))
    }

    fn tail(&mut self, refusal: Option<Error>) -> Result<(), Error> {
        let (left, out) = (self.limit - self.position, &mut *self.out);
        if left > 0 && self.options.max_bytes.is_none() {
            put!(out, "Found ", left, " invalid bytes at the end of ");
            putln!(out, &*name_of(self.path));
        }
        // What `--max-bytes` cut off was not asked about.
        let refusal = refusal.filter(|_| left > 0 && self.limit == self.segment.file_size());
        refusal.map_or(Ok(()), Err)
    }

    fn summary(&mut self) {
        if let Some((count, first)) = self.undecoded {
            let path = self.path.display();
            let message = format_args!(
                "{path}: {count} record(s) could not be decoded, the first at offset {first}"
            );
            self.out.complain(Status::Found, message);
        }
        self.offsets.report(self.path, self.out);
        if !self.out.is_closed() {
            self.gaps.print(self.out);
        }
    }
}

fn unverified(bytes: &[u8]) -> Option<Batch<'_>> {
    let options = OpenOptions::new().verify_checksums(false);
    options.slice(bytes).next()?.ok()
}
