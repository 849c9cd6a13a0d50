//! What Kafka 4.4.0's tool printed for the files in `testdata/`.

use std::fs;
use std::path::PathBuf;

use crate::dump;
use crate::support::{Case, files_below};

/// Dumps at once all the files whose saved output is below `folder` and ends in `suffix`.
fn check(case: &Case, folder: &str, suffix: &str, flag: &str) -> usize {
    let root = case.source.join("expected");
    let (mut names, mut expected) = (Vec::new(), String::new());
    for saved in files_below(&root) {
        let relative = saved.strip_prefix(&root).unwrap().to_str().unwrap();
        if let Some(name) = relative.strip_suffix(suffix)
            && name.starts_with(folder)
        {
            names.push(name.to_owned());
            expected += &fs::read_to_string(&saved).unwrap();
        }
    }
    let ran = dump(&case.data(), &format!("{flag} --files {}", names.join(",")));
    for (ours, theirs) in ran.stdout.split('\n').zip(expected.split('\n')) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ran.stdout.len(), expected.len());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert!(!ran.stderr.contains("kseg:"), "{}", ran.stderr);
    names.len()
}

#[test]
fn every_kind_of_file_is_printed_as_kafka_printed_it() {
    for name in ["broker", "incident", "legacy"] {
        assert!(check(&Case::own(name), "", ".dump.txt", "--print-data-log") > 20);
    }
}

#[test]
fn internal_topics_are_decoded_as_kafka_decoded_them() {
    let case = Case::own("broker");
    for (topic, decoder) in [
        ("__consumer_offsets", "--offsets-decoder"),
        ("__transaction_state", "--transaction-log-decoder"),
        ("__cluster_metadata", "--cluster-metadata-decoder"),
    ] {
        assert!(check(&case, topic, ".decoded.txt", decoder) > 0);
    }
}

#[test]
fn healthy_files_raise_no_alarm_and_stay_as_they_are() {
    for case in Case::undamaged() {
        let contents = || -> Vec<(Vec<u8>, PathBuf)> {
            let files = files_below(&case.data()).into_iter();
            files.map(|file| (fs::read(&file).unwrap(), file)).collect()
        };
        let before = contents();
        let names: Vec<_> = before
            .iter()
            .map(|(_, file)| file.strip_prefix(case.data()).unwrap().to_str().unwrap())
            .collect();
        let flags = "--deep-iteration --index-sanity-check";
        let ran = dump(
            &case.data(),
            &format!("{flags} --files {}", names.join(",")),
        );
        let complaints: Vec<_> = ran
            .stderr
            .lines()
            .filter(|line| line.starts_with("kseg:"))
            .collect();
        assert_eq!((ran.status, complaints), (0, vec![]), "{}", case.name);
        for name in names.iter().filter(|name| name.ends_with(".timeindex")) {
            assert!(
                ran.stdout
                    .contains(&format!("\n{name} passed sanity check.\n"))
            );
        }
        assert!(contents() == before, "{}", case.name);
    }
}
