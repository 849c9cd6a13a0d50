//! Standard output, standard error and the exit status.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::ops::Range;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use comfy_table::Table;
use kafka_segment::Error;
use kafka_segment::audit::Severity;
use kafka_segment::audit::verify::Offsets;
use kafka_segment::display::Safe;

pub const HEADING: Style = Style::new().bold();

/// The exit status. The worst one seen counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Clean = 0,
    /// An error or a warning was found.
    Found = 1,
    /// The job, or a part of it, could not be done.
    Failed = 2,
}

impl Status {
    /// What a set of findings adds up to.
    pub fn of_findings(severities: impl IntoIterator<Item = Severity>) -> Self {
        if severities
            .into_iter()
            .any(|severity| severity > Severity::Info)
        {
            Self::Found
        } else {
            Self::Clean
        }
    }

    /// The outcome of a command that has printed its report. A reader that has left, such as `head`,
    /// neither fails the command nor turns what it found into success.
    pub fn after(self, printed: io::Result<()>) -> anyhow::Result<Self> {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::new(error).context("standard output"))
            }
            _ => Ok(self),
        }
    }

    /// Prints why a path is left out.
    pub fn refuse(&mut self, path: &std::path::Path, reason: &str) {
        complain(format_args!("{}: {reason}", path.display()));
        *self = Self::Failed;
    }

    /// Prints an error that the command goes on after. A broker's own deletions are nothing wrong.
    pub fn report(&mut self, error: &Error) {
        complain(error);
        if !error.is_race() {
            *self = (*self).max(if error.is_damage() {
                Self::Found
            } else {
                Self::Failed
            });
        }
    }
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Info => Style::new(),
    }
}

/// One line on standard error. If that is closed, there is nobody left to tell.
pub fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "kseg: {}", Safe(message));
}

/// Buffered output for people. Styles reach only a terminal, and not under `NO_COLOR`.
/// Text from files goes through [`Safe`] first. Flush it at the end.
pub fn styled() -> BufWriter<AutoStream<StdoutLock<'static>>> {
    BufWriter::new(anstream::stdout().lock())
}

/// Prints one JSON document.
pub fn json(document: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write_json(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

/// Writes JSON in which the control characters above ASCII's, which terminals also obey, are escaped.
pub fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    struct EscapeControls;
    impl serde_json::ser::Formatter for EscapeControls {
        fn write_string_fragment<W: Write + ?Sized>(
            &mut self,
            out: &mut W,
            mut text: &str,
        ) -> io::Result<()> {
            let has_controls = has_high_controls(text);
            while has_controls
                && let Some((at, control)) =
                    text.char_indices().find(|(_, letter)| letter.is_control())
            {
                write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
                text = &text[at + control.len_utf8()..];
            }
            out.write_all(text.as_bytes())
        }
    }
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(
        out,
        EscapeControls,
    ))?)
}

/// Whether it has DEL or any of U+0080 to U+009F. It does not stop early, so that the loop vectorises.
#[inline]
pub fn has_high_controls(text: &str) -> bool {
    let bytes = text.as_bytes();
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    pairs.fold(bytes.first() == Some(&0x7f), |any, (&first, &second)| {
        any | (second == 0x7f) | ((first == 0xc2) & (second < 0xa0))
    })
}

/// Prints aligned columns without borders, indented by `indent`. Cells are made [`Safe`].
pub fn table<const COLUMNS: usize>(
    out: &mut impl Write,
    indent: usize,
    header: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table
        .load_preset(comfy_table::presets::NOTHING)
        .set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(Safe)));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table
        .lines()
        .try_for_each(|line| writeln!(out, "{:indent$}{}", "", line.trim_end()))
}

/// Such as `bytes 558 to 715, offsets 24 to 26`. Both ends are included.
pub fn place(bytes: Option<&Range<u64>>, offsets: Option<Offsets>) -> String {
    let bytes = bytes.map(|bytes| match bytes.end.saturating_sub(bytes.start) {
        0 | 1 => format!("at byte {}", bytes.start),
        _ => format!("bytes {} to {}", bytes.start, bytes.end - 1),
    });
    let parts = [bytes, offsets.map(|offsets| offsets.to_string())];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
