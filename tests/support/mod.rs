//! What the test binaries share.
#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each test binary uses its own part"
)]

mod build;
mod cases;
#[cfg(feature = "cli")]
mod command;
pub mod kafka;
mod scenario;

pub use build::*;
pub use cases::*;
#[cfg(feature = "cli")]
pub use command::*;
pub use scenario::*;
