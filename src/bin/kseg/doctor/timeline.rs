//! A partition's segments as a strip of letters, with a legend.

use std::collections::BTreeMap;

use kafka_segment::audit::doctor::{Mark, Stretch};
use kafka_segment::display::Size;

const OLD: &str = "old [";
const NEW: &str = "] new";

fn symbol(mark: Mark) -> (char, &'static str) {
    match mark {
        Mark::Expired => ('x', "expired, goes at the next check"),
        Mark::Blocking => ('B', "blocking"),
        Mark::Held => ('h', "held past retention"),
        Mark::AtRisk => ('!', "within retention, but goes early"),
        _ => ('.', "within retention"),
    }
}

pub fn lines(stretches: &[Stretch], width: usize) -> Vec<String> {
    let mut totals = BTreeMap::<Mark, (usize, u64)>::new();
    for stretch in stretches {
        let (segments, bytes) = totals.entry(stretch.mark).or_default();
        (*segments, *bytes) = (
            *segments + stretch.segments,
            bytes.saturating_add(stretch.bytes),
        );
    }
    let legend = totals.into_iter().map(|(mark, (segments, bytes))| {
        let (symbol, meaning) = symbol(mark);
        format!("{symbol} {segments:>5} {:>10}  {meaning}", Size(bytes))
    });
    let strip = strip(stretches, width - OLD.len() - NEW.len());
    [format!("{OLD}{strip}{NEW}")]
        .into_iter()
        .chain(legend)
        .collect()
}

/// A letter for each segment or, if they are too many, for the worst of each few.
fn strip(stretches: &[Stretch], width: usize) -> String {
    let marks = stretches
        .iter()
        .flat_map(|stretch| std::iter::repeat_n(stretch.mark, stretch.segments));
    let marks: Vec<_> = marks.collect();
    let worst = |few: &[Mark]| {
        let by_rank = [Mark::Blocking, Mark::AtRisk, Mark::Held, Mark::Expired];
        let mark = by_rank.into_iter().find(|mark| few.contains(mark));
        symbol(mark.unwrap_or(Mark::Within)).0
    };
    marks
        .chunks(marks.len().div_ceil(width).max(1))
        .map(worst)
        .collect()
}
