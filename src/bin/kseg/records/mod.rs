//! `kseg records`.

mod json;
mod quote;
mod selection;
mod text;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use kafka_segment::{
    Batch, BatchHeader, FileName, Partition, Record, Result, Scratch, SegmentFile, Target,
};

use crate::output::Status;
use selection::Selection;

/// Large enough to hide the system call, small enough to stay in the CPU's cache.
const FLUSH_AT: usize = 128 << 10;

/// Print the data records on disk
///
/// Checksums are verified. After damage it says where that is, goes on with the next segment and exits 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg records orders-0 --from-offset 1200 --limit 5
  kseg records orders-0 --read-committed --json > orders.jsonl
  zcat backup.log.gz | kseg records -")]
pub struct Args {
    /// Segments, partitions or log directories; - reads a segment from standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print a line of JSON for each record
    #[arg(long)]
    json: bool,

    /// How to print keys, values and header values
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    encoding: Encoding,

    /// Refuse a batch that is, or decompresses to, more than this
    #[arg(long, value_name = "SIZE", default_value = "256MiB")]
    batch_limit: bytesize::ByteSize,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Encoding {
    /// UTF-8 as text; anything else escaped, or in JSON as {"base64": "..."}
    #[default]
    #[value(alias = "utf8", alias = "utf-8")]
    Text,
    /// Everything in base64
    Base64,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let limit = args.batch_limit.as_u64().try_into()?;
    let mut printer = Printer {
        args: &args,
        options: kafka_segment::OpenOptions::new().batch_limit(limit),
        scratch: Scratch::with_limit(limit),
        out: Output {
            buffer: Vec::new(),
            left: args.selection.limit.unwrap_or(u64::MAX),
            label: None,
        },
        status: Status::Clean,
        listed: None,
    };
    let (mut paths, mut printed) = (&args.paths[..], Ok(()));
    while printed.is_ok()
        && let Some(path) = paths.split_off_first()
    {
        printed = printer.path(path, &mut paths);
    }
    let printed = printed.and_then(|()| printer.out.flush());
    printer.status.after(printed)
}

struct Printer<'a> {
    args: &'a Args,
    options: kafka_segment::OpenOptions,
    scratch: Scratch,
    out: Output,
    status: Status,
    /// The partition of the last segment that was named, which the next one is likely to be in.
    listed: Option<(Option<PathBuf>, Partition)>,
}

struct Output {
    buffer: Vec<u8>,
    /// The records that `--limit` still allows.
    left: u64,
    /// The partition's name, where records of several may appear.
    label: Option<String>,
}

/// Why a walk stopped early.
enum Stop {
    Input(kafka_segment::Error),
    Output(io::Error),
}

impl From<kafka_segment::Error> for Stop {
    fn from(error: kafka_segment::Error) -> Self {
        Self::Input(error)
    }
}

