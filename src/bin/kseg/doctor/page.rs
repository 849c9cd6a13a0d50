//! The report for people: its width, and what its parts share.

use std::io::{self, Write};
use std::path::Path;

use kafka_segment::audit::Severity;
use kafka_segment::audit::doctor::{Diagnosis, Finding};
use kafka_segment::display::Safe;

use crate::output::HEADING;

pub const WIDTH: usize = 80;
const MOST_EXPLAINED: usize = 10;

pub struct Page<'a, W> {
    pub out: W,
    pub diagnosis: &'a Diagnosis,
    /// The findings that get a section each.
    pub explained: &'a [Finding],
    /// The errors and warnings that do not.
    pub left_out: &'a [Finding],
    /// What is merely worth knowing, and gets no section.
    pub notes: &'a [Finding],
}

impl<'a, W: Write> Page<'a, W> {
    pub fn new(out: W, diagnosis: &'a Diagnosis, all: bool) -> Self {
        let findings = &diagnosis.findings;
        let troubles = findings.partition_point(|finding| all || finding.severity > Severity::Info);
        let (troubles, notes) = findings.split_at(troubles);
        let most = if all { usize::MAX } else { MOST_EXPLAINED };
        let (explained, left_out) = troubles.split_at(troubles.len().min(most));
        Self {
            out,
            diagnosis,
            explained,
            left_out,
            notes,
        }
    }

    pub fn heading(&mut self, title: &str) -> io::Result<()> {
        writeln!(self.out, "\n{HEADING}{title}{HEADING:#}")
    }

    /// Wraps `text` after `lead`, with its further lines indented as far. It breaks only at spaces.
    pub fn paragraph(&mut self, lead: &str, text: &str) -> io::Result<()> {
        let indent = " ".repeat(lead.len());
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(lead)
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        writeln!(
            self.out,
            "{}",
            textwrap::fill(&Safe(text).to_string(), options)
        )
    }

    /// A path, less its log directory where there is only one.
    pub fn place(&self, path: &Path) -> String {
        let short = match &self.diagnosis.log_dirs[..] {
            [only] => path.strip_prefix(&only.path).ok(),
            _ => None,
        };
        let short = short.filter(|short| !short.as_os_str().is_empty());
        Safe(short.unwrap_or(path).display()).to_string()
    }

    /// The same in at most `width` characters, without the random part of a name.
    pub fn short_place(&self, path: &Path, width: usize) -> String {
        const RANDOM_DIGITS: usize = 32;
        let place = self.place(path);
        let plain = place.rsplit_once('.').and_then(|(name, rest)| {
            let (random, suffix) = rest.split_at_checked(RANDOM_DIGITS)?;
            let is_random = random.bytes().all(|digit| digit.is_ascii_hexdigit());
            is_random.then(|| format!("{name}.*{suffix}"))
        });
        shortened(&plain.unwrap_or(place), width)
    }
}

/// At most `width` characters. The end stays, since that is where names differ.
pub fn shortened(text: &str, width: usize) -> String {
    match text.chars().count() {
        length if length <= width => text.to_owned(),
        length => {
            let (head, tail) = (width / 3, width - width / 3 - 3);
            let start = text.chars().take(head).chain("...".chars());
            start.chain(text.chars().skip(length - tail)).collect()
        }
    }
}
