//! One row's commits in open transactions.

use super::row::{Passing, Stored};

#[derive(Default)]
pub(super) struct Pending {
    pub column: u8,
    pub producer: i64,
    pub commit: Stored,
}

#[derive(Default)]
pub(super) struct Held {
    /// Those past `count` are kept to be written over.
    slots: Vec<Pending>,
    count: usize,
    /// A bit for each column that has a commit.
    columns: u32,
}

impl Held {
    #[inline(always)]
    pub fn all(&self) -> &[Pending] {
        &self.slots[..self.count]
    }

    #[inline(always)]
    pub fn has(&self, column: u8) -> bool {
        self.columns >> column & 1 == 1
    }

    /// Keeps a commit until its transaction ends, and says whether it is the producer's first here.
    #[inline(always)]
    pub fn hold(&mut self, column: u8, producer: i64, record: Passing<'_>) -> bool {
        let mut others = self.all().iter();
        let is_first = others.clone().rev().all(|held| held.producer != producer);
        let is_same = |held: &Pending| (held.producer, held.column) == (producer, column);
        let same = self.has(column).then(|| others.position(is_same));
        let at = same.flatten().unwrap_or(self.count);
        if at == self.slots.len() {
            self.slots.push(Pending::default());
        }
        self.count = self.count.max(at + 1);
        self.columns |= 1 << column;
        let slot = &mut self.slots[at];
        (slot.column, slot.producer) = (column, producer);
        slot.commit.overwrite(record);
        is_first
    }

    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(&Pending) -> bool) {
        self.columns = 0;
        for at in 0..std::mem::take(&mut self.count) {
            if keep(&self.slots[at]) {
                self.columns |= 1 << self.slots[at].column;
                self.slots.swap(self.count, at);
                self.count += 1;
            }
        }
    }
}
