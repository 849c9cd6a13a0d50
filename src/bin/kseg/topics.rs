//! `kseg topics`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use kafka_segment::display::{Safe, Size, Time};
use kafka_segment::state::{
    Broker, ClusterMetadata, Registration, TopicOnDisk, TopicSource, Topics,
};
use serde_json::Value;

use crate::args::SettingsArgs;
use crate::output::{self, HEADING, Status};
use crate::replay;

/// A stopped cluster has no partition with a leader.
const SHOWN_PARTITIONS: usize = 10;

/// Show the topics with their ids, settings, replicas and size on disk, from __cluster_metadata
///
/// Credentials and sensitive settings are never shown.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg topics /var/lib/kafka/data
  kseg topics /var/lib/kafka/data --topic orders --partitions
  kseg topics /var/lib/kafka/data --describe topics.txt --describe configs.txt")]
pub struct Args {
    /// Log directories, or partitions
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Show only this topic
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    topic: Vec<String>,

    /// Show every partition's replicas, not only those that are moving, offline or out of sync
    #[arg(long)]
    partitions: bool,

    /// Print one JSON document
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let brokers = Broker::open_all(&args.paths, &args.settings.read()?)?;
    let Topics {
        mut topics, errors, ..
    } = Topics::across(&brokers);
    let mut logs: Vec<_> = brokers.iter().filter_map(Broker::metadata).collect();
    logs.dedup_by_key(|log| &log.path);
    let mut status = Status::Clean;
    brokers
        .iter()
        .flat_map(Broker::problems)
        .chain(&errors)
        .for_each(|error| status.report(error));
    logs.iter()
        .for_each(|log| replay::note_skipped(&log.path, &log.replay));
    topics.retain(|listed| args.topic.is_empty() || args.topic.contains(&listed.topic.name));
    for name in args
        .topic
        .iter()
        .filter(|name| topics.iter().all(|listed| listed.topic.name != **name))
    {
        output::complain(format_args!("the topic {name} is not in these directories"));
        status = Status::Failed;
    }
    let (unlisted, topics): (Vec<_>, _) = topics
        .into_iter()
        .partition(|listed| listed.source == TopicSource::Unlisted);
    let printed = if args.json {
        let brokers = logs.iter().flat_map(|log| log.brokers.values()).collect();
        let logs = logs
            .iter()
            .map(|log| replay::to_json(&log.path, &log.replay, log.is_complete()))
            .collect();
        output::json(&Document {
            topics,
            unlisted,
            brokers,
            logs,
        })
    } else {
        print(&topics, &unlisted, &logs, args.partitions)
    };
    status.after(printed)
}

fn print(
    topics: &[TopicOnDisk],
    unlisted: &[TopicOnDisk],
    logs: &[&ClusterMetadata],
    all_partitions: bool,
) -> io::Result<()> {
    let mut out = output::styled();
    print_topics(&mut out, topics, unlisted)?;
    print_settings(&mut out, topics)?;
    print_partitions(&mut out, topics, all_partitions)?;
    logs.iter()
        .try_for_each(|log| print_cluster(&mut out, log))?;
    out.flush()
}

#[derive(serde::Serialize)]
struct Document<'a> {
    topics: Vec<TopicOnDisk>,
    /// Directories of topics that the metadata log does not have.
    unlisted: Vec<TopicOnDisk>,
    brokers: Vec<&'a Registration>,
    logs: Vec<Value>,
}

fn print_topics(
    out: &mut impl Write,
    topics: &[TopicOnDisk],
    unlisted: &[TopicOnDisk],
) -> io::Result<()> {
    let rows = topics.iter().chain(unlisted).map(
        |TopicOnDisk {
             topic,
             source,
             directories,
             size,
             ..
         }| {
            let note = match source {
                _ if topic.marked_for_deletion => "marked for deletion",
                TopicSource::Unlisted => "not in the metadata log",
                _ => "",
            };
            let count = if topic.partitions.is_empty() {
                "?".to_owned()
            } else {
                topic.partitions.len().to_string()
            };
            let id = topic.id.map_or("?".to_owned(), |id| id.to_string());
            [
                topic.name.clone(),
                id,
                count,
                directories.to_string(),
                Size(*size).to_string(),
                note.to_owned(),
            ]
        },
    );
    output::table(
        out,
        0,
        ["TOPIC", "ID", "PARTITIONS", "HERE", "SIZE", ""],
        rows,
    )?;
    if topics
        .iter()
        .any(|listed| listed.source == TopicSource::Directories)
    {
        writeln!(
            out,
            "\nA ? is not in these files. Add the metadata log's directory or, under ZooKeeper, --describe."
        )?;
    }
    Ok(())
}

