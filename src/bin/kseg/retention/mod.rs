//! `kseg retention`.

mod json;
mod text;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kafka_segment::retention::{RetentionReport, SegmentFacts, Settings, Verdict};
use kafka_segment::state::Broker;
use kafka_segment::{Partition, Target};
use rayon::prelude::*;

use crate::args::{NowArg, SettingsArgs};
use crate::output::{self, Status};

/// The partitions that are examined at once. It bounds memory, and keeps all cores busy.
const AT_ONCE: usize = 512;

/// Say what retention will delete, and why it keeps the rest
///
/// Each topic's settings come from the metadata log, if one of the directories has it, and from the
/// options below. Whatever had to be assumed is shown as assumed. It reports, so it exits 0 unless
/// something could not be read.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kseg retention /var/lib/kafka/data --config /etc/kafka/server.properties
  kseg retention /var/lib/kafka/data/orders-0 --set retention.ms=86400000
  kseg retention /var/lib/kafka/data --now 2030-01-01T00:00:00Z --json")]
pub struct Args {
    /// Segments, partitions or log directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    now: NowArg,

    #[command(flatten)]
    settings: SettingsArgs,
}

/// For each partition of which single segments were named, their base offsets.
type Chosen = HashMap<PathBuf, BTreeSet<i64>>;

/// One partition's answer.
struct Answer<'a> {
    partition: Partition,
    settings: Settings,
    report: RetentionReport,
    /// The segments that were asked for, if not all were.
    only: Option<&'a BTreeSet<i64>>,
}

impl Answer<'_> {
    fn segments(&self) -> impl Iterator<Item = (&SegmentFacts, &Verdict)> + Clone {
        self.report.segments().filter(|(segment, _)| {
            self.only
                .is_none_or(|only| only.contains(&segment.base_offset))
        })
    }

    /// The names of the settings, and the high watermark, that the files do not settle.
    fn assumed(&self) -> Vec<&'static str> {
        let settings = self
            .settings
            .in_effect()
            .into_iter()
            .filter(|setting| setting.assumed && !self.report.facts.exempt);
        let high_watermark = self
            .report
            .high_watermark_assumed
            .then_some("high-watermark");
        settings
            .map(|setting| setting.name)
            .chain(high_watermark)
            .collect()
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let (supplied, now) = (args.settings.read()?, args.now.get());
    let mut status = Status::Clean;
    let found = args.paths.iter().flat_map(Target::discover);
    let targets: Vec<Target> = found
        .filter_map(|target| target.map_err(|error| status.report(&error)).ok())
        .collect();
    let chosen = chosen_segments(&targets)?;
    let brokers = Broker::from_targets(&targets, &supplied)?;
    if brokers.is_empty() {
        return Ok(status);
    }
    let printed = print(&brokers, &chosen, (now, args.json), &mut status);
    status.after(printed)
}

fn print(
    brokers: &[Broker],
    chosen: &Chosen,
    (now, as_json): (i64, bool),
    status: &mut Status,
) -> io::Result<()> {
    let (mut out, mut totals) = (output::styled(), text::Totals::new(now));
    out.write_all(if as_json { b"{\"partitions\":[" } else { b"" })?;
    let examine = |broker: &Broker, partition: Partition| {
        let settings = broker.settings_of(&partition)?;
        let report = partition.retention_eligible(&settings.policy(), now)?;
        let only = chosen.get(partition.path());
        let answer = Answer {
            partition,
            settings,
            report,
            only,
        };
        let rendered = if as_json {
            json::render(&answer)
        } else {
            text::render(&answer, now)
        };
        Ok((answer, rendered))
    };
    for broker in brokers {
        broker.problems().for_each(output::complain);
        let mut partitions = broker.partitions().enumerate().peekable();
        while partitions.peek().is_some() {
            let some = partitions.by_ref().take(AT_ONCE).par_bridge();
            let mut examined: Vec<_> = some
                .map(|(index, partition)| {
                    (
                        index,
                        partition.and_then(|partition| examine(broker, partition)),
                    )
                })
                .collect();
            examined.sort_by_key(|(index, _)| *index);
            for (_, outcome) in examined {
                let Ok((answer, rendered)) = outcome.map_err(|error| status.report(&error)) else {
                    continue;
                };
                out.write_all(if as_json && totals.partitions > 0 {
                    b","
                } else {
                    b""
                })?;
                out.write_all(&rendered?)?;
                answer.report.problems.iter().for_each(output::complain);
                totals.add(&answer);
            }
        }
    }
    if as_json {
        writeln!(out, "],\"now\":{now}}}")
    } else {
        totals.write(&mut out)
    }?;
    out.flush()
}

fn chosen_segments(targets: &[Target]) -> kafka_segment::Result<Chosen> {
    let mut named: HashMap<Option<&Path>, (Partition, BTreeSet<i64>)> = HashMap::new();
    for target in targets {
        let Target::File(path) = target else { continue };
        let (partition, bases) = match named.entry(path.parent()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((Partition::containing(path)?.0, BTreeSet::new())),
        };
        bases.insert(partition.segments()[partition.position_of(path)?].base_offset());
    }
    let given: HashSet<&Path> = targets.iter().map(Target::path).collect();
    let is_whole = |path: &Path| path.ancestors().take(2).any(|path| given.contains(path));
    let named = named
        .into_values()
        .filter(|(partition, _)| !is_whole(partition.path()));
    Ok(named
        .map(|(partition, bases)| (partition.path().to_owned(), bases))
        .collect())
}
