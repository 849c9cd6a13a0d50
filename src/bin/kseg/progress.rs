//! The progress bar.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It shows on standard error, and only if that is a terminal.
pub fn bar() -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {bytes_per_sec}, {eta} left")?;
    Ok((ProgressBar::no_length().with_style(style)).with_finish(ProgressFinish::AndClear))
}

pub fn advance(bar: &ProgressBar, done: u64, total: u64) {
    if bar.length().is_none() {
        bar.set_length(total);
    }
    bar.set_position(done);
}