fn print_settings(out: &mut impl Write, topics: &[TopicOnDisk]) -> io::Result<()> {
    let mut rows = Vec::new();
    for TopicOnDisk { topic, .. } in topics {
        let withheld = topic
            .withheld
            .iter()
            .map(|name| format!("{name} (value not shown)"));
        for (at, setting) in assignments(&topic.overrides).chain(withheld).enumerate() {
            rows.push([
                if at == 0 {
                    topic.name.clone()
                } else {
                    String::new()
                },
                setting,
            ]);
        }
    }
    section(out, ["TOPIC", "OVERRIDES"], rows)
}

fn print_partitions(out: &mut impl Write, topics: &[TopicOnDisk], all: bool) -> io::Result<()> {
    let list = |ids: &[i32]| ids.iter().map(i32::to_string).collect::<Vec<_>>().join(",");
    let mut rows = Vec::new();
    for TopicOnDisk { topic, .. } in topics {
        for (number, held) in topic
            .partitions
            .iter()
            .filter(|(_, held)| all || !held.is_settled())
        {
            let leader = held
                .leader
                .map_or("none".to_owned(), |leader| leader.to_string());
            let name = format!("{}-{number}", topic.name);
            rows.push([
                name,
                leader,
                list(&held.replicas),
                list(&held.isr),
                list(&held.adding),
                list(&held.removing),
            ]);
        }
    }
    rows.sort_by_key(|[.., adding, removing]| !all && adding.is_empty() && removing.is_empty());
    let left_out = if all {
        0
    } else {
        rows.len().saturating_sub(SHOWN_PARTITIONS)
    };
    rows.truncate(rows.len() - left_out);
    section(
        out,
        [
            "PARTITION",
            "LEADER",
            "REPLICAS",
            "IN SYNC",
            "ADDING",
            "REMOVING",
        ],
        rows,
    )?;
    if left_out > 0 {
        writeln!(
            out,
            "and {left_out} more that are moving, offline or out of sync; --partitions shows all."
        )?;
    }
    Ok(())
}

fn print_cluster(out: &mut impl Write, log: &ClusterMetadata) -> io::Result<()> {
    let defaults = assignments(&log.cluster_defaults).map(|setting| ["all".to_owned(), setting]);
    let own = log
        .broker_settings
        .iter()
        .flat_map(|(id, settings)| assignments(settings).map(|setting| [id.to_string(), setting]));
    section(
        out,
        ["BROKER", "DYNAMIC SETTINGS"],
        defaults.chain(own).collect(),
    )?;
    let registrations = log.brokers.values().map(|broker| {
        let state = if broker.fenced { "fenced" } else { "unfenced" };
        [
            broker.id.to_string(),
            state.to_owned(),
            broker
                .changed_at
                .map(|at| Time(at).to_string())
                .unwrap_or_default(),
        ]
    });
    section(out, ["BROKER", "STATE", "SINCE"], registrations.collect())?;
    write!(out, "\nFrom {}", Safe(log.path.display()))?;
    if let (Some(offset), Some(time)) = (log.replay.last_offset, log.replay.last_timestamp) {
        write!(out, " up to offset {offset}, {}", Time(time))?;
    }
    writeln!(out, ".")?;
    if !log.is_complete() {
        writeln!(
            out,
            "{HEADING}That log is incomplete: topics may be missing, and settings out of date.{HEADING:#}"
        )?;
    }
    Ok(())
}

fn assignments(settings: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    settings
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
}

fn section<const COLUMNS: usize>(
    out: &mut impl Write,
    header: [&str; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    output::table(out, 0, header, rows)
}
