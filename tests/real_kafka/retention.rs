//! Real Kafka as the judge of retention.
