//! How the library's costs grow with the input.

use kafka_segment::state::{Broker, Supplied};
use kafka_segment::{BatchStream, OpenOptions, Partition, Result, Scratch, Segment};

use crate::data::Data;
use crate::timing::{best_times, print_pair};
use crate::work::{self, Tally};

const SEEKS: i64 = 200;

/// A segment, and the spans of its offsets and times.
struct Subject {
    segment: Segment,
    end: i64,
    times: (i64, i64),
}

impl Subject {
    fn new(segment: Segment) -> Result<Self> {
        let (summary, first) = (
            segment.scan_summary()?,
            segment.find_time(0)?.expect("a record"),
        );
        Ok(Self {
            end: summary.next_offset.unwrap_or(0),
            times: (first.timestamp, summary.largest_timestamp.timestamp),
            segment,
        })
    }

    fn seek_offset(&self, step: i64) {
        let offset = self.end * step / SEEKS;
        let batch = self
            .segment
            .batches_from(offset)
            .expect("a seek")
            .next()
            .expect("a batch")
            .expect("an intact batch");
        assert!(batch.header().last_offset() >= offset);
    }

    fn seek_time(&self, step: i64) {
        let time = self.times.0 + (self.times.1 - self.times.0) * step / SEEKS;
        assert!(
            self.segment
                .find_time(time)
                .expect("a seek")
                .is_some_and(|found| found.timestamp >= time)
        );
    }

    fn largest_timestamp(&self, _step: i64) {
        assert_eq!(
            self.segment
                .largest_timestamp()
                .expect("a timestamp")
                .timestamp,
            self.times.1
        );
    }
}

type Question = fn(&Subject, i64);

pub fn run(data: &Data) -> Result<()> {
    println!("| One call | 10 MiB | 1 GiB | Ratio |\n|---|---|---|---|");
    let questions: [(&str, Question); 3] = [
        ("Seek by offset", Subject::seek_offset),
        ("Seek by time", Subject::seek_time),
        ("`largest_timestamp`", Subject::largest_timestamp),
    ];
    for (access, mapping) in [("mapped", true), ("read", false)] {
        let open = |size: u32| {
            Subject::new(
                OpenOptions::new()
                    .allow_mapping(mapping)
                    .open(data.log(size, "plain-200"))?,
            )
        };
        let (small, large) = (open(10)?, open(1024)?);
        for (name, question) in questions {
            let ask = |subject: &Subject| {
                (0..SEEKS).try_for_each(|step| {
                    question(subject, step);
                    Some(())
                })
            };
            print_pair(
                &format!("{name}, {access}"),
                best_times([&|| ask(&small), &|| ask(&large)]).map(|time| time / SEEKS as f64),
            );
        }
    }

    println!("\n| Whole input | Decoding it | This | Ratio |\n|---|---|---|---|");
    let log = data.log(256, "plain-200");
    let expected = data.answer(256, "plain-200");
    let check =
        |tally: Result<Tally>| (tally.expect("an intact segment") == expected).then_some(());
    let decode = || check(Segment::open(&log).and_then(|segment| work::iterate(&segment)));
    let stream = || {
        check(tally(BatchStream::new(
            std::fs::File::open(&log).expect("a log"),
        )))
    };
    print_pair("`BatchStream` over a file", best_times([&decode, &stream]));
    let partition = Partition::open(log.with_file_name(""))?;
    let committed = || {
        partition
            .read_committed()
            .and_then(|all| tally(all.map(|batch| Ok(batch?.into_batch()))))
    };
    print_pair(
        "`read_committed`",
        best_times([&decode, &|| check(committed())]),
    );
    let headers = || {
        Segment::open(&log)
            .and_then(|segment| segment.scan_summary())
            .ok()
            .map(drop)
    };
    print_pair("All batch headers", best_times([&decode, &headers]));

    println!(
        "\n| Live keys | Partitions a topic | Commits | Decoding | Replay | Ratio |\n|---|---|---|---|---|---|"
    );
    let logs = [
        (100, 32, false),
        (100, 1, false),
        (100, 32, true),
        (3125, 32, false),
        (3125, 4, false),
        (3125, 1, false),
        (3125, 32, true),
        (31_250, 32, false),
    ];
    logs.into_iter()
        .try_for_each(|(groups, partitions, transactional)| {
            replay(data, groups, partitions, transactional)
        })
}

fn replay(data: &Data, group_count: usize, partitions: u32, transactional: bool) -> Result<()> {
    let offsets = Partition::open(data.offsets(group_count, partitions, transactional))?;
    let decode = || {
        let (mut tally, mut scratch) = (Tally::default(), Scratch::new());
        offsets
            .batches()
            .lend(|batch| tally.add_batch(batch, &mut scratch))
            .ok()
    };
    let replay = || {
        let groups = Broker::open([offsets.path()], &Supplied::default())
            .ok()?
            .groups();
        (groups.groups.len() == group_count).then_some(())
    };
    print_pair(
        &format!(
            "{} | {partitions} | {}",
            32 * group_count,
            if transactional {
                "transactional"
            } else {
                "plain"
            }
        ),
        best_times([&decode, &replay]),
    );
    Ok(())
}

fn tally<'a>(mut batches: impl Iterator<Item = Result<kafka_segment::Batch<'a>>>) -> Result<Tally> {
    let (mut tally, mut scratch) = (Tally::default(), Scratch::new());
    batches
        .try_for_each(|batch| tally.add_batch(&batch?, &mut scratch))
        .map(|()| tally)
}
