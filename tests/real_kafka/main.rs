//! Tests that run real Kafka. They need Java and Maven, so they run only with `--ignored`.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod doctor;
mod dump;
mod live;
mod retention;
mod salvage;
