//! Real Kafka as the judge of retention.

use serde_json::Value;

use crate::support::{check_scenario, kafka};

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn kafka_deletes_the_same_segments_in_2000_random_scenarios() {
    let scenarios = kafka::json_lines(&kafka::run("RetentionOracle", &["1", "2000"]));
    assert_eq!(scenarios.len(), 2000);
    scenarios.iter().for_each(check_scenario);

    // Agreement would prove little if the scenarios left a rule or a policy out.
    let count = |holds: &dyn Fn(&Value) -> bool| scenarios.iter().filter(|s| holds(s)).count();
    for reason in ["logStartOffset", "size", "time", "mtime"] {
        let deletes = |s: &Value| s["reasons"].as_array().unwrap().contains(&reason.into());
        assert!(count(&deletes) >= 100, "{reason}");
    }
    for policy in ["delete", "compact", "compact,delete", ""] {
        assert!(count(&|s| s["cleanupPolicy"] == policy) >= 100, "{policy}");
    }
}
