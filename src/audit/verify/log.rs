//! The findings about the batches of one file.

use std::path::Path;

use super::report::{Code, Found, Listed, Offsets, Report, Totals, all_was_read};
use crate::audit::survey::reader::Source;
use crate::audit::survey::scan::{Role, Run};
use crate::audit::survey::walk::walk;
use crate::audit::survey::{Means, Piece, Witnesses};
use crate::{ControlType, FileKind, FileName};

pub(super) struct Examined {
    pub(super) findings: Vec<Found>,
    pub(super) totals: Totals,
    /// The first and the last sound run.
    pub(super) ends: Option<(Run, Run)>,
    pub(super) has_loss: bool,
    pub(super) ends_in_loss: bool,
    pub(super) invalid_from: Option<u64>,
}

/// Walks a log and reports its losses. `visit` sees each piece too.
pub(super) fn examine(
    (path, source): (&Path, &Source),
    witnesses: &Witnesses<'_>,
    means: &Means<'_>,
    mut visit: impl FnMut(&Piece<'_>),
) -> Examined {
    let (mut losses, mut totals) = (Listed::default(), Totals::default());
    let (mut ends, mut has_loss, mut ends_in_loss) = (None, false, false);
    let walked = walk(source, witnesses, means, |piece| {
        visit(&piece);
        ends_in_loss = matches!(piece, Piece::Lost(_));
        match piece {
            Piece::Sound(run) => {
                totals.bytes += run.end - run.start;
                totals.batches += u64::from(run.batches);
                totals.records += u64::from(run.records);
                match &mut ends {
                    Some((_, last)) => *last = *run,
                    None => ends = Some((*run, *run)),
                }
            }
            Piece::Lost(loss) => {
                has_loss = true;
                let found = loss.code.found(path, loss.reason);
                losses.push(found.at(loss.bytes).affecting(loss.offsets));
            }
        }
    });
    let mut findings: Vec<Found> = losses.finish().collect();
    if let Some((header, error, count)) = walked.undecoded {
        let message = format!(
            "the checksum is right, but the records were not decoded: {} (batches: {count})",
            error.kind()
        );
        let bytes = header.position()..header.position() + header.size();
        let offsets = Offsets::new(header.offset, header.last_offset());
        findings.push((Code::NotDecoded.found(path, message).at(bytes)).affecting(offsets));
    }
    let failure = source.take_failure().filter(|_| all_was_read(&findings));
    findings.extend(failure.map(|error| Code::Unreadable.of_error(&error, path)));
    totals.segments = 1;
    Examined {
        findings,
        totals,
        ends,
        has_loss,
        ends_in_loss,
        invalid_from: walked.invalid_from,
    }
}

/// Offsets that are sound among themselves, but do not fit the names of the files.
pub(super) fn misnamed(path: &Path, log: &Examined, witnesses: &Witnesses<'_>) -> Option<Found> {
    let ((first, last), base) = (log.ends?, witnesses.base?);
    let message = match witnesses.next_base {
        _ if first.first < base => format!("it starts below {base}, the offset in its name"),
        Some(next) if last.last >= next => format!("it reaches into the next segment, {next}"),
        _ if last.last - base > i32::MAX.into() => {
            "its offsets lie further from its name than an index can hold".to_owned()
        }
        _ => return None,
    };
    let found = Code::MisnamedSegment.found(path, message);
    Some((found.at(first.start..last.end)).affecting(Offsets::new(first.first, last.last)))
}

/// Verifies a file of batches that is no part of a log, such as a KRaft snapshot or a copy.
pub(super) fn verify_alone(path: &Path, is_snapshot: bool, means: &Means<'_>) -> Report {
    let source = match Source::open(path) {
        Ok(source) => source,
        Err(error) => return Report::of([Code::Unreadable.of_error(&error.listed(), path)]),
    };
    let name = FileName::of_path(path).filter(|name| name.kind == FileKind::Log);
    let witnesses = Witnesses {
        base: name.map(|name| name.offset),
        is_last: true,
        is_live: source.segment.stat().is_recent(),
        ..Witnesses::default()
    };
    let mut log = examine((path, &source), &witnesses, means, |_| {});
    let is =
        |run: Run, wanted| matches!(run.role, Role::Control { kind, .. } if kind == Some(wanted));
    let is_whole = log.ends.is_some_and(|(first, last)| {
        is(first, ControlType::SnapshotHeader) && is(last, ControlType::SnapshotFooter)
    });
    if is_snapshot && !is_whole && !log.has_loss {
        let message = "the KRaft snapshot does not start with a header and end with a footer";
        (log.findings).push(Code::BadSnapshot.found(path, message).at(0..source.length));
    }
    let misnamed = misnamed(path, &log, &witnesses);
    Report {
        totals: log.totals,
        ..Report::of(log.findings.into_iter().chain(misnamed))
    }
}
