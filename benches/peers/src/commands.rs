//! `kseg` as a whole process, beside the tools that it replaces.

use std::path::Path;
use std::process::{Command, Stdio};

use kafka_segment::OpenOptions;

use crate::data::{self, Data, FIRST_LOG};
use crate::timing::{best_times, print_pair};
use crate::work;

const MIB: u64 = 1 << 20;

fn finish(command: &mut Command, path: &Path) -> Option<()> {
    let status = command
        .arg(path)
        .stdout(Stdio::null())
        .status()
        .expect("the command starts");
    assert!(status.success(), "{command:?} gave {status}");
    Some(())
}

pub fn run(data: &Data, kseg: &str) {
    // The limits make a run fail if it needs more descriptors, or more heap and stack.
    let within = |memory: u64, words: &str, path: &Path| {
        let limits = ["--nofile=256".to_owned(), format!("--data={memory}")];
        finish(
            Command::new("prlimit")
                .args(limits)
                .arg(kseg)
                .args(words.split(' ')),
            path,
        )
    };
    let ours = |words: &str, path: &Path| within(64 * MIB, words, path);
    let (records, dump) = ("records --json", "dump --print-data-log --files");

    println!("| Command | `kseg` | `kafka-dump-log --print-data-log` | Ratio |\n|---|---|---|---|");
    let tiny = data::in_checkout("testdata/broker/data/codec-none-0").join(FIRST_LOG);
    for (name, log) in [("256 MiB", data.log(256, "plain-200")), ("1 KiB", tiny)] {
        let tool = ["tool", "kafka-dump-log", "--print-data-log", "--files"];
        let java = || finish(data::kafka().env("KAFKA_JAVA_FLAGS", "").args(tool), &log);
        // The script's own start-up is not Kafka's.
        let script = || finish(&mut data::kafka(), Path::new("classpath"));
        let [json, text, java, script] = best_times([
            &|| ours(records, &log),
            &|| ours(dump, &log),
            &java,
            &script,
        ]);
        print_pair(&format!("`records --json`, {name}"), [json, java - script]);
        print_pair(
            &format!("`dump --print-data-log`, {name}"),
            [text, java - script],
        );
    }

    println!(
        "\n| Shape | `kseg verify --threads 1` | The library, reading | Ratio |\n|---|---|---|---|"
    );
    for shape in [
        "plain-200",
        "headers",
        "single",
        "plain-1k",
        "lz4",
        "legacy-v1",
    ] {
        let log = data.log(256, shape);
        // Both contestants leave the page cache as they find it, so neither would warm it.
        std::fs::read(&log).expect("a log");
        let library = || {
            work::lend(&OpenOptions::new().allow_mapping(false).open(&log).ok()?)
                .ok()
                .map(drop)
        };
        let [one, all, library] = best_times([
            &|| ours("verify --threads 1", &log),
            &|| ours("verify", &log),
            &library,
        ]);
        print_pair(shape, [one, library]);
        print_pair(&format!("{shape}, all cores"), [all, library]);
    }

    println!("\n| 10,000 partitions | `du -s` | `kseg` | Ratio |\n|---|---|---|---|");
    let wide = data.wide(10_000);
    for command in ["retention", "doctor", "topics"] {
        let du = || finish(Command::new("du").arg("-s"), &wide);
        print_pair(
            &format!("`{command}`"),
            best_times([&du, &|| within(200 * MIB, command, &wide)]),
        );
    }

    println!("\n| Command | A tenth of the data | All of it | Ratio |\n|---|---|---|---|");
    let (small, large) = (data.log(102, "plain-200"), data.log(1024, "plain-200"));
    for command in [records, dump, "verify"] {
        print_pair(
            &format!("`{command}`, 1 GiB"),
            best_times([&|| ours(command, &small), &|| ours(command, &large)]),
        );
    }
    let narrow = data.wide(1000);
    for command in ["retention", "doctor"] {
        let times = best_times([&|| within(200 * MIB, command, &narrow), &|| {
            within(200 * MIB, command, &wide)
        }]);
        print_pair(&format!("`{command}`, 10,000 partitions"), times);
    }
}
