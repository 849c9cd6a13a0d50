//! Real Kafka as the judge of dump.
