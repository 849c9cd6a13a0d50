//! What it means when the bytes at a position of a log are not a whole, intact batch.

use std::time::Duration;

use super::names::{FileKind, FileState};
use super::segment::Segment;
use super::stat::Stat;
use super::{pieces, surroundings};
use crate::format::frame::{self, Fault, Frame};
use crate::{ErrorKind, Result};

const PAUSE: Duration = Duration::from_millis(50);

/// One look at a fault. Two equal looks show that nothing is being written there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Look {
    pub(crate) fault: Fault,
    pub(crate) prefix: [u8; frame::PREFIX],
    pub(crate) stat: Stat,
}

impl Look {
    pub(crate) fn new(fault: Fault, unread: &[u8], stat: Stat) -> Self {
        Self {
            fault,
            prefix: head(unread),
            stat,
        }
    }

    pub(crate) fn is_torn(&self) -> bool {
        matches!(self.fault, Fault::Short { .. })
    }

    /// Gives a writer that may be in the middle of this batch the time to go on.
    pub(crate) fn wait_if_recent(&self) {
        if self.is_torn() && self.stat.is_recent() {
            std::thread::sleep(PAUSE);
        }
    }
}

/// The first bytes of `bytes`, filled up with zeros.
pub(crate) fn head<const LENGTH: usize>(bytes: &[u8]) -> [u8; LENGTH] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or_default())
}

/// The damage at `position`, or `None` if the log properly ends there: in padding, or in a batch
/// that a broker is still appending.
pub(crate) fn judge(segment: &Segment, position: u64, look: &Look) -> Result<Option<ErrorKind>> {
    let length = look.stat.length;
    let available = length.saturating_sub(position);
    let zeros = look.prefix == [0; frame::PREFIX] && zeros_from(segment, position, length)?;
    let damage = if zeros {
        ErrorKind::ZeroTail { length: available }
    } else {
        look.fault.kind(available)
    };
    let Some((directory, name)) = segment
        .location()
        .filter(|(_, name)| name.kind == FileKind::Log)
    else {
        return Ok(Some(damage));
    };
    let preallocated = || surroundings::has_preallocated_index(directory, name);
    if zeros && preallocated() {
        return Ok(None);
    }
    // The start of a batch was written into a preallocated log, and its end is still zeros.
    let half_written = || -> Result<bool> {
        let size = Frame::measure(&look.prefix).map_or(frame::PREFIX, |frame| frame.size);
        let end = position + size as u64;
        Ok(end < length && preallocated() && zeros_from(segment, end, length)?)
    };
    let being_appended = surroundings::broker_is_running(directory)
        && (name.state == FileState::Cleaned || !surroundings::has_successor(directory, name))
        && (zeros || look.is_torn() || half_written()?)
        && !is_indexed_past(segment, position, length);
    Ok((!being_appended).then_some(damage))
}

/// Whether the index leads to a later batch, so that a length field lies about running past the end.
fn is_indexed_past(segment: &Segment, position: u64, length: u64) -> bool {
    let last = || segment.offset_index().ok()??.last_written().ok()?;
    last().is_some_and(|entry| {
        (position + 1..length).contains(&entry.position) && segment.holds(entry)
    })
}

fn zeros_from(segment: &Segment, position: u64, length: u64) -> Result<bool> {
    pieces::all_zero(segment.content(), position..length, |buffer, at| {
        segment.read_at(buffer, at)
    })
}
