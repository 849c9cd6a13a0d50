//! `kseg verify`.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use std::path::PathBuf;

use kafka_segment::audit::verify::{Action, Detail, Forecast, Report, Restart, Verifier};
use kafka_segment::audit::{Finding, Severity};
use kafka_segment::display::{Count, Safe, Size};

use crate::output::{self, HEADING, Status};
use crate::progress;

/// Find all damage, and say what a restart would do about it
///
/// Decodes every record, and checks offsets, indexes, transactions, snapshots and checkpoints
/// against each other. It is safe beside a running broker.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg verify /var/lib/kafka/data
  kseg verify /var/lib/kafka/data/orders-0 --json
  kseg verify orders-0/00000000000000000000.index

Exit status: 0 nothing wrong, 1 an error or a warning was found, 2 something could not be read.")]
pub struct Args {
    /// Files of any kind, partition directories or log directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<NonZeroUsize>,
    /// The topics' index.interval.bytes, for the forecast [default: told from the indexes]
    #[arg(long, value_name = "BYTES")]
    index_interval_bytes: Option<u32>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let by_environment = || std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok();
    if let Some(threads) = args.threads.or_else(by_environment) {
        // More threads than cores would only use up address space.
        let threads = threads.min(std::thread::available_parallelism()?);
        (rayon::ThreadPoolBuilder::new().num_threads(threads.get())).build_global()?;
    }
    let bar = progress::bar()?;
    let mut verifier = Verifier::new();
    if let Some(bytes) = args.index_interval_bytes {
        verifier = verifier.index_interval(bytes);
    }
    if !bar.is_hidden() {
        verifier = verifier.on_progress(|done, total| progress::advance(&bar, done, total));
    }
    let report = verifier.verify(&args.paths);
    bar.finish_and_clear();
    let status = match report.is_complete() {
        true => Status::of_findings(report.findings.iter().map(|found| found.severity)),
        false => Status::Failed,
    };
    status.after(if args.json {
        output::json(&report)
    } else {
        print(&report)
    })
}

fn print(report: &Report) -> io::Result<()> {
    let mut out = output::styled();
    (report.findings.iter()).try_for_each(|found| print_finding(&mut out, found))?;
    (report.forecasts.iter()).try_for_each(|forecast| print_forecast(&mut out, forecast))?;
    let of = |severity| {
        (report.findings.iter())
            .filter(|it| it.severity == severity)
            .count()
    };
    let verdict = match report.is_sound() {
        true => "No damage".to_owned(),
        false => {
            let errors = Count(of(Severity::Error), "error");
            format!("{errors} and {}", Count(of(Severity::Warning), "warning"))
        }
    };
    write!(out, "{HEADING}{verdict}.{HEADING:#}")?;
    let totals = report.totals;
    if totals.segments > 0 {
        let records = Count(totals.records, "record");
        let segments = Count(totals.segments, "segment");
        write!(
            out,
            " Sound: {records}, {}, in {segments}",
            Size(totals.bytes)
        )?;
        match totals.partitions {
            0 => write!(out, ".")?,
            partitions => write!(out, " of {}.", Count(partitions, "partition"))?,
        }
    }
    writeln!(out)?;
    out.flush()
}

fn print_finding(out: &mut impl Write, found: &Finding<Detail>) -> io::Result<()> {
    let (style, detail) = (output::style_of(found.severity), &found.detail);
    let (severity, path) = (found.severity, Safe(found.path.display()));
    writeln!(out, "{style}{severity}{style:#} {}: {path}", detail.code)?;
    let place = output::place(detail.bytes.as_ref(), detail.offsets);
    if !place.is_empty() {
        writeln!(out, "  {place}")?;
    }
    writeln!(out, "  {}", Safe(&found.message))?;
    let starts = [
        ("clean", detail.clean_start),
        ("unclean", detail.unclean_start),
    ];
    for (start, action) in starts {
        let words = match action {
            Some(Action::Keeps) => "leaves it as it is",
            Some(Action::Rebuilds) => "rebuilds the file",
            Some(Action::Truncates) => "cuts it off, with all that follows in the segment",
            Some(Action::Deletes) => "deletes the file",
            Some(Action::Splits) => "splits the segment",
            Some(Action::Fails) => "fails to load the log",
            _ => continue,
        };
        writeln!(out, "  {start} start: the broker {words}")?;
    }
    writeln!(out)
}

fn print_forecast(out: &mut impl Write, forecast: &Forecast) -> io::Result<()> {
    let (path, end) = (Safe(forecast.path.display()), forecast.sound_end_offset);
    writeln!(
        out,
        "{HEADING}Restart of {path}{HEADING:#} (its sound records end before offset {end})"
    )?;
    for (start, restart) in [
        ("clean", &forecast.clean_start),
        ("unclean", &forecast.unclean_start),
    ] {
        write!(out, "  {start} start: ")?;
        match restart {
            Restart::Loads {
                log_end_offset,
                segments,
                ..
            } => {
                let size = Size(segments.iter().map(|segment| segment.size).sum());
                let segments = Count(segments.len(), "segment");
                write!(out, "log end offset {log_end_offset}, {size} in {segments}")?;
                match *log_end_offset < end {
                    true => writeln!(out, "; sound records are lost, so run `kseg salvage` first"),
                    false => writeln!(out),
                }
            }
            Restart::Splits { base_offset, .. } => writeln!(out, "segment {base_offset} is split"),
            Restart::Fails { reason, .. } => writeln!(out, "fails: {}", Safe(reason)),
            _ => writeln!(out, "not known"),
        }?;
    }
    writeln!(out)
}
