//! Real Kafka as the judge of doctor.
