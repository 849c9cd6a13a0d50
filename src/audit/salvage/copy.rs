//! The second pass: copies what the first found sound, and checks it again on the way.

use std::collections::BTreeMap;

use super::markers::Marker;
use super::plan::Plan;
use super::writer::Writer;
use crate::audit::survey::reader::{Reader, Source};
use crate::audit::survey::scan::Role;
use crate::disk::cursor::READ_SIZE;
use crate::disk::pieces;
use crate::files::LeaderEpoch;
use crate::format::checksum::Crc;
use crate::format::frame::{self, Frame};
use crate::{BatchHeader, ControlType, Error, ErrorKind, Result, Scratch};

pub(super) struct Copier<'a> {
    pub(super) writer: Writer<'a>,
    pub(super) markers: BTreeMap<i64, Marker>,
    pub(super) checkpoint: &'a [LeaderEpoch],
    pub(super) scratch: Scratch,
}

impl Copier<'_> {
    pub(super) fn copy(&mut self, plan: &Plan, progress: &dyn Fn(u64)) -> Result<()> {
        self.restore_markers_before(plan.base)?;
        self.writer.roll(plan.base, plan.origin.clone())?;
        if plan.kept.is_empty() {
            return Ok(());
        }
        let source = Source::open(&plan.origin.path).map_err(Error::listed)?;
        let mut reader = Reader::new(&source);
        for (bytes, next_offset) in &plan.kept {
            let (mut position, mut reported) = (bytes.start, bytes.start);
            while position < bytes.end {
                position += self.copy_batch(&mut reader, position)?;
                if position - reported >= READ_SIZE as u64 || position >= bytes.end {
                    source.pass(position);
                    progress(position - std::mem::replace(&mut reported, position));
                }
            }
            if position != bytes.end || self.writer.next_offset != *next_offset {
                return Err(changed(&source, position));
            }
        }
        Ok(())
    }

    /// Gives the batch's size. A large one goes through in pieces.
    fn copy_batch(&mut self, reader: &mut Reader<'_>, position: u64) -> Result<u64> {
        let (source, head) = (reader.source, reader.head(position));
        let frame = Frame::measure(&head).map_err(|_| changed(source, position))?;
        let header = BatchHeader::parse(&head, position);
        self.restore_markers_before(header.offset)?;
        if header.offset < self.writer.next_offset {
            return Err(changed(source, position));
        }
        if frame.size <= READ_SIZE {
            let crc = Some(Crc::detect());
            let bytes = frame::split(reader.at(position, frame.size), crc);
            let bytes = bytes.map_err(|_| changed(source, position))?;
            let role = Role::of(bytes, &header, &mut self.scratch);
            (self.writer).announce(&header, role.unwrap_or(Role::of_header(&header, None)))?;
            self.writer.write(bytes)?;
            return Ok(header.size());
        }
        self.writer
            .announce(&header, Role::of_header(&header, None))?;
        self.writer.write(&head[..frame.covered_from()])?;
        let checksum = pieces::checksum(frame, (&head, position), |buffer, at| {
            let count = source.fill(buffer, at);
            self.writer.write(&buffer[..count]).map(|()| count)
        })?;
        checksum
            .is_some_and(|checksum| checksum.is_valid())
            .then_some(header.size())
            .ok_or_else(|| changed(source, position))
    }

    #[inline]
    pub(super) fn restore_markers_before(&mut self, offset: i64) -> Result<()> {
        while let Some(first) = self
            .markers
            .first_entry()
            .filter(|first| *first.key() < offset)
        {
            let (at, marker) = first.remove_entry();
            let epochs = self
                .checkpoint
                .iter()
                .rfind(|entry| entry.start_offset <= at);
            let bytes = marker.encode(epochs.map(|entry| entry.epoch));
            let header = BatchHeader::parse(&bytes, 0);
            let kind = match marker.restored.commits {
                true => ControlType::Commit,
                false => ControlType::Abort,
            };
            (self.writer).announce(&header, Role::of_header(&header, Some(kind)))?;
            self.writer.write(&bytes)?;
        }
        Ok(())
    }
}

/// Why bytes that were sound a moment ago are not.
#[cold]
fn changed(source: &Source, position: u64) -> Error {
    let changed = || source.segment.locate(ErrorKind::Changed.into(), position);
    source.take_failure().unwrap_or_else(changed)
}
