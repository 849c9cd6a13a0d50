//! The first screen: where the bytes are, and the findings in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use kafka_segment::audit::Severity;
use kafka_segment::audit::doctor::{Directory, LogDirReport, Standing};
use kafka_segment::display::{Count, Size, Span};

use super::page::{Page, shortened};
use crate::output;

const MOST_TOPICS: usize = 5;

pub fn print(page: &mut Page<'_, impl Write>) -> io::Result<()> {
    for log_dir in &page.diagnosis.log_dirs {
        page.paragraph("", &log_dir.path.display().to_string())?;
        page.paragraph("  ", &state_of(log_dir))?;
    }
    usage(page)?;
    ranking(page)
}

fn state_of(log_dir: &LogDirReport) -> String {
    let state = match (log_dir.broker_running, log_dir.clean_shutdown) {
        (true, _) => "is running",
        (false, true) => "shut down cleanly",
        (false, false) => "is not running here",
    };
    let broker = log_dir.node_id.map(|id| format!("Broker {id} {state}. "));
    let volume = log_dir.volume.map(|volume| {
        let (free, total) = (Size(volume.free_bytes), Size(volume.total_bytes));
        format!("; {free} of {total} is free")
    });
    format!(
        "{}{} of logs{}.",
        broker.unwrap_or_default(),
        Size(Usage::of(&log_dir.directories).bytes),
        volume.unwrap_or_default()
    )
}

#[derive(Default)]
struct Usage {
    directories: usize,
    bytes: u64,
    held: u64,
    oldest: Option<i64>,
}

impl Usage {
    fn of<'d>(directories: impl IntoIterator<Item = &'d Directory>) -> Self {
        let add = |usage: Self, directory: &Directory| Self {
            directories: usage.directories + 1,
            bytes: usage.bytes.saturating_add(directory.bytes),
            held: usage.held.saturating_add(directory.held_bytes),
            oldest: (usage.oldest.into_iter().chain(directory.oldest_segment_at)).min(),
        };
        directories.into_iter().fold(Self::default(), add)
    }

    fn row(&self, name: &str, now: i64) -> [String; 5] {
        let age = self.oldest.map(|time| match now.saturating_sub(time) {
            ..60_000 => "under a minute".to_owned(),
            age => Span(age).to_string(),
        });
        let held = (self.held > 0).then_some(Size(self.held));
        [
            shortened(name, 28),
            self.directories.to_string(),
            Size(self.bytes).to_string(),
            held.map_or("-".into(), |held| held.to_string()),
            age.unwrap_or("-".into()),
        ]
    }
}

/// The largest live topics, the other topics together, and every other kind of directory.
fn usage(page: &mut Page<'_, impl Write>) -> io::Result<()> {
    let (mut topics, mut kinds) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for directory in page.diagnosis.directories() {
        match directory.standing {
            Standing::Live => topics.entry(directory.topic.as_deref()).or_default(),
            other => kinds.entry(other).or_default(),
        }
        .push(directory);
    }
    let mut topics: Vec<_> = topics.into_iter().collect();
    topics.sort_by_cached_key(|(_, directories)| Reverse(Usage::of(directories.clone()).bytes));
    let shown = if topics.len() > MOST_TOPICS + 1 {
        MOST_TOPICS
    } else {
        topics.len()
    };
    let rest = topics.split_off(shown);
    let others = (!rest.is_empty()).then(|| {
        let name = format!("({} other topics)", rest.len());
        (name, rest.into_iter().flat_map(|(_, all)| all).collect())
    });
    let rows = (topics.into_iter())
        .map(|(topic, all)| (topic.unwrap_or("(unnamed)").to_owned(), all))
        .chain(others)
        .chain(
            kinds
                .into_iter()
                .map(|(kind, all)| (format!("({kind})"), all)),
        );
    let now = page.diagnosis.now;
    let rows = rows.map(|(name, all)| Usage::of(all).row(&name, now));
    page.heading("Where the bytes are")?;
    output::table(
        &mut page.out,
        2,
        ["TOPIC", "DIRS", "SIZE", "HELD", "OLDEST"],
        rows,
    )
}

fn ranking(page: &mut Page<'_, impl Write>) -> io::Result<()> {
    let findings = &page.diagnosis.findings;
    let tally = |severity: Severity| {
        let number = findings.iter().filter(|it| it.severity == severity).count();
        (number > 0).then(|| Count(number, &severity.to_string()).to_string())
    };
    let tallies: Vec<_> = [Severity::Error, Severity::Warning]
        .into_iter()
        .filter_map(tally)
        .collect();
    match tallies.is_empty() {
        true => page.heading("No errors and no warnings.")?,
        false => page.heading(&format!("{}, by bytes at stake", tallies.join(" and ")))?,
    }
    let rows = (1..)
        .zip(page.explained)
        .map(|(number, finding): (usize, _)| {
            let bytes = Some(finding.detail.bytes).filter(|bytes| *bytes > 0);
            [
                number.to_string(),
                finding.severity.to_string(),
                bytes.map_or("-".into(), |bytes| Size(bytes).to_string()),
                finding.detail.cause.code().to_owned(),
                page.short_place(&finding.path, 30),
            ]
        });
    let rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        output::table(
            &mut page.out,
            2,
            ["#", "LEVEL", "AT STAKE", "FINDING", "WHERE"],
            rows,
        )?;
    }
    match page.left_out.len() {
        0 => Ok(()),
        more => writeln!(page.out, "  and {more} more, which --all shows"),
    }
}
