//! Guesses at a row's index from its hash.
//!
//! Unlike a hash table's bucket, a guess has one known place, which can be asked for ahead of time.

use crate::format::prefetch;

const LEAST_SLOTS_A_ROW: usize = 8;

/// Empty, or a power of two of slots. A wrong guess costs only time.
#[derive(Default)]
pub(super) struct Hints(Vec<u32>);

impl Hints {
    #[inline(always)]
    fn slot(&self, hash: u64) -> usize {
        hash as usize & self.0.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        self.0.get(self.slot(hash)).map(prefetch::value);
    }

    #[inline(always)]
    pub fn guess(&self, hash: u64) -> usize {
        self.0.get(self.slot(hash)).map_or(0, |row| *row as usize)
    }

    /// Notes that `hash` leads to `row`, one of `rows`. Growing forgets the other guesses.
    pub fn note(&mut self, hash: u64, row: usize, rows: usize) {
        let wanted = (LEAST_SLOTS_A_ROW * rows).next_power_of_two();
        if self.0.len() < wanted {
            self.0 = vec![0; wanted];
        }
        let slot = self.slot(hash);
        self.0[slot] = row as u32;
    }
}
