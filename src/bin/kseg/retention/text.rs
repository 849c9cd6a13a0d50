//! A partition's verdicts for people.

use std::fmt;
use std::io::{self, Write};

use kafka_segment::TimestampSource;
use kafka_segment::audit::Severity;
use kafka_segment::display::{Count, Safe, Size, Span, Time};
use kafka_segment::retention::{Fate, KeepReason, Kept, Rule, Setting, Source};

use super::Answer;
use crate::output::{HEADING, style_of};

/// The blocked partitions that the summary names.
const MOST_NAMED: usize = 20;

pub fn render(answer: &Answer<'_>, now: i64) -> io::Result<Vec<u8>> {
    let (mut out, facts) = (Vec::with_capacity(2048), &answer.report.facts);
    let path = Safe(answer.partition.path().display());
    writeln!(
        out,
        "{HEADING}{path}{HEADING:#}: {} in {}",
        Size(facts.size()),
        Count(facts.segments.len(), "segment")
    )?;
    if facts.exempt {
        writeln!(out, "  no topic's retention applies to this directory\n")?;
        return Ok(out);
    }
    settings(&mut out, answer)?;
    writeln!(
        out,
        "  {:>12}  {:>10}  {:<24}  verdict",
        "segment", "size", "largest timestamp"
    )?;
    for (segment, verdict) in answer.segments() {
        let (size, largest) = (Size(segment.size), Time(segment.largest_timestamp));
        let source = if segment.timestamp_source == TimestampSource::Mtime {
            " (by mtime)"
        } else {
            ""
        };
        let fate = Described(verdict.fate, now);
        writeln!(
            out,
            "  {:>12}  {size:>10}  {largest:<24}  {fate}{source}",
            segment.base_offset
        )?;
        if let Some(fate) = verdict.after_restart {
            let believed = Time(
                segment
                    .timestamp_after_restart
                    .unwrap_or(segment.largest_timestamp),
            );
            writeln!(
                out,
                "  {:>24}  {believed:<24}  {}",
                "after a clean restart:",
                Described(fate, now)
            )?;
        }
    }
    writeln!(out).map(|()| out)
}

fn settings(out: &mut Vec<u8>, answer: &Answer<'_>) -> io::Result<()> {
    let settings = answer.settings.in_effect();
    if settings.iter().any(|setting| setting.assumed) {
        writeln!(out, "  if this topic has these settings:")?;
    }
    for Setting {
        name,
        value,
        source,
        assumed,
        ..
    } in settings.iter().copied()
    {
        write!(out, "  {name}={value} (")?;
        match value.parse::<i64>() {
            Ok(..0) => write!(out, "unlimited, ")?,
            Ok(limit) if name.ends_with(".ms") => write!(out, "{}, ", Span(limit))?,
            Ok(limit) => write!(out, "{}, ", Size(limit.unsigned_abs()))?,
            Err(_) => {}
        }
        writeln!(
            out,
            "{}{})",
            origin(source),
            if assumed { ", assumed" } else { "" }
        )?;
    }
    let facts = &answer.report.facts;
    let assumed = if answer.report.high_watermark_assumed {
        " (assumed: no checkpoint)"
    } else {
        ""
    };
    let (start, end) = (facts.log_start_offset, facts.log_end_offset);
    writeln!(
        out,
        "  log start {start}, high watermark {}{assumed}, log end {end}",
        facts.high_watermark
    )
}

fn origin(source: Source) -> &'static str {
    match source {
        Source::Override => "from --set",
        Source::Topic => "set on the topic",
        Source::InternalTopic => "as Kafka creates this topic",
        Source::Described => "from --describe",
        Source::Broker => "set on this broker",
        Source::ClusterDefault => "the cluster's default",
        Source::ServerProperties => "from server.properties",
        _ => "Kafka's default",
    }
}

/// A fate in words, as of a time.
struct Described(Fate, i64);

impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = |rule: Rule| match rule {
            Rule::StartOffset => "below the log start",
            Rule::Size => "over the size limit",
            Rule::Time => "expired",
        };
        match self.0 {
            Fate::Deleted(rule) => write!(f, "deleted: {}", by(rule)),
            Fate::DeletedOnceUploaded(rule) => write!(f, "eligible once uploaded: {}", by(rule)),
            Fate::Kept(kept) => describe_kept(f, kept, self.1),
        }
    }
}

fn describe_kept(f: &mut fmt::Formatter<'_>, kept: Kept, now: i64) -> fmt::Result {
    let (severity, words) = match kept.reason {
        KeepReason::FutureTimestamp => (Severity::Error, "KEPT: dated in the future"),
        KeepReason::Blocked => (Severity::Warning, "BLOCKED: expired"),
        KeepReason::HighWatermark => (Severity::Warning, "KEPT: not below the high watermark"),
        KeepReason::CleanerOff => (Severity::Warning, "KEPT: the cleaner is off"),
        KeepReason::WithinRetention => (Severity::Info, "kept: within retention"),
        KeepReason::EmptyActive => (Severity::Info, "kept: the empty active segment"),
        KeepReason::NoTimeLimit => (Severity::Info, "kept: no time limit"),
        KeepReason::NoDeletePolicy => (Severity::Info, "kept: the policy does not delete"),
        _ => (Severity::Info, "kept"),
    };
    let style = style_of(severity);
    write!(f, "{style}{words}{style:#}")?;
    if let Some(behind) = kept.behind {
        write!(f, ", behind {behind}")?;
    }
    match kept.until {
        Some(until) if kept.behind.is_some() => {
            write!(f, " for {}", Span(until.saturating_sub(now)))
        }
        Some(until) => write!(f, ", until {}", Time(until)),
        None => Ok(()),
    }
}

/// What all partitions add up to.
#[derive(Default)]
pub struct Totals {
    now: i64,
    pub partitions: usize,
    with_assumptions: usize,
    bytes: u64,
    eligible: u64,
    /// The expired bytes that are held, the partition, and the first segment that holds them.
    blocked: Vec<(u64, String, i64)>,
}

impl Totals {
    pub fn new(now: i64) -> Self {
        Self {
            now,
            ..Self::default()
        }
    }

    pub fn add(&mut self, answer: &Answer<'_>) {
        self.partitions += 1;
        self.with_assumptions += usize::from(!answer.assumed().is_empty());
        let (mut held, mut holder) = (0, None);
        for (segment, verdict) in answer.segments() {
            self.bytes += segment.size;
            match verdict.fate.kept() {
                None => self.eligible += segment.size,
                Some(kept) if kept.reason == KeepReason::Blocked => {
                    (held, holder) = (held + segment.size, holder.or(kept.behind));
                }
                Some(_) => {}
            }
        }
        if let Some(holder) = holder {
            self.blocked
                .push((held, answer.partition.path().display().to_string(), holder));
        }
    }

    pub fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        let (eligible, all, partitions) = (
            Size(self.eligible),
            Size(self.bytes),
            Count(self.partitions, "partition"),
        );
        writeln!(
            out,
            "{HEADING}At {}, {eligible} of {all} in {partitions} can be deleted.{HEADING:#}",
            Time(self.now)
        )?;
        if self.with_assumptions > 0 {
            let doubtful = Count(self.with_assumptions, "partition");
            writeln!(
                out,
                "For {doubtful} that rests on assumptions; --config, --describe and --set settle settings."
            )?;
        }
        self.blocked
            .sort_by_key(|(held, ..)| std::cmp::Reverse(*held));
        let style = style_of(Severity::Error);
        for (held, path, holder) in self.blocked.iter().take(MOST_NAMED) {
            let (path, held) = (Safe(path), Size(*held));
            writeln!(
                out,
                "{style}Blocked:{style:#} {path} holds {held} past retention, behind segment {holder}."
            )?;
        }
        match self.blocked.len().saturating_sub(MOST_NAMED) {
            0 => Ok(()),
            more => writeln!(out, "So do {more} more partitions."),
        }
    }
}
