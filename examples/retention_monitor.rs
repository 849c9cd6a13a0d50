//! Names the partitions that hold data past their retention, and fails if there are any.
//!
//! ```text
//! cargo run --features state --example retention_monitor -- testdata/incident/data
//! ```

use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use kafka_segment::display::{Safe, Size};
use kafka_segment::retention::KeepReason;
use kafka_segment::state::{Broker, Supplied};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)?
        .as_millis()
        .try_into()?;
    // The metadata log in these directories gives each topic's settings.
    let broker = Broker::open(std::env::args_os().skip(1), &Supplied::default())?;
    let mut status = ExitCode::SUCCESS;
    for partition in broker.partitions() {
        let partition = partition?;
        let report =
            partition.retention_eligible(&broker.settings_of(&partition)?.policy(), now)?;
        let is_blocked =
            |reason: KeepReason| matches!(reason, KeepReason::Blocked | KeepReason::HighWatermark);
        let held: u64 = report
            .segments()
            .filter(|(_, verdict)| {
                verdict
                    .fate
                    .kept()
                    .is_some_and(|kept| is_blocked(kept.reason))
            })
            .map(|(segment, _)| segment.size)
            .sum();
        if held > 0 {
            println!(
                "{}: {} held past retention",
                Safe(partition.directory_name()),
                Size(held)
            );
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
