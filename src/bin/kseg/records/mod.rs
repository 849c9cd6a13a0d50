//! `kseg records`.

mod ahead;
mod json;
mod printer;
mod quote;
mod selection;
mod text;

use std::io;
use std::path::{Path, PathBuf};

use kafka_segment::{FileName, LogDir, OpenOptions, Partition, SegmentFile, Target};

use crate::output::Status;
use printer::{Form, Printer, Stop};
use selection::Selection;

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
pub enum Encoding {
    /// UTF-8 as text; anything else escaped, or in JSON as {"base64": "..."}
    #[default]
    #[value(alias = "utf8", alias = "utf-8")]
    Text,
    /// Everything in base64
    Base64,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let limit = args.batch_limit.as_u64().try_into()?;
    let form = Form {
        json: args.json,
        encoding: args.encoding,
        label: None,
    };
    let mut job = Job {
        args: &args,
        options: OpenOptions::new().batch_limit(limit),
        printer: Printer::new(form, args.selection.limit, limit),
        listed: None,
    };
    let (mut paths, mut printed) = (&args.paths[..], Ok(()));
    while printed.is_ok()
        && let Some(path) = paths.split_off_first()
    {
        printed = job.path(path, &mut paths);
    }
    let printed = printed.and_then(|()| job.printer.flush());
    job.printer.status.after(printed)
}

/// Finds the batches that the paths stand for.
struct Job<'a> {
    args: &'a Args,
    options: OpenOptions,
    printer: Printer,
    /// The partition of the last segment that was named, which the next one is likely to be in.
    listed: Option<(Option<PathBuf>, Partition)>,
}

impl Job<'_> {
    /// It may also print some of the `later` paths, and then takes them off.
    fn path(&mut self, path: &Path, later: &mut &[PathBuf]) -> io::Result<()> {
        let selection = self.args.selection;
        if path == Path::new("-") {
            if selection.read_committed {
                self.printer
                    .status
                    .refuse(path, "--read-committed needs a partition's directory");
                return Ok(());
            }
            return self
                .printer
                .print(self.options.stream(io::stdin().lock()), selection);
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
            self.printer.settle(outcome)?;
        }
        Ok(())
    }

    fn log_dir(&mut self, directory: &LogDir) -> Result<(), Stop> {
        for partition in directory.partitions()? {
            let outcome = partition.map_err(Stop::from).and_then(|partition| {
                self.partition(
                    &partition.with_options(self.options),
                    self.args.selection,
                    true,
                )
            });
            self.printer.settle(outcome)?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, later: &mut &[PathBuf]) -> Result<(), Stop> {
        if FileName::of_path(path).is_some_and(|name| !name.kind.has_batches()) {
            self.printer
                .status
                .refuse(path, "this file holds no records; kseg dump prints it");
            return Ok(());
        }
        let (segment, selection) = (self.options.open(path)?, self.args.selection);
        self.printer.form.label = None;
        if selection.read_committed {
            return self.committed_segments(path, later);
        }
        let Some(start) = selection.start(|time| segment.find_time(time)) else {
            return Ok(());
        };
        Ok(self
            .printer
            .print(segment.batches_from(start)?, selection)?)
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
        self.printer.form.label = labelled.then(|| partition.directory_name().to_owned());
        let first = selection.first_offset();
        let Some(start) = selection.start(|time| partition.find_time_from(time, first)) else {
            return Ok(());
        };
        if !selection.read_committed {
            return Ok(self
                .printer
                .print(partition.batches_from(start), selection)?);
        }
        let committed = partition.read_committed_within(start..selection.end_offset())?;
        let selection = selection.within(committed.offsets().start, None);
        let batches = committed.map(|batch| batch.map(|batch| batch.into_batch()));
        Ok(self.printer.print(batches, selection)?)
    }
}
