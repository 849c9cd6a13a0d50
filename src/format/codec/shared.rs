//! One limit on decompression for any number of threads.

use std::sync::{Mutex, MutexGuard};

use super::Scratch;
use crate::threads::lock;

/// What each thread may decompress on its own. Few batches are larger.
const OWN_LIMIT: usize = 4 << 20;

/// Each thread has a small scratch. A batch that outgrows it waits for the one large scratch, so
/// memory does not grow with the limit times the threads.
#[derive(Debug)]
pub(crate) struct SharedScratch {
    large: Mutex<Scratch>,
    limit: usize,
}

impl SharedScratch {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            large: Mutex::new(Scratch::with_limit(limit)),
            limit,
        }
    }

    /// The scratch for one thread.
    pub(crate) fn own(&self) -> Scratch {
        Scratch::with_limit(self.limit.min(OWN_LIMIT))
    }

    /// Whether the large scratch may do what a thread's own failed at.
    #[cfg(feature = "parallel")]
    pub(crate) fn has_more_for(&self, error: &crate::Error) -> bool {
        self.limit > OWN_LIMIT && matches!(error.kind(), crate::ErrorKind::LimitExceeded { .. })
    }

    /// Whoever holds it must not wait for other tasks of the pool.
    pub(crate) fn large(&self) -> MutexGuard<'_, Scratch> {
        lock(&self.large)
    }
}

impl Default for SharedScratch {
    fn default() -> Self {
        Self::new(Scratch::DEFAULT_LIMIT)
    }
}
