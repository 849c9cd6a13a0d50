//! Real Kafka as the judge of live.
