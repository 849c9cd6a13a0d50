//! `kseg groups`.

use std::io::{self, Write};
use std::path::PathBuf;

use kafka_segment::display::{Count, Safe, Span, Time};
use kafka_segment::state::{Broker, CommittedOffset, Expiry, Group, Groups};
use serde_json::Value;

use crate::args::{NowArg, SettingsArgs};
use crate::output::{self, HEADING, Status};
use crate::replay;

/// Show each consumer group's offsets, lag and expiry, from __consumer_offsets
///
/// Lag is shown for partitions that are in the given directories. A commit is abandoned if its
/// group has members and none of them subscribes to the topic.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg groups /var/lib/kafka/data --config /etc/kafka/server.properties
  kseg groups /var/lib/kafka/data --group billing --json")]
pub struct Args {
    /// Log directories, or partitions of __consumer_offsets
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Show only this group
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    group: Vec<String>,

    /// Print one JSON document
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    now: NowArg,

    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let brokers = Broker::open_all(&args.paths, &args.settings.read()?)?;
    let mut found = Groups::across(&brokers);
    let mut status = Status::Clean;
    let errors = brokers
        .iter()
        .flat_map(Broker::problems)
        .chain(&found.errors);
    errors.for_each(|error| status.report(error));
    for partition in &found.partitions {
        partition
            .replay
            .errors
            .iter()
            .for_each(|error| status.report(error));
        replay::note_skipped(&partition.path, &partition.replay);
    }
    found
        .groups
        .retain(|group| args.group.is_empty() || args.group.contains(&group.id));
    for id in args.group.iter().filter(|id| found.group(id).is_none()) {
        output::complain(format_args!("the group {id} is not in these directories"));
        status = Status::Failed;
    }
    status.after(match args.json {
        true => output::json(&document(&found)),
        false => print(&found, args.now.get()),
    })
}

#[derive(serde::Serialize)]
struct Document<'a> {
    groups: &'a [Group],
    assumed: &'static [&'static str],
    logs: Vec<Value>,
}

fn document(found: &Groups) -> Document<'_> {
    let assumed = found
        .partitions
        .iter()
        .any(|partition| partition.retention_assumed);
    let logs = found
        .partitions
        .iter()
        .map(|log| replay::to_json(&log.path, &log.replay, log.replay.is_complete()));
    Document {
        groups: &found.groups,
        assumed: if assumed {
            &["offsets.retention.minutes"]
        } else {
            &[]
        },
        logs: logs.collect(),
    }
}

fn print(found: &Groups, now: i64) -> io::Result<()> {
    let mut out = output::styled();
    for group in &found.groups {
        writeln!(
            out,
            "{HEADING}{}{HEADING:#}  {}",
            Safe(&group.id),
            Safe(summary(group))
        )?;
        if !group.offsets.is_empty() {
            let header = ["PARTITION", "OFFSET", "LAG", "AGE", "EXPIRES", ""];
            output::table(
                &mut out,
                2,
                header,
                group.offsets.iter().map(|commit| row(commit, now)),
            )?;
        }
        for commit in &group.pending {
            let (topic, partition, offset, producer) = (
                Safe(&commit.topic),
                commit.partition,
                commit.offset,
                commit.producer_id,
            );
            writeln!(
                out,
                "  {topic}-{partition}: offset {offset} awaits the open transaction of producer {producer}"
            )?;
        }
        writeln!(out)?;
    }
    footnotes(&mut out, found)?;
    out.flush()
}

fn footnotes(out: &mut impl Write, found: &Groups) -> io::Result<()> {
    let commits = || found.groups.iter().flat_map(|group| &group.offsets);
    if found.partitions.is_empty() {
        writeln!(
            out,
            "No partition of __consumer_offsets is here: other brokers may hold the groups."
        )?;
    } else if found.groups.is_empty() {
        writeln!(out, "No groups.")?;
    }
    if commits().any(|commit| commit.log_end.is_none()) {
        writeln!(
            out,
            "Lag is ? where the partition is not in the given directories."
        )?;
    }
    if let Some(partition) = found
        .partitions
        .iter()
        .find(|partition| partition.retention_assumed)
        && commits().any(|commit| commit.expiry.at().is_some())
    {
        let retention = Span(partition.retention_ms);
        writeln!(
            out,
            "Expiry assumes an offsets.retention.minutes of {retention}; give --config to be sure."
        )?;
    }
    Ok(())
}

fn summary(group: &Group) -> String {
    let mut parts = vec![group.kind.to_string()];
    parts.extend(
        group
            .protocol_type
            .clone()
            .filter(|protocol| protocol != "consumer"),
    );
    parts.push(match (group.members.len(), group.empty_since) {
        (0, Some(since)) => format!("empty since {}", Time(since)),
        (0, None) => "no members".to_owned(),
        (count, _) => Count(count, "member").to_string(),
    });
    parts.extend((!group.complete).then(|| "from a log that could not all be read".to_owned()));
    parts.join(", ")
}

fn row(commit: &CommittedOffset, now: i64) -> [String; 6] {
    let expires = match (commit.expiry, commit.expiry.at()) {
        (_, Some(at)) if at <= now => "at the next check".to_owned(),
        (_, Some(at)) => Time(at).to_string(),
        (Expiry::NotWhileSubscribed, _) => "not while subscribed".to_owned(),
        (Expiry::NotWhileTransactionOpen, _) => "not in a transaction".to_owned(),
        _ => "not while live".to_owned(),
    };
    [
        format!("{}-{}", commit.topic, commit.partition),
        commit.offset.to_string(),
        commit.lag().map_or("?".to_owned(), |lag| lag.to_string()),
        Span(now.saturating_sub(commit.committed_at)).to_string(),
        expires,
        if commit.abandoned { "abandoned" } else { "" }.to_owned(),
    ]
}
