//! Metrics for node_exporter's textfile collector. They are per topic, to keep the series few.

use std::fmt;
use std::path::Path;
use std::sync::atomic::AtomicI64;

use kafka_segment::audit::doctor::{Diagnosis, Directory, LogDirReport, Standing};
use kafka_segment::display::Safe;
use prometheus_client::encoding::text;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<i64, AtomicI64>>;

pub fn render(diagnosis: &Diagnosis) -> Result<String, fmt::Error> {
    let mut registry = Registry::with_prefix("kseg");
    let judged_at: Gauge = Gauge::default();
    judged_at.set(diagnosis.now / 1000);
    registry.register(
        "last_run_timestamp_seconds",
        "When the doctor ran",
        judged_at,
    );
    let mut family = |name, help| {
        let gauges = Gauges::default();
        registry.register(name, help, gauges.clone());
        gauges
    };
    let size = family("directory_bytes", "Bytes in directories of each standing");
    let held = family(
        "held_bytes",
        "Bytes past retention that the next check keeps",
    );
    let age = family(
        "oldest_segment_age_seconds",
        "Real age of the newest record in the oldest segment",
    );
    let reclaimable = family(
        "reclaimable_bytes",
        "Bytes that a remedy or the broker would give back",
    );
    let findings = family("findings", "Findings by code and severity");

    for log_dir in &diagnosis.log_dirs {
        for directory in &log_dir.directories {
            let standing = directory.standing.to_string().replace(' ', "-");
            add(
                &size,
                labels(&log_dir.path, [("standing", standing)]),
                directory.bytes,
            );
            if let Some(topic) = topic_labels(log_dir, directory) {
                if let Some(time) = directory.oldest_segment_at {
                    let gauge = age.get_or_create(&topic);
                    gauge.set(gauge.get().max(diagnosis.now.saturating_sub(time) / 1000));
                }
                add(&held, topic, directory.held_bytes);
            }
        }
    }
    for finding in &diagnosis.findings {
        let mut log_dirs = diagnosis.log_dirs.iter().map(|log_dir| &*log_dir.path);
        let log_dir = log_dirs.rfind(|log_dir| finding.path.starts_with(log_dir));
        let log_dir = log_dir.unwrap_or(Path::new(""));
        let code = ("code", finding.detail.cause.code().to_owned());
        let severity = ("severity", finding.severity.to_string());
        add(&findings, labels(log_dir, [code.clone(), severity]), 1);
        add(
            &reclaimable,
            labels(log_dir, [code]),
            finding.detail.reclaimable_bytes,
        );
    }
    let mut out = String::new();
    text::encode(&mut out, &registry)?;
    Ok(out)
}

fn topic_labels(log_dir: &LogDirReport, directory: &Directory) -> Option<Labels> {
    let in_use = matches!(directory.standing, Standing::Live | Standing::Unconfirmed);
    let topic = directory.topic.clone().filter(|_| in_use)?;
    Some(labels(&log_dir.path, [("topic", topic)]))
}

/// The encoder escapes nothing. Of the values, only a path can hold any character.
fn labels(log_dir: &Path, more: impl IntoIterator<Item = (&'static str, String)>) -> Labels {
    let path = Safe(log_dir.display()).to_string();
    let path = path.replace('\\', r"\\").replace('"', "\\\"");
    [("log_dir", path)].into_iter().chain(more).collect()
}

fn add(gauges: &Gauges, labels: Labels, amount: u64) {
    let gauge = gauges.get_or_create(&labels);
    gauge.set(gauge.get().saturating_add_unsigned(amount));
}
