//! Lines for standard output, with complaints and the exit status kept in step.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use kafka_segment::Error;
use kafka_segment::display::Safe;

use crate::output::{self, Status};
use kafka_segment::state::Decoder;

/// What a pipe holds.
const WRITE_SIZE: usize = 64 << 10;

/// Appends pieces to the current line.
macro_rules! put {
    ($out:ident, $($piece:expr),+ $(,)?) => {{
        $($crate::dump::printer::Piece::append_to($piece, $out.buffer());)+
    }};
}

/// Appends pieces and ends the line.
macro_rules! putln {
    ($out:ident, $($piece:expr),+ $(,)?) => {{
        $crate::dump::printer::put!($out, $($piece),+);
        $out.end_line();
    }};
}
pub(super) use {put, putln};

/// Part of a line. `format!` is several times too slow for a line a record.
pub trait Piece {
    fn append_to(self, buffer: &mut Vec<u8>);
}

impl Piece for &str {
    #[inline(always)]
    fn append_to(self, buffer: &mut Vec<u8>) {
        buffer.extend_from_slice(self.as_bytes());
    }
}

/// Bytes from a file, taken for UTF-8.
impl Piece for &[u8] {
    #[inline(always)]
    fn append_to(self, buffer: &mut Vec<u8>) {
        Decoder::append_text(self, buffer);
    }
}

impl Piece for &Path {
    fn append_to(self, buffer: &mut Vec<u8>) {
        self.as_os_str().as_bytes().append_to(buffer);
    }
}

impl Piece for bool {
    #[inline(always)]
    fn append_to(self, buffer: &mut Vec<u8>) {
        match self {
            true => "true".append_to(buffer),
            false => "false".append_to(buffer),
        }
    }
}

/// Java's `OptionalLong`.
impl Piece for Option<i64> {
    #[inline(always)]
    fn append_to(self, buffer: &mut Vec<u8>) {
        let Some(number) = self else {
            return "OptionalLong.empty".append_to(buffer);
        };
        "OptionalLong[".append_to(buffer);
        number.append_to(buffer);
        "]".append_to(buffer);
    }
}

macro_rules! integer_pieces {
    ($($integer:ty),*) => {$(
        impl Piece for $integer {
            #[inline(always)]
            fn append_to(self, buffer: &mut Vec<u8>) {
                itoa::Buffer::new().format(self).append_to(buffer);
            }
        }
    )*};
}
integer_pieces!(i8, i16, i32, i64, u32, u64);

pub struct Printer {
    buffer: Vec<u8>,
    line_start: usize,
    stdout: StdoutLock<'static>,
    is_terminal: bool,
    /// Why standard output takes no more.
    closed: Option<io::Error>,
    status: Status,
}

impl Printer {
    pub fn new() -> Self {
        let stdout = io::stdout().lock();
        Self {
            buffer: Vec::with_capacity(2 * WRITE_SIZE),
            line_start: 0,
            is_terminal: stdout.is_terminal(),
            stdout,
            closed: None,
            status: Status::Clean,
        }
    }

    /// The text that is not written yet. It ends with the current line.
    #[inline(always)]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    #[inline(always)]
    pub fn end_line(&mut self) {
        if self.is_terminal {
            self.escape_line();
        }
        self.buffer.push(b'\n');
        self.line_start = self.buffer.len();
        if self.line_start >= WRITE_SIZE {
            self.write_lines();
        }
    }

    /// Whether there is no use in going on.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    /// Reports an error of the library, which knows whether it is damage.
    pub fn report(&mut self, error: &Error) {
        self.write_lines();
        self.status.report(error);
    }

    pub fn complain(&mut self, status: Status, message: impl Display) {
        self.write_lines();
        output::complain(message);
        self.status = self.status.max(status);
    }

    /// Reports why a file was given up.
    pub fn fail(&mut self, error: &anyhow::Error) {
        match error.downcast_ref() {
            Some(error) => self.report(error),
            None => self.complain(Status::Failed, format_args!("{error:#}")),
        }
    }

    /// Lines that the tool prints on standard error although nothing is wrong.
    pub fn remark(&mut self, lines: impl IntoIterator<Item = impl Display>) {
        self.write_lines();
        let mut stderr = BufWriter::new(io::stderr().lock());
        let _ = lines
            .into_iter()
            .try_for_each(|line| writeln!(stderr, "{}", Safe(line)));
    }

    /// The worst that was reported, and what kept standard output from taking everything.
    pub fn finish(mut self) -> (Status, Option<io::Error>) {
        self.write_lines();
        (self.status, self.closed)
    }

    #[cold]
    fn escape_line(&mut self) {
        let line = self.buffer.split_off(self.line_start);
        let escaped = Safe(String::from_utf8_lossy(&line)).to_string();
        self.buffer.extend_from_slice(escaped.as_bytes());
    }

    /// Writes the lines that have been ended.
    #[inline(never)]
    pub fn write_lines(&mut self) {
        if self.closed.is_none() {
            self.closed = self.stdout.write_all(&self.buffer[..self.line_start]).err();
        }
        self.buffer.drain(..self.line_start);
        self.line_start = 0;
    }
}
