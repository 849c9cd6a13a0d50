//! `kseg` as a whole process, beside the tools that it replaces.

use std::path::Path;
use std::process::{Command, Stdio};

use kafka_segment::OpenOptions;

use crate::data::{self, Data, FIRST_LOG};
use crate::timing::{best_times, print_pair, shown};
use crate::work;

const MIB: u64 = 1 << 20;
const RECORDS: &str = "records --json";
const DUMP: &str = "dump --print-data-log --files";

fn finish(command: &mut Command, path: &Path) -> Option<()> {
    let status = command
        .arg(path)
        .stdout(Stdio::null())
        .status()
        .expect("the command starts");
    let has_findings = status.code() == Some(1) && command.get_args().any(|word| word == "doctor");
    assert!(
        status.success() || has_findings,
        "{command:?} gave {status}"
    );
    Some(())
}

struct Bench<'a> {
    data: &'a Data,
    kseg: &'a str,
}

pub fn run(data: &Data, kseg: &str) {
    let bench = Bench { data, kseg };
    bench.printing();
    bench.verifying();
    bench.many_partitions();
    bench.growth();
    bench.the_rest();
}

impl Bench<'_> {
    /// The limits make a run fail if it needs more descriptors, or more heap and stack.
    fn within(&self, memory: u64, words: &str, path: &Path) -> Option<()> {
        let mut command = Command::new("prlimit");
        command.args(["--nofile=256", &format!("--data={memory}"), self.kseg]);
        finish(command.args(words.split(' ')), path)
    }

    fn streaming(&self, words: &str, path: &Path) -> Option<()> {
        self.within(64 * MIB, words, path)
    }

    fn surveying(&self, words: &str, path: &Path) -> Option<()> {
        self.within(200 * MIB, words, path)
    }

    fn printing(&self) {
        println!(
            "| Shape | `kafka-dump-log` | `records --json` | `records` | `dump` |\n|---|---|---|---|---|"
        );
        let tiny = data::in_checkout("testdata/broker/data/codec-none-0").join(FIRST_LOG);
        let shapes = [
            "plain-200",
            "single",
            "broker",
            "binary",
            "unicode",
            "lz4",
            "gzip",
            "legacy-v1",
        ];
        let large = shapes
            .into_iter()
            .map(|shape| (shape, self.data.log(256, shape)));
        for (name, log) in large.chain([("1 KiB", tiny)]) {
            let tool = ["tool", "kafka-dump-log", "--print-data-log", "--files"];
            let [java, script, ours @ ..] = best_times([
                &|| finish(data::kafka().env("KAFKA_JAVA_FLAGS", "").args(tool), &log),
                // The script's own start-up is not Kafka's.
                &|| finish(&mut data::kafka(), Path::new("classpath")),
                &|| self.streaming(RECORDS, &log),
                &|| self.streaming("records", &log),
                &|| self.streaming(DUMP, &log),
            ]);
            let java = java - script;
            let cells = ours.map(|time| format!("{} ({:.0}x)", shown(time), java / time));
            println!("| {name} | {} | {} |", shown(java), cells.join(" | "));
        }
    }

    fn verifying(&self) {
        println!(
            "\n| Shape | The library, reading | `kseg verify` | With `--threads 1` |\n|---|---|---|---|"
        );
        for shape in [
            "plain-200",
            "headers",
            "single",
            "plain-1k",
            "broker",
            "lz4",
            "legacy-v1",
        ] {
            let log = self.data.log(256, shape);
            let open = || OpenOptions::new().allow_mapping(false).open(&log);
            let [library, ours @ ..] = best_times([
                &|| {
                    open()
                        .and_then(|segment| work::lend(&segment))
                        .ok()
                        .map(drop)
                },
                &|| self.streaming("verify", &log),
                &|| self.streaming("verify --threads 1", &log),
            ]);
            let cells =
                ours.map(|time| format!("{} ({:.0}%)", shown(time), 100.0 * library / time));
            println!("| {shape} | {} | {} |", shown(library), cells.join(" | "));
        }
    }

    fn many_partitions(&self) {
        println!("\n| 10,000 partitions | `du -s` | `kseg` | Ratio |\n|---|---|---|---|");
        let wide = self.data.wide(10_000);
        for command in ["retention", "doctor", "topics"] {
            let du = || finish(Command::new("du").arg("-s"), &wide);
            let times = best_times([&du, &|| self.surveying(command, &wide)]);
            print_pair(&format!("`{command}`"), times);
        }
    }

    fn growth(&self) {
        println!("\n| Command | A tenth of the data | All of it | Ratio |\n|---|---|---|---|");
        let [small, large] = [102, 1024].map(|size| self.data.log(size, "plain-200"));
        for command in [RECORDS, DUMP, "verify"] {
            let time = |log: &Path| self.streaming(command, log);
            let times = best_times([&|| time(&small), &|| time(&large)]);
            print_pair(&format!("`{command}`, 1 GiB"), times);
        }
        let [narrow, wide] = [1000, 10_000].map(|count| self.data.wide(count));
        for command in ["retention", "doctor"] {
            let time = |directory: &Path| self.surveying(command, directory);
            let times = best_times([&|| time(&narrow), &|| time(&wide)]);
            print_pair(&format!("`{command}`, 10,000 partitions"), times);
        }
    }

    /// The commands that have no peer, and what the others cost on a small directory of a real broker.
    fn the_rest(&self) {
        println!("\n| Command | Input | Time |\n|---|---|---|");
        let row = |command: &str, input: &str, job: &dyn Fn() -> Option<()>| {
            println!(
                "| `{command}` | {input} | {} |",
                shown(best_times([job])[0])
            );
        };
        let small = data::in_checkout("testdata/broker/data");
        for command in [
            "doctor",
            "retention",
            "topics",
            "groups",
            "verify",
            "records",
        ] {
            row(command, "`testdata/broker`", &|| {
                self.streaming(command, &small)
            });
        }
        let offsets = self.data.offsets(3125, 32, false);
        for command in ["groups", "groups --json"] {
            row(command, "1 GiB, 100,000 keys", &|| {
                self.surveying(command, &offsets)
            });
        }
        let copies = self.data.0.join("salvaged");
        let large = self.data.log(256, "broker").with_file_name("");
        for (input, partition) in [("1 KiB", small.join("codec-none-0")), ("broker", large)] {
            let copy = copies.join(partition.file_name().expect("a name"));
            row("salvage", input, &|| {
                finish(
                    Command::new(self.kseg).args(["salvage", "--to"]).arg(&copy),
                    &partition,
                )?;
                std::fs::remove_dir_all(&copies).ok()
            });
        }
    }
}