impl Printer<'_> {
    /// It may also print some of the `later` paths, and then takes them off.
    fn path(&mut self, path: &Path, later: &mut &[PathBuf]) -> io::Result<()> {
        let selection = self.args.selection;
        if path == Path::new("-") {
            if selection.read_committed {
                self.status
                    .refuse(path, "--read-committed needs a partition's directory");
                return Ok(());
            }
            let outcome = self.batches(self.options.stream(io::stdin().lock()), selection);
            return self.settle(outcome);
        }
        let targets = Target::discover(path);
        let several = self.args.paths.len() > 1 || targets.len() > 1;
        for target in targets {
            let outcome = match target {
                Ok(Target::File(path)) => self.file(&path, later),
                Ok(Target::Partition(partition)) => {
                    self.partition(&partition.with_options(self.options), selection, several)
                }
                Ok(Target::LogDir(directory)) => self.log_dir(&directory),
                Err(error) => Err(error.into()),
            };
            self.settle(outcome)?;
        }
        Ok(())
    }

    fn log_dir(&mut self, directory: &kafka_segment::LogDir) -> Result<(), Stop> {
        for partition in directory.partitions()? {
            let outcome = partition.map_err(Stop::from).and_then(|partition| {
                self.partition(
                    &partition.with_options(self.options),
                    self.args.selection,
                    true,
                )
            });
            self.settle(outcome).map_err(Stop::Output)?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, later: &mut &[PathBuf]) -> Result<(), Stop> {
        if FileName::of_path(path).is_some_and(|name| !name.kind.has_batches()) {
            self.status
                .refuse(path, "this file holds no records; kseg dump prints it");
            return Ok(());
        }
        let (segment, selection) = (self.options.open(path)?, self.args.selection);
        self.out.label = None;
        if selection.read_committed {
            return self.committed_segments(path, later);
        }
        let Some(start) = selection.start(|time| segment.find_time(time)) else {
            return Ok(());
        };
        self.batches(segment.batches_from(start)?, selection)
    }

    /// How a transaction ended may be written in a later segment. So that those are not walked again
    /// for each, the segments that follow this one in `later` are printed with it.
    fn committed_segments(&mut self, path: &Path, later: &mut &[PathBuf]) -> Result<(), Stop> {
        let directory = path.parent().map(Path::to_owned);
        let partition = match self.listed.take() {
            Some((listed, partition)) if listed == directory => partition,
            _ => Partition::containing(path)?.0.with_options(self.options),
        };
        let (before, mut after) = partition
            .segments()
            .split_at(partition.position_of(path)? + 1);
        while let ([segment, segments @ ..], [next, paths @ ..]) = (after, *later)
            && next.parent() == path.parent()
            && next.file_name() == segment.path().file_name()
        {
            (after, *later) = (segments, paths);
        }
        let first = before.last().map_or(0, SegmentFile::base_offset);
        let last = after.first().map(|next| next.base_offset() - 1);
        let printed = self.partition(&partition, self.args.selection.within(first, last), false);
        self.listed = Some((directory, partition));
        printed
    }

    fn partition(
        &mut self,
        partition: &Partition,
        selection: Selection,
        labelled: bool,
    ) -> Result<(), Stop> {
        self.out.label = labelled.then(|| partition.directory_name().to_owned());
        let first = selection.first_offset();
        let Some(start) = selection.start(|time| partition.find_time_from(time, first)) else {
            return Ok(());
        };
        if !selection.read_committed {
            return self.batches(partition.batches_from(start), selection);
        }
        let committed = partition.read_committed_within(start..selection.end_offset())?;
        let selection = selection.within(committed.offsets().start, None);
        self.batches(
            committed.map(|batch| batch.map(|batch| batch.into_batch())),
            selection,
        )
    }

    fn batches<'b>(
        &mut self,
        mut batches: impl Iterator<Item = Result<Batch<'b>>>,
        selection: Selection,
    ) -> Result<(), Stop> {
        let mut previous = None;
        while self.out.left > 0 {
            match batches
                .next()
                .map(|batch| self.batch(&batch?, &mut previous, &selection))
            {
                None | Some(Ok(ControlFlow::Break(()))) => break,
                Some(outcome) => self.settle(outcome.map(drop)).map_err(Stop::Output)?,
            }
        }
        Ok(())
    }

    fn batch(
        &mut self,
        batch: &Batch<'_>,
        previous: &mut Option<BatchHeader>,
        selection: &Selection,
    ) -> Result<ControlFlow<()>, Stop> {
        let header = batch.header();
        // A range ends one batch late, or a damaged offset could pass for its end.
        if let Some(previous) = previous.replace(header) {
            match batch.check_follows(&previous) {
                Ok(()) if selection.is_past_end(previous.next_offset()) => {
                    return Ok(ControlFlow::Break(()));
                }
                order => self
                    .settle(order.map_err(Stop::Input))
                    .map_err(Stop::Output)?,
            }
        }
        if selection.may_match(&header) {
            for record in batch.records(&mut self.scratch)? {
                let record = record?;
                if self.out.left > 0 && selection.matches(&record) {
                    self.out.record(&record, self.args).map_err(Stop::Output)?;
                }
            }
        }
        let is_last = selection.ends_exactly_at(header.last_offset());
        Ok(if is_last {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }

    /// Reports bad input in its place among the records. Only bad output ends the command.
    fn settle(&mut self, outcome: Result<(), Stop>) -> io::Result<()> {
        match outcome {
            Ok(()) => Ok(()),
            Err(Stop::Output(error)) => Err(error),
            Err(Stop::Input(error)) => {
                let flushed = self.out.flush();
                self.status.report(&error);
                flushed
            }
        }
    }
}

impl Output {
    #[inline]
    fn record(&mut self, record: &Record<'_>, args: &Args) -> io::Result<()> {
        let write = if args.json { json::write } else { text::write };
        write(
            &mut self.buffer,
            record,
            self.label.as_deref(),
            args.encoding,
        )?;
        self.left -= 1;
        if self.buffer.len() >= FLUSH_AT {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
