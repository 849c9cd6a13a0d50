//! The tool's list of offsets that do not follow one another. Compaction leaves such gaps.

use std::path::Path;

use super::printer::Printer;

/// More pairs than this are printed rather than kept.
const MOST_KEPT: usize = 1 << 16;

pub struct Gaps<'a> {
    /// Taken when the heading is printed.
    path: Option<&'a Path>,
    previous: Option<i64>,
    pairs: Vec<(i64, i64)>,
}

impl<'a> Gaps<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path: Some(path),
            previous: None,
            pairs: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn see(&mut self, offset: i64, out: &mut Printer) {
        if let Some(previous) = self.previous.replace(offset)
            && previous.wrapping_add(1) != offset
        {
            self.pairs.push((previous, offset));
            if self.pairs.len() >= MOST_KEPT {
                self.print(out);
            }
        }
    }

    pub fn print(&mut self, out: &mut Printer) {
        if self.pairs.is_empty() {
            return;
        }
        let heading = self.path.take().map(|path| {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
            format!("Non-consecutive offsets in {}", path.display())
        });
        let pairs = self.pairs.drain(..);
        let lines = pairs.map(|(previous, next)| format!("  {previous} is followed by {next}"));
        out.remark(heading.into_iter().chain(lines));
    }
}
