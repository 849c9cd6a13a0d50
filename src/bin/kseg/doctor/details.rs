//! A section for each finding, and then the notes.

use std::collections::HashMap;
use std::io::{self, Write};

use kafka_segment::audit::doctor::{Cause, Finding, Remedy};
use kafka_segment::display::Size;

use super::page::{Page, WIDTH};
use super::timeline;
use crate::output::style_of;

const LABEL: usize = 12;
/// More notes of one code than this are summed up.
const MOST_NOTES: usize = 2;

pub fn print(page: &mut Page<'_, impl Write>) -> io::Result<()> {
    let remedies = page.explained.iter().flat_map(|it| &it.detail.remedies);
    let mut commands = remedies.filter_map(|remedy| remedy.command.as_deref());
    if commands.any(|command| command.contains("$BOOTSTRAP")) {
        writeln!(
            page.out,
            "\nBefore pasting a command, set BOOTSTRAP=host:port of any broker."
        )?;
    }
    let troubled = page
        .diagnosis
        .directories()
        .filter(|it| !it.timeline.is_empty());
    let timelines: HashMap<_, _> = troubled.map(|it| (&it.path, &it.timeline)).collect();
    let mut said = Said::default();
    for (number, finding) in (1..).zip(page.explained) {
        title(page, number, finding)?;
        page.paragraph("  ", &finding.message)?;
        if let Some(stretches) = timelines
            .get(&finding.path)
            .filter(|_| is_about_age(finding))
        {
            for (at, line) in timeline::lines(stretches, WIDTH - LABEL).iter().enumerate() {
                let label = label(if at == 0 { "Segments" } else { "" });
                writeln!(page.out, "{label}{line}")?;
            }
        }
        explain(page, number, finding, &mut said)?;
    }
    notes(page)?;
    if !page.diagnosis.blind_spots.is_empty() {
        page.heading("What these files do not show")?;
    }
    let mut blind_spots = page.diagnosis.blind_spots.iter();
    blind_spots.try_for_each(|note| page.paragraph("  - ", note))
}

fn is_about_age(finding: &Finding) -> bool {
    matches!(
        finding.detail.cause,
        Cause::FutureTimestamp { .. }
            | Cause::AncientTimestamp { .. }
            | Cause::UntrustedTimeIndex { .. }
            | Cause::StuckHighWatermark { .. }
    )
}

fn label(text: &str) -> String {
    format!("  {text:width$}", width = LABEL - 2)
}

fn title(page: &mut Page<'_, impl Write>, number: usize, finding: &Finding) -> io::Result<()> {
    let (style, code) = (style_of(finding.severity), finding.detail.cause.code());
    let title = format!("{number}. {}: {code}", finding.severity);
    let place = page.place(&finding.path);
    if title.len() + " in ".len() + place.chars().count() <= WIDTH {
        return writeln!(page.out, "\n{style}{title}{style:#} in {place}");
    }
    writeln!(page.out, "\n{style}{title}{style:#} in")?;
    page.paragraph("  ", &place)
}

/// The section that first gave each piece of advice. Partitions of one topic share much of it.
#[derive(Default)]
struct Said<'a>(HashMap<(&'a str, Option<&'a str>), usize>);

impl<'a> Said<'a> {
    fn before(&mut self, number: usize, text: &'a str, command: Option<&'a str>) -> Option<String> {
        let first = *self.0.entry((text, command)).or_insert(number);
        (first < number).then(|| format!("As in finding {first}."))
    }
}

fn explain<'a>(
    page: &mut Page<'_, impl Write>,
    number: usize,
    finding: &'a Finding,
    said: &mut Said<'a>,
) -> io::Result<()> {
    let trouble = &finding.detail;
    for (at, line) in trouble.evidence.iter().enumerate() {
        page.paragraph(&label(if at == 0 { "Evidence" } else { "" }), line)?;
    }
    if !trouble.outlook.text.is_empty() {
        page.paragraph(&label("If left"), &trouble.outlook.text)?;
    }
    for (step, remedy) in (1..).zip(&trouble.remedies) {
        let lead = match trouble.remedies.len() {
            1 => "Do".to_owned(),
            _ => format!("Do ({step})"),
        };
        if let Some(pointer) = said.before(number, &remedy.action, remedy.command.as_deref()) {
            page.paragraph(&label(&lead), &pointer)?;
            continue;
        }
        prescribe(page, &lead, remedy)?;
        if remedy.command.is_some() && step < trouble.remedies.len() {
            writeln!(page.out)?;
        }
    }
    Ok(())
}

/// What a command discards comes before it. The command is never wrapped, so that it can be pasted.
fn prescribe(page: &mut Page<'_, impl Write>, lead: &str, remedy: &Remedy) -> io::Result<()> {
    page.paragraph(&label(lead), &remedy.action)?;
    if let Some(discards) = &remedy.discards {
        page.paragraph(&label("Discards"), discards)?;
    }
    let mut command = remedy.command.iter();
    command.try_for_each(|command| writeln!(page.out, "\n    {command}"))
}

fn notes(page: &mut Page<'_, impl Write>) -> io::Result<()> {
    if page.notes.is_empty() {
        return Ok(());
    }
    page.heading("Worth knowing (--all says more)")?;
    let mut notes: Vec<_> = page.notes.iter().collect();
    notes.sort_by_key(|note| note.detail.cause.code());
    for alike in notes.chunk_by(|a, b| a.detail.cause.code() == b.detail.cause.code()) {
        let shown = if alike.len() > MOST_NOTES {
            1
        } else {
            alike.len()
        };
        let (shown, rest) = alike.split_at(shown);
        for note in shown {
            let place = page.short_place(&note.path, WIDTH / 2);
            page.paragraph("  - ", &format!("{place}: {}", note.message))?;
        }
        if !rest.is_empty() {
            let bytes = rest.iter().map(|note| note.detail.bytes);
            let bytes = Size(bytes.fold(0, u64::saturating_add));
            writeln!(
                page.out,
                "    And {} more like it, with {bytes} in all.",
                rest.len()
            )?;
        }
    }
    Ok(())
}
