//! Work on all cores with the feature `parallel`, and on this thread without it.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "parallel")]
use rayon::prelude::*;

pub(crate) fn count() -> usize {
    #[cfg(feature = "parallel")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "parallel"))]
    1
}

/// The results, in the order of the items.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    map_in_shares(items, 1, work)
}

/// As [`map`], for work that holds up to three files open. It keeps well within 256 descriptors.
pub(crate) fn map_with_files<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Send + Sync,
) -> Vec<R> {
    const MOST_THREADS: usize = 32;
    let least_share = match count() > MOST_THREADS {
        true => items.len().div_ceil(MOST_THREADS),
        false => 1,
    };
    map_in_shares(items, least_share, work)
}

fn map_in_shares<T: Sync, R: Send>(
    items: &[T],
    least_share: usize,
    work: impl Fn(&T) -> R + Send + Sync,
) -> Vec<R> {
    if items.len() > least_share {
        #[cfg(feature = "parallel")]
        return items
            .par_iter()
            .with_min_len(least_share)
            .map(work)
            .collect();
    }
    items.iter().map(work).collect()
}

/// What these locks guard stays usable after a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
