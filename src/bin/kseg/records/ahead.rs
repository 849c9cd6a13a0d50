//! Rendering batches on several cores.
//!
//! A thread judges nothing. At a batch that is damaged or large it stops, and leaves the rest of its
//! share to the printer. So the output is the same for any number of threads.

use std::io;

use kafka_segment::{Batch, Scratch};
use rayon::prelude::*;

use super::printer::{Form, Stop};
use super::selection::Selection;

/// About the text that is rendered at a time.
const ROUND: usize = 2 << 20;
/// Beyond this, finding the batches and writing the text take most of the time.
const MOST_THREADS: usize = 4;
/// What a thread may decompress, and about the most text that it may hold.
const OWN_LIMIT: usize = 4 << 20;

/// Batches that are still to be printed.
pub struct Queue<'b> {
    batches: Vec<Batch<'b>>,
    /// The bytes from the first batch to the end of the last. Those between count too: a batch keeps
    /// the whole buffer that it was read into.
    stored: usize,
    /// Where in its file the last batch ends.
    end: u64,
    /// The stored bytes that make about a round of text.
    full_at: usize,
}

/// One thread's buffers.
pub struct Share {
    text: Vec<u8>,
    scratch: Scratch,
}

impl<'b> Queue<'b> {
    pub fn new() -> Self {
        Self {
            batches: Vec::new(),
            stored: 0,
            end: 0,
            full_at: ROUND / 8,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, batch: Batch<'b>) {
        let (position, size) = (batch.header().position(), batch.as_bytes().len());
        // Batches of one file share its path.
        let file = |batch: &Batch<'_>| batch.path().map(|path| std::ptr::from_ref(path).addr());
        let gap = match self.batches.last() {
            None => 0,
            Some(last) if file(last) == file(&batch) => position.saturating_sub(self.end),
            Some(_) => position + ROUND as u64 / 16,
        };
        self.stored += size + gap.min(ROUND as u64) as usize;
        self.end = position + size as u64;
        self.batches.push(batch);
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.stored >= self.full_at
    }

    pub fn batches(&self) -> &[Batch<'b>] {
        &self.batches
    }

    pub fn clear(&mut self) {
        self.batches.clear();
        self.stored = 0;
    }

    /// In order, each share's text and the batches after it that were declined.
    pub fn render<'s>(
        &mut self,
        shares: &'s mut Vec<Share>,
        form: &Form,
        selection: &Selection,
        batch_limit: usize,
    ) -> Vec<(&'s [u8], &[Batch<'b>])> {
        shares.resize_with(rayon::current_num_threads().min(MOST_THREADS), || Share {
            text: Vec::new(),
            scratch: Scratch::with_limit(batch_limit.min(OWN_LIMIT)),
        });
        let parts = (self.batches).par_chunks(self.batches.len().div_ceil(shares.len()));
        let rendered: Vec<(&[u8], &[Batch<'b>])> = (shares.par_iter_mut().zip(parts))
            .map(|(share, batches)| {
                share.text.clear();
                let done = (batches.iter()).take_while(|batch| share.add(batch, form, selection));
                let declined = &batches[done.count()..];
                (&share.text[..], declined)
            })
            .collect();
        let text: usize = rendered.iter().map(|(text, _)| text.len()).sum();
        self.full_at = (self.stored.saturating_mul(ROUND) / text.max(1)).clamp(1, ROUND);
        rendered
    }
}

impl Share {
    /// Renders a whole batch, or none of it.
    #[inline]
    fn add(&mut self, batch: &Batch<'_>, form: &Form, selection: &Selection) -> bool {
        let (start, text) = (self.text.len(), &mut self.text);
        let is_done = batch.as_bytes().len() <= OWN_LIMIT
            && selection
                .visit(batch, &mut self.scratch, |record| {
                    match text.len() < OWN_LIMIT {
                        true => Ok(form.append(record, text)?),
                        false => Err(Stop::Output(io::ErrorKind::OutOfMemory.into())),
                    }
                })
                .is_ok();
        if !is_done {
            text.truncate(start);
        }
        is_done
    }
}

#[cfg(test)]
mod tests {
    use kafka_segment::{Partition, Segment};

    use super::*;

    #[test]
    fn a_few_batches_that_lie_far_apart_fill_the_queue() {
        let partition = Partition::open("testdata/broker/data/invoices-0").unwrap();
        let log = std::fs::read(partition.segments()[0].path()).unwrap();
        let segment = Segment::from_bytes(log.repeat(2 * ROUND / log.len()));
        let batches: Vec<_> = segment.batches().map(Result::unwrap).collect();
        let (first, last) = (&batches[0], &batches[batches.len() - 1]);
        let other_file = partition.batches().next().unwrap().unwrap();
        for (chosen, is_full) in [
            ([first, &batches[1], &batches[2]], false),
            ([first, &batches[1], last], true),
            ([first, &other_file, first], true),
        ] {
            let mut queue = Queue::new();
            chosen
                .into_iter()
                .for_each(|batch| queue.push(batch.clone()));
            assert_eq!(queue.is_full(), is_full);
        }
    }
}
