//! Times, sizes and untrusted text in a form for people.

use std::fmt;

/// The Gregorian calendar repeats itself after 400 years.
const CYCLE_MS: i64 = 146_097 * 86_400_000;
const CYCLE_YEARS: i64 = 400;

/// Epoch milliseconds as a UTC date: to the second, or with `{:#}` to the millisecond.
///
/// Any year works, 55 million included.
///
/// ```
/// use kafka_segment::display::Time;
///
/// assert_eq!(Time(1_700_000_000_000).to_string(), "2023-11-14T22:13:20Z");
/// assert_eq!(Time(1_700_000_000_000_000).to_string(), "+55840-11-08T22:13:20Z");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time(pub i64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instant = jiff::Timestamp::from_millisecond(self.0.rem_euclid(CYCLE_MS))
            .map_err(|_| fmt::Error)?;
        let cycles = self.0.div_euclid(CYCLE_MS);
        let digits = if f.alternate() { 3 } else { 0 };
        if cycles == 0 && f.width().is_none() {
            return write!(f, "{instant:.digits$}");
        }
        let year =
            i64::from(jiff::tz::Offset::UTC.to_datetime(instant).year()) + cycles * CYCLE_YEARS;
        let sign = if year > 9999 { "+" } else { "" };
        let date = format!("{instant:.digits$}");
        f.pad(&format!("{sign}{year:04}{}", &date["yyyy".len()..]))
    }
}

/// Milliseconds as a round length of time, such as `7 days` or `90 minutes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub i64);

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(u64, &str); 5] = [
            (31_556_952_000, "year"),
            (86_400_000, "day"),
            (3_600_000, "hour"),
            (60_000, "minute"),
            (1000, "second"),
        ];
        let length = self.0.unsigned_abs();
        let unit = UNITS
            .into_iter()
            .find(|(unit, _)| length >= 2 * unit || length == *unit);
        let (unit, name) = unit.unwrap_or((1, "millisecond"));
        let sign = if self.0 < 0 { "-" } else { "" };
        f.pad(&format!("{sign}{}", Count(length / unit, name)))
    }
}

/// A number with its regular English noun.
///
/// ```
/// use kafka_segment::display::Count;
///
/// assert_eq!(format!("{} in {}", Count(2, "batch"), Count(1, "segment")), "2 batches in 1 segment");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count<'a, N>(pub N, pub &'a str);

impl<N: fmt::Display + PartialEq + From<u8>> fmt::Display for Count<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = match self {
            Self(number, _) if *number == N::from(1) => "",
            Self(_, noun) if noun.ends_with("ch") => "es",
            _ => "s",
        };
        write!(f, "{} {}{ending}", self.0, self.1)
    }
}

/// Bytes in binary units, such as `1.5 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&bytesize::ByteSize(self.0).display().iec().to_string())
    }
}

/// Anything printable, with control characters and invisible marks escaped, so that text from a
/// file stays on its line and cannot drive a terminal.
///
/// ```
/// assert_eq!(kafka_segment::display::Safe("é\x1b[2J\n").to_string(), r"é\u{1b}[2J\n");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Safe<T>(pub T);

impl<T: fmt::Display> fmt::Display for Safe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, mut escaped, mut done) = (self.0.to_string(), String::new(), 0);
        for (at, letter) in text.char_indices() {
            if !matches!(letter, ' '..='~') && is_hidden(letter, &text[..at]) {
                escaped.reserve(text.len() - done + 1);
                escaped.push_str(&text[done..at]);
                match letter.is_ascii() {
                    true => escaped.extend(letter.escape_debug()),
                    false => escaped.extend(letter.escape_unicode()),
                }
                done = at + letter.len_utf8();
            }
        }
        if done == 0 {
            return f.pad(&text);
        }
        f.pad(&(escaped + &text[done..]))
    }
}

/// For any character but printable ASCII. `str::escape_debug` judges alike, but is far slower.
fn is_hidden(letter: char, before: &str) -> bool {
    use unicode_general_category::GeneralCategory::*;
    match unicode_general_category::get_general_category(letter) {
        Control | Format | PrivateUse | Surrogate | Unassigned => true,
        LineSeparator | ParagraphSeparator | SpaceSeparator => true,
        // It would join a quote, or whatever stands before the text.
        NonspacingMark | EnclosingMark => before.is_empty() || before.ends_with(['"', '\'', '\\']),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_agree_with_java_time_at_any_distance() {
        assert_eq!(Time(i64::MAX).to_string(), "+292278994-08-17T07:12:55Z");
        assert_eq!(Time(i64::MIN).to_string(), "-292275055-05-16T16:47:04Z");
        assert_eq!(Time(-1).to_string(), "1969-12-31T23:59:59Z");
    }

    #[test]
    fn dates_are_cut_and_not_rounded() {
        let time = Time(1_700_000_000_999);
        assert_eq!(
            format!("{time} {time:#}"),
            "2023-11-14T22:13:20Z 2023-11-14T22:13:20.999Z"
        );
        assert_eq!(
            format!("{:#25}|{:#}", Time(0), Time(-1)),
            "1970-01-01T00:00:00.000Z |1969-12-31T23:59:59.999Z"
        );
    }

    #[test]
    fn whatever_the_standard_library_escapes_is_escaped_alike() {
        // Further up, either may know a newer Unicode than the other.
        for letter in ('\0'..='\u{36f}').filter(|letter| !"\"'\\".contains(*letter)) {
            let text = format!("a{letter}");
            assert_eq!(Safe(&text).to_string(), text.escape_debug().to_string());
        }
        assert_eq!(
            Safe("\u{301}e\u{301}'\u{301}").to_string(),
            "\\u{301}e\u{301}'\\u{301}"
        );
        assert_eq!(
            Safe("日\u{202e}\u{2028}\u{feff}\u{e000}🙂").to_string(),
            r"日\u{202e}\u{2028}\u{feff}\u{e000}🙂"
        );
    }

    #[test]
    fn spans_are_round() {
        let spans =
            [604_800_000, 86_400_000, 5_400_000, 1500, -3000].map(|ms| Span(ms).to_string());
        assert_eq!(
            spans,
            [
                "7 days",
                "1 day",
                "90 minutes",
                "1500 milliseconds",
                "-3 seconds"
            ]
        );
    }
}
