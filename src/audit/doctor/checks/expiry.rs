//! How far a log has really expired, whatever its timestamps claim.

use crate::audit::doctor::HOUR;
use crate::audit::doctor::dating::{self, Dated, Reading};
use crate::audit::doctor::patient::Patient;
use crate::retention::{Rule, SegmentFacts};

/// Up to this many bytes of a partition are read even where modification times would do.
const READ_ANYWAY: u64 = 32 << 20;

/// The oldest segments of a log, of which every record has expired.
#[derive(Debug, Default)]
pub(super) struct Expired {
    /// How many they are. None reaches past the high watermark.
    pub segments: usize,
    /// The date of their newest record.
    pub newest: Option<i64>,
    /// Whether a record with no usable date was taken to be no newer than a record after it.
    pub by_neighbours: bool,
}

impl Expired {
    /// Looks at no more than the first `limit` segments.
    pub fn of(patient: &Patient<'_>, limit: usize) -> Self {
        let facts = &patient.report.facts;
        let (mut expired, mut allowance) = (Self::default(), READ_ANYWAY);
        for (index, (segment, verdict)) in patient.report.segments().enumerate().take(limit) {
            if segment.size == 0 && index + 1 == facts.segments.len() {
                break;
            }
            if verdict.fate.rule() != Some(Rule::StartOffset) && segment.size > 0 {
                let floor = expired.newest.unwrap_or(i64::MIN);
                let dated = date(patient, segment, floor, &mut allowance);
                let replicated = facts.upper_bound(index) <= facts.high_watermark;
                match dated.newest {
                    Some(newest) if replicated && patient.has_expired(newest) => {
                        expired.newest = Some(newest.max(floor)).filter(|time| *time >= 0);
                        expired.by_neighbours |= dated.by_neighbours;
                    }
                    _ => break,
                }
            }
            expired.segments = index + 1;
        }
        expired
    }
}

/// A segment that cannot be read has no date.
fn date(patient: &Patient<'_>, segment: &SegmentFacts, floor: i64, allowance: &mut u64) -> Dated {
    let now = patient.now;
    let known = |newest| Dated {
        newest: Some(newest),
        by_neighbours: false,
    };
    let stamped = dating::stamped(segment).and_then(|timestamp| Reading::of(timestamp, now).time());
    if let Some(time) = stamped.filter(|time| !patient.has_expired(*time)) {
        return known(time);
    }
    // Nothing was written after the modification time, if the timestamps bear that time out.
    let written = segment.modified.and_then(dating::credible_mtime);
    let borne_out = written.zip(stamped).filter(|(written, stamped)| {
        patient.has_expired(*written) && written.saturating_add(HOUR) >= floor.max(*stamped)
    });
    match (allowance.checked_sub(segment.size), borne_out) {
        (None, Some((written, stamped))) => return known(written.max(stamped)),
        (left, _) => *allowance = left.unwrap_or(0),
    }
    let is_too_new = |time| !patient.has_expired(time);
    let log = patient.open(segment);
    log.and_then(|log| dating::date_records(&log, now, floor, is_too_new))
        .unwrap_or_default()
}
