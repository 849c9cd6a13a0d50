//! The library's word on whether a file is damaged.

use std::path::Path;

use kafka_segment::audit::verify::{Code, Detail, verify};
use kafka_segment::audit::{Finding, Severity};
use kafka_segment::{BatchHeader, FileName};

use super::name_of;
use super::printer::Printer;
use crate::output::Status;

/// Verification knows an index or a producer snapshot by its name.
pub fn has_kafkas_name(path: &Path) -> bool {
    FileName::parse(&name_of(path)).is_some()
}

/// Reports what is wrong with a file that is not a log, and says whether it was found sound.
pub fn is_sound(path: &Path, out: &mut Printer) -> bool {
    if !has_kafkas_name(path) {
        let why = "not checked, because Kafka would not give a file this name";
        out.complain(Status::Clean, format_args!("{}: {why}", path.display()));
        return false;
    }
    report(path, |_| true, out)
}

fn report(path: &Path, wanted: impl Fn(&Finding<Detail>) -> bool, out: &mut Printer) -> bool {
    out.write_lines();
    if out.is_closed() {
        return false;
    }
    let mut findings = verify(path).findings;
    findings.retain(|finding| finding.severity > Severity::Info && wanted(finding));
    for finding in &findings {
        let status = match finding.detail.code {
            Code::Unreadable => Status::Failed,
            _ => Status::Found,
        };
        let bytes = finding.detail.bytes.as_ref();
        let at = bytes.map(|bytes| format!(" at byte {}", bytes.start));
        let (path, at) = (finding.path.display(), at.unwrap_or_default());
        out.complain(status, format_args!("{path}{at}: {}", finding.message));
    }
    findings.is_empty()
}

/// No checksum covers a batch's offset. Verification can tell which one is wrong, but it reads the
/// log again, so it is asked only when offsets step back or leap.
pub struct OffsetWatch {
    expected: i64,
    is_suspect: bool,
}

impl OffsetWatch {
    pub fn new(base_offset: i64) -> Self {
        Self {
            expected: base_offset,
            is_suspect: false,
        }
    }

    #[inline(always)]
    pub fn see(&mut self, header: &BatchHeader) {
        let first = header.base_offset().unwrap_or(header.last_offset());
        let step = first.saturating_sub(self.expected);
        self.is_suspect |= !(0..=i32::MAX.into()).contains(&step);
        self.expected = header.next_offset();
    }

    pub fn report(&self, path: &Path, out: &mut Printer) {
        const CODES: [Code; 3] = [Code::BadOffset, Code::OffsetConflict, Code::MisnamedSegment];
        if self.is_suspect {
            report(path, |finding| CODES.contains(&finding.detail.code), out);
        }
    }
}
