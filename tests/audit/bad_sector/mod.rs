//! A disk that fails to read one sector.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::process::Command;

use serde_json::json;

use crate::fixture::*;
use crate::support::*;

#[test]
fn only_its_batches_are_lost_and_they_are_not_called_corrupt() {
    let fixture = Fixture::of_segments(&[(0, &dense(0..200, &[1; 5000]))]);
    let library = fixture.root.path().join("preload.so");
    let source = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/audit/bad_sector/preload.rs"
    );
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", source, "-o"])
        .arg(&library);
    assert!(rustc.status().unwrap().success());

    let (headers, batches) = (fixture.headers(0), fixture.batches());
    for sector in [0, 8192, 4096 * 100] {
        let is_hit = |at: &usize| {
            bytes_of(&headers[*at]).start < sector + 4096 && bytes_of(&headers[*at]).end > sector
        };
        let (hit, spared): (Vec<usize>, Vec<usize>) = (0..headers.len()).partition(is_hit);
        let (first, last) = (headers[hit[0]], headers[hit[hit.len() - 1]]);
        let bytes = json!({"start": first.position(), "end": bytes_of(&last).end});
        let failing = |verb: &str| {
            let mut command = kseg_command();
            command
                .env("LD_PRELOAD", &library)
                .env("BAD_SECTOR", sector.to_string());
            command.args([verb, "--json"]).arg(&fixture.partition);
            command
        };

        let verified = finish(&mut failing("verify"));
        assert_eq!(
            (verified.status, &verified.json()["forecasts"]),
            (2, &json!([]))
        );
        let copy = Fixture::empty();
        let salvaged = finish(failing("salvage").arg("--to").arg(&copy.partition));
        assert_eq!(salvaged.status, 1);
        assert!(
            copy.batches()
                .iter()
                .eq(spared.iter().map(|at| &batches[*at]))
        );
        for found in [&verified.json()["findings"], &salvaged.json()["lost"]] {
            assert_eq!(found.as_array().unwrap().len(), 1, "{found}");
            assert_eq!(
                (&found[0]["code"], &found[0]["bytes"]),
                (&json!("unreadable"), &bytes)
            );
            assert!(
                found[0]["message"]
                    .as_str()
                    .unwrap()
                    .contains("Input/output error")
            );
        }
    }
}
