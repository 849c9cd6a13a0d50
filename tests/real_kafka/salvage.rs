//! Real Kafka as the judge of salvage.
