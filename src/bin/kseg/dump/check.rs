//! The library's word on whether a file is damaged.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kafka_segment::audit::verify::{Code, Detail, Verifier, verify};
use kafka_segment::audit::{Finding, Severity};
use kafka_segment::{BatchHeader, FileKind, FileName};

use super::printer::Printer;
use crate::output::Status;

/// Verification knows an index or a producer snapshot by its name.
pub fn has_kafkas_name(path: &Path) -> bool {
    FileName::of_path(path).is_some()
}

/// Verifies the files that are not logs, several at a time: a pass lists their whole directory.
pub struct Checker<'a> {
    /// The file that is being dumped, and those that follow.
    pub waiting: &'a [PathBuf],
    /// What was found in files that have been verified ahead.
    ahead: HashMap<&'a Path, Vec<Finding<Detail>>>,
    /// It doubles with each pass, so that no wait is much longer than the work so far.
    at_once: usize,
}

impl<'a> Checker<'a> {
    pub fn new(waiting: &'a [PathBuf]) -> Self {
        Self {
            waiting,
            ahead: HashMap::new(),
            at_once: 1,
        }
    }

    /// Reports what is wrong with the file, and says whether it was found sound.
    pub fn is_sound(&mut self, path: &Path, out: &mut Printer) -> bool {
        if !has_kafkas_name(path) {
            let why = "not checked, because Kafka would not give a file this name";
            out.complain(Status::Clean, format_args!("{}: {why}", path.display()));
            return false;
        }
        report(out, || {
            if !self.ahead.contains_key(path) {
                self.verify_ahead(path.parent());
            }
            self.ahead.remove(path).unwrap_or_default()
        })
    }

    fn verify_ahead(&mut self, directory: Option<&Path>) {
        let beside = self
            .waiting
            .iter()
            .take_while(|path| path.parent() == directory);
        let named = beside.filter_map(|path| Some((path.as_path(), FileName::of_path(path)?)));
        let files: Vec<(&Path, FileName)> = named
            .filter(|(_, name)| !name.kind.has_batches())
            .take(self.at_once)
            .collect();
        self.at_once = self.at_once.saturating_mul(2);
        let mut by_name: HashMap<FileName, Vec<Finding<Detail>>> = HashMap::new();
        for finding in Verifier::new()
            .verify(files.iter().map(|(path, _)| path))
            .findings
        {
            if let Some(name) = FileName::of_path(&finding.path) {
                by_name.entry(name).or_default().push(finding);
            }
        }
        for (path, name) in files {
            // An index cannot be checked against a log that cannot be read.
            let of_log =
                (name.kind != FileKind::ProducerSnapshot).then(|| name.with_kind(FileKind::Log));
            let findings = of_log
                .into_iter()
                .chain([name])
                .filter_map(|name| by_name.get(&name));
            self.ahead
                .insert(path, findings.flatten().cloned().collect());
        }
    }
}

fn report(out: &mut Printer, find: impl FnOnce() -> Vec<Finding<Detail>>) -> bool {
    out.write_lines();
    if out.is_closed() {
        return false;
    }
    let mut findings = find();
    findings.retain(|finding| finding.severity > Severity::Info);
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
            report(out, || {
                let mut findings = verify(path).findings;
                findings.retain(|finding| CODES.contains(&finding.detail.code));
                findings
            });
        }
    }
}
