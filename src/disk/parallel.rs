//! Decoding on all cores.

use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::format::codec::SharedScratch;
use crate::{Batch, Records, Result, Scratch};

/// The stored bytes, and the most batches, that a thread takes at a time.
const SHARE: usize = 512 << 10;
const SHARE_BATCHES: usize = 512;

#[inline(always)]
fn with_records<T>(
    batch: &Batch<'_>,
    (own, shared): (&mut Scratch, &SharedScratch),
    visit: impl FnOnce(Records<'_>) -> Result<T>,
) -> Result<T> {
    let mut large;
    let records = match batch.records(own) {
        Err(error) if shared.has_more_for(&error) => {
            large = shared.large();
            batch.records(&mut large)?
        }
        records => records?,
    };
    visit(records)
}

/// Decodes batches on all of rayon's threads. Any iterator over batches has it.
pub trait ParallelBatches<'a>: Iterator<Item = Result<Batch<'a>>> + Send + Sized {
    /// Calls `map` with each batch and its records, in no particular order.
    ///
    /// The batches are found and checksummed in turn; decompression and `map` run in parallel.
    /// So it pays on compressed batches or with a costly `map`; otherwise a plain loop is mostly faster.
    /// The threads share one decompression limit of 256 MiB, so `map` must not itself use rayon.
    ///
    /// ```
    /// use kafka_segment::{ParallelBatches, Segment};
    /// use rayon::iter::ParallelIterator;
    ///
    /// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
    /// let segment = Segment::open(path)?;
    /// let counts = segment.batches().par_map(|_batch, records| Ok(records.count()));
    /// assert!(counts.sum::<kafka_segment::Result<usize>>()? > 0);
    /// # Ok::<(), kafka_segment::Error>(())
    /// ```
    fn par_map<T: Send>(
        self,
        map: impl Fn(&Batch<'_>, Records<'_>) -> Result<T> + Send + Sync,
    ) -> impl ParallelIterator<Item = Result<T>> {
        self.par_map_with_limit(Scratch::DEFAULT_LIMIT, map)
    }

    /// As [`Self::par_map`], with another limit on what one batch may decompress to.
    fn par_map_with_limit<T: Send>(
        mut self,
        limit: usize,
        map: impl Fn(&Batch<'_>, Records<'_>) -> Result<T> + Send + Sync,
    ) -> impl ParallelIterator<Item = Result<T>> {
        let shares = std::iter::from_fn(move || {
            let (mut share, mut size) = (Vec::with_capacity(SHARE_BATCHES), 0);
            while size < SHARE && share.len() < SHARE_BATCHES {
                let Some(batch) = self.next() else { break };
                size += batch.as_ref().map_or(SHARE, |batch| batch.as_bytes().len());
                share.push(batch);
            }
            (!share.is_empty()).then_some(share)
        });
        let shared = SharedScratch::new(limit);
        let decode = move |own: &mut Option<Scratch>, share: Vec<Result<Batch<'a>>>| {
            let own = own.get_or_insert_with(|| shared.own());
            let mapped = share.into_iter().map(|batch| {
                let batch = batch?;
                with_records(&batch, (own, &shared), |records| map(&batch, records))
            });
            mapped.collect::<Vec<Result<T>>>()
        };
        shares.par_bridge().map_init(|| None, decode).flatten_iter()
    }
}

impl<'a, I: Iterator<Item = Result<Batch<'a>>> + Send> ParallelBatches<'a> for I {}
