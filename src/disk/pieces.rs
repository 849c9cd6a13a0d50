//! Going through a stretch of a file, of any length, in little memory.
//!
//! `read` fills a buffer from a position. Its count falls short only at the file's end.

use std::ops::Range;

use super::content::Content;
use super::cursor::READ_SIZE;
use crate::Result;
use crate::format::checksum::Checksum;
use crate::format::frame::{self, Frame};
use crate::format::index::{self, IndexEntry};

/// Most walks stop early, so the pieces start small.
const FIRST_PIECE: usize = 4 << 10;

/// The checksums of the batch at `position` that starts with `head`. `None` if it is not all there.
pub(crate) fn checksum(
    frame: Frame,
    (head, position): (&[u8], u64),
    mut read: impl FnMut(&mut [u8], u64) -> Result<usize>,
) -> Result<Option<Checksum>> {
    let (mut buffer, mut computed) = (vec![0; READ_SIZE.min(frame.size)], 0);
    for done in (frame.covered_from()..frame.size).step_by(READ_SIZE) {
        let piece = &mut buffer[..READ_SIZE.min(frame.size - done)];
        if read(piece, position + done as u64)? < piece.len() {
            return Ok(None);
        }
        computed = frame.append_checksum(computed, piece);
    }
    let stored = frame.stored_checksum(head);
    Ok(Some(Checksum { stored, computed }))
}

/// Whether `bytes` of `content` are all zero. Holes of a sparse file are not read.
pub(crate) fn all_zero(
    content: &Content,
    mut bytes: Range<u64>,
    mut read: impl FnMut(&mut [u8], u64) -> Result<usize>,
) -> Result<bool> {
    let mut piece = Vec::new();
    while !bytes.is_empty()
        && let Some(data) = content
            .skip_hole(bytes.start)
            .filter(|data| *data < bytes.end)
    {
        piece.resize((2 * piece.len()).clamp(FIRST_PIECE, READ_SIZE), 0);
        let count =
            read(&mut piece, data)?.min(usize::try_from(bytes.end - data).unwrap_or(usize::MAX));
        if count == 0 || !frame::all_zero(&piece[..count]) {
            return Ok(count == 0);
        }
        bytes.start = data + count as u64;
    }
    Ok(true)
}

/// An index's entries before the first slot that is unused or out of order, or about `most` of them.
pub(crate) fn index_entries<E: IndexEntry>(
    base_offset: i64,
    most: usize,
    mut read: impl FnMut(&mut [u8], u64) -> Result<usize>,
) -> Result<Vec<E>> {
    let (mut entries, mut piece): (Vec<E>, _) = (Vec::new(), Vec::new());
    while entries.len() < most {
        let done = entries.len() * E::SIZE;
        piece.resize(
            done.clamp(FIRST_PIECE, READ_SIZE).next_multiple_of(E::SIZE),
            0,
        );
        let count = read(&mut piece, done as u64)?;
        entries.reserve(count / E::SIZE);
        for slot in piece[..count].chunks_exact(E::SIZE) {
            let entry = match entries.last() {
                Some(previous) => {
                    Some(E::parse(slot, base_offset)).filter(|entry| entry.follows(previous))
                }
                None => index::written(&piece[..count], true, base_offset)
                    .filter(|entry: &E| entry.can_be_first(base_offset)),
            };
            let Some(entry) = entry else {
                return Ok(entries);
            };
            entries.push(entry);
        }
        if count < piece.len() {
            break;
        }
    }
    Ok(entries)
}
