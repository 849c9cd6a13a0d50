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
    stored: usize,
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
            full_at: ROUND / 8,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, batch: Batch<'b>) {
        self.stored += batch.as_bytes().len();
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
