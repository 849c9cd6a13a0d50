//! Batches to lines on standard output, with complaints in their places among them.

use std::io::{self, Write};
use std::ops::ControlFlow;

use kafka_segment::{Batch, BatchHeader, Record, Result, Scratch};

use super::ahead::{Queue, Share};
use super::selection::Selection;
use super::{Encoding, json, text};
use crate::output::Status;

/// Large enough to hide the system call, small enough to stay in the CPU's cache.
const FLUSH_AT: usize = 128 << 10;

/// Why a walk stopped early.
pub enum Stop {
    Input(kafka_segment::Error),
    Output(io::Error),
}

impl From<kafka_segment::Error> for Stop {
    fn from(error: kafka_segment::Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// What a record's line looks like.
pub struct Form {
    pub json: bool,
    pub encoding: Encoding,
    /// The partition's name, where records of several may appear.
    pub label: Option<String>,
}

impl Form {
    #[inline]
    pub fn append(&self, record: &Record<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let write = if self.json { json::write } else { text::write };
        write(out, record, self.label.as_deref(), self.encoding)
    }
}

pub struct Printer {
    pub form: Form,
    pub status: Status,
    buffer: Vec<u8>,
    /// The records that `--limit` still allows.
    left: Option<u64>,
    batch_limit: usize,
    scratch: Scratch,
    shares: Vec<Share>,
}

impl Printer {
    pub fn new(form: Form, left: Option<u64>, batch_limit: usize) -> Self {
        Self {
            form,
            status: Status::Clean,
            buffer: Vec::new(),
            left,
            batch_limit,
            scratch: Scratch::with_limit(batch_limit),
            shares: Vec::new(),
        }
    }

    pub fn print<'b>(
        &mut self,
        mut batches: impl Iterator<Item = Result<Batch<'b>>>,
        selection: Selection,
    ) -> io::Result<()> {
        let (mut queue, mut previous) = (Queue::new(), None);
        while self.left != Some(0)
            && let Some(batch) = batches.next()
        {
            match batch {
                Ok(batch) => {
                    if self
                        .take(batch, &mut previous, &mut queue, &selection)?
                        .is_break()
                    {
                        break;
                    }
                }
                Err(error) => {
                    self.drain(&mut queue, &selection)?;
                    self.settle(Err(error.into()))?;
                }
            }
        }
        self.drain(&mut queue, &selection)
    }

    #[inline(always)]
    fn take<'b>(
        &mut self,
        batch: Batch<'b>,
        previous: &mut Option<BatchHeader>,
        queue: &mut Queue<'b>,
        selection: &Selection,
    ) -> io::Result<ControlFlow<()>> {
        let header = batch.header();
        // A range ends one batch late, or a damaged offset could pass for its end.
        if let Some(previous) = previous.replace(header) {
            if let Err(error) = batch.check_follows(&previous) {
                self.drain(queue, selection)?;
                self.settle(Err(error.into()))?;
            } else if selection.is_past_end(previous.next_offset()) {
                return Ok(ControlFlow::Break(()));
            }
        }
        if selection.may_match(&header) {
            queue.push(batch);
            // With a limit, no more is read than is printed.
            if queue.is_full() || self.left.is_some() {
                self.drain(queue, selection)?;
            }
        }
        Ok(match selection.ends_exactly_at(header.last_offset()) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    }

    fn drain(&mut self, queue: &mut Queue<'_>, selection: &Selection) -> io::Result<()> {
        if queue.is_full() && self.left.is_none() {
            let mut shares = std::mem::take(&mut self.shares);
            let rendered = queue.render(&mut shares, &self.form, selection, self.batch_limit);
            for (text, declined) in rendered {
                self.flush()?;
                io::stdout().write_all(text)?;
                self.print_each(declined, selection)?;
            }
            self.shares = shares;
        } else {
            self.print_each(queue.batches(), selection)?;
        }
        queue.clear();
        Ok(())
    }

    fn print_each(&mut self, batches: &[Batch<'_>], selection: &Selection) -> io::Result<()> {
        for batch in batches {
            let printed = selection.visit(batch, &mut self.scratch, |record| {
                if self.left != Some(0) {
                    self.form.append(record, &mut self.buffer)?;
                    self.left = self.left.map(|left| left - 1);
                }
                if self.buffer.len() >= FLUSH_AT {
                    flush(&mut self.buffer)?;
                }
                Ok(())
            });
            self.settle(printed)?;
        }
        Ok(())
    }

    /// Reports bad input in its place among the records. Only bad output ends the command.
    pub fn settle(&mut self, outcome: Result<(), Stop>) -> io::Result<()> {
        match outcome {
            Ok(()) => Ok(()),
            Err(Stop::Output(error)) => Err(error),
            Err(Stop::Input(error)) => {
                let flushed = self.flush();
                self.status.report(&error);
                flushed
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        flush(&mut self.buffer)
    }
}

fn flush(buffer: &mut Vec<u8>) -> io::Result<()> {
    io::stdout().write_all(buffer)?;
    buffer.clear();
    Ok(())
}
