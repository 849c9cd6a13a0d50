//! `kseg doctor`.

mod details;
mod metrics;
mod overview;
mod page;
mod timeline;

use std::io::{self, Write};
use std::path::PathBuf;

use kafka_segment::audit::doctor::{Cause, Diagnosis, Doctor};
use kafka_segment::state::Broker;

use crate::args::{NowArg, SettingsArgs};
use crate::output::{self, Status};
use page::Page;

/// Say why the disk is full, and what to do about it
///
/// It changes nothing, and its report holds no payloads or secrets. The commands that it prints take
/// a broker's address from $BOOTSTRAP.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg doctor /var/lib/kafka/data --config /etc/kafka/server.properties
  kseg doctor /var/lib/kafka/data/events-0 --set retention.ms=604800000
  kseg doctor /data1 /data2 --describe topics.txt --describe configs.txt
  kseg doctor /var/lib/kafka/data --prometheus > kseg.prom

Exit status: 0 nothing wrong, 1 an error or a warning was found, 2 something could not be read.")]
pub struct Args {
    /// Log directories, or partitions
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Explain every finding, not only the ten worst
    #[arg(long)]
    all: bool,

    /// Print one JSON document
    #[arg(long)]
    json: bool,

    /// Print metrics for node_exporter's textfile collector
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,

    #[command(flatten)]
    now: NowArg,

    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let brokers = Broker::open_all(&args.paths, &args.settings.read()?)?;
    let diagnosis = Doctor::at(args.now.get()).diagnose(&brokers);
    let printed = if args.json {
        output::json(&diagnosis)
    } else if args.prometheus {
        io::stdout().write_all(metrics::render(&diagnosis)?.as_bytes())
    } else {
        print(&diagnosis, args.all)
    };
    let findings = diagnosis.findings.iter();
    let mut causes = findings.clone().map(|finding| &finding.detail.cause);
    let status = match causes.any(|cause| matches!(cause, Cause::Unreadable { .. })) {
        true => Status::Failed,
        false => Status::of_findings(findings.map(|finding| finding.severity)),
    };
    status.after(printed)
}

fn print(diagnosis: &Diagnosis, all: bool) -> io::Result<()> {
    let mut page = Page::new(output::styled(), diagnosis, all);
    overview::print(&mut page)?;
    details::print(&mut page)?;
    page.out.flush()
}
