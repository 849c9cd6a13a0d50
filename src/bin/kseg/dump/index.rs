//! `.index` and `.timeindex` files.

use std::path::Path;

use anyhow::{Result, ensure};
use kafka_segment::{Index, IndexEntry, OffsetEntry, Segment, TimeEntry};

use super::check::{self, Checker};
use super::flags::IndexMode;
use super::offset_in_name;
use super::printer::{Printer, putln};

/// The limit for an index that is held in memory. Kafka makes them 10 MiB by default.
const LARGEST_RENAMED: u64 = 48 << 20;

/// What differs between the two kinds of index.
trait Slot: IndexEntry {
    const BYTES: u64;
    fn offset(&self) -> i64;
    /// Whether the tool's sanity check lets this be the last slot.
    fn may_end_after(&self, _first: &Self) -> bool {
        true
    }
    fn print(&self, out: &mut Printer);
}

impl Slot for OffsetEntry {
    const BYTES: u64 = 8;

    fn offset(&self) -> i64 {
        self.offset
    }

    fn print(&self, out: &mut Printer) {
        putln!(out, "offset: ", self.offset, " position: ", self.position);
    }
}

impl Slot for TimeEntry {
    const BYTES: u64 = 12;

    fn offset(&self) -> i64 {
        self.offset
    }

    fn may_end_after(&self, first: &Self) -> bool {
        self.timestamp >= first.timestamp
    }

    fn print(&self, out: &mut Printer) {
        putln!(out, "timestamp: ", self.timestamp, " offset: ", self.offset);
    }
}

pub fn offsets(
    path: &Path,
    mode: IndexMode,
    checker: &mut Checker<'_>,
    out: &mut Printer,
) -> Result<()> {
    let index = open::<OffsetEntry>(path)?;
    if index.slot_count() == 0 {
        putln!(out, path, " is empty.");
        return dump(&index, path, IndexMode::VerifyOnly, checker, out);
    }
    dump(&index, path, mode, checker, out)
}

pub fn times(
    path: &Path,
    mode: IndexMode,
    checker: &mut Checker<'_>,
    out: &mut Printer,
) -> Result<()> {
    dump(&open::<TimeEntry>(path)?, path, mode, checker, out)
}

/// The library opens an index only under Kafka's name for it. The tool also takes `12.index`.
fn open<E: Slot>(path: &Path) -> Result<Index<E>> {
    if check::has_kafkas_name(path) {
        return Ok(Index::open(path)?);
    }
    let (base_offset, file) = (offset_in_name(path)?, Segment::open(path)?);
    ensure!(
        file.file_size() <= LARGEST_RENAMED,
        "{}: an index this large must have a name of 20 digits",
        path.display()
    );
    let mut bytes = vec![0; file.file_size() as usize];
    let count = file.read_at(&mut bytes, 0)?;
    bytes.truncate(count);
    Ok(Index::from_bytes(bytes, base_offset))
}

fn dump<E: Slot>(
    index: &Index<E>,
    path: &Path,
    mode: IndexMode,
    checker: &mut Checker<'_>,
    out: &mut Printer,
) -> Result<()> {
    let base_offset = offset_in_name(path)?;
    if mode == IndexMode::Entries {
        for (number, slot) in index.slots().enumerate() {
            let slot = slot?;
            // The first slot is printed even if it is unused.
            if (number > 0 && slot.offset() == base_offset) || out.is_closed() {
                break;
            }
            slot.print(out);
        }
    }
    let is_sound = checker.is_sound(path, out);
    if mode == IndexMode::SanityCheck && (is_sound || tool_passes(index, base_offset)?) {
        putln!(out, path, " passed sanity check.");
    }
    Ok(())
}

/// The tool's own sanity check, which is weak, and which a live time index fails.
fn tool_passes<E: Slot>(index: &Index<E>, base_offset: i64) -> Result<bool> {
    let first = index.slots().next().transpose()?;
    let last = index.slots().last().transpose()?;
    let in_order =
        |(first, last): (E, E)| last.offset() >= base_offset && last.may_end_after(&first);
    Ok(index.file_size().is_multiple_of(E::BYTES) && first.zip(last).is_none_or(in_order))
}
