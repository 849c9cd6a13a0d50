//! `kseg doctor` and the diagnosis behind it.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod directories;
mod disk;
mod fixture;
mod groups;
mod kafka_cases;
mod output;
mod remedies;
mod retention;
mod zookeeper;
