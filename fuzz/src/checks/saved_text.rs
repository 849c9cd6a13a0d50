//! Text that people save reads alike in any editor's form, or gets a message that is safe to print.

use std::fmt::Debug;

use kafka_segment::Result;
use kafka_segment::display::{Span, Time};
use kafka_segment::retention::{self, Level, LogFacts, SegmentFacts, Settings, Source};
use kafka_segment::state::{Described, MetaProperties, ServerProperties};

/// Gives the same bytes to every parser.
pub fn check(input: &[u8]) {
    check_forms(ServerProperties::parse, input);
    check_forms(MetaProperties::parse, input);
    check_forms(described, input);
    let text = String::from_utf8_lossy(input);
    let mut settings = Settings::for_topic("orders");
    for source in [Source::Override, Source::Topic, Source::ServerProperties] {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        if let Some(level) = printable(Level::new(source, pairs)) {
            settings = settings.with(level);
        }
    }
    check_settings(&settings);
}

fn described(bytes: &[u8]) -> Result<Described> {
    let mut described = Described::default();
    described.add(bytes).map(|()| described)
}

fn printable<T>(outcome: Result<T>) -> Option<T> {
    let message = outcome.as_ref().err().map(ToString::to_string);
    let message = message.unwrap_or_default();
    assert!(!message.contains(char::is_control), "{message:?}");
    outcome.ok()
}

fn check_forms<T: Debug>(parse: fn(&[u8]) -> Result<T>, input: &[u8]) {
    let read = |bytes: &[u8]| format!("{:?}", printable(parse(bytes)));
    let expected = read(input);
    let plain = str::from_utf8(input).ok();
    if let Some(text) = plain.filter(|text| !text.contains(['\r', '\u{feff}'])) {
        let windows = format!("\u{feff}# saved\r\n\r\n{}", text.replace('\n', "\r\n"));
        assert_eq!(read(windows.as_bytes()), expected);
    }
}

/// Whatever the settings, what is deleted is a prefix of the log, and every figure can be printed.
fn check_settings(settings: &Settings) {
    for setting in settings.in_effect() {
        let number = setting.number().unwrap_or_default();
        assert!(!format!("{}{}", Span(number), Time(number)).is_empty());
    }
    let timestamps = [0, 1_700_000_000_000, i64::MAX, 1];
    let segment = |(base, timestamp)| SegmentFacts::new(base, 1 << 30, timestamp);
    let log = LogFacts::new((0..).zip(timestamps).map(segment).collect(), 0, 4, 4);
    let verdicts = retention::evaluate(&log, &settings.policy(), 1_800_000_000_000);
    assert!(verdicts.is_sorted_by_key(|verdict| !verdict.fate.is_eligible()));
}
