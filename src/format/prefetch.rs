//! Cache hints.
#![allow(unsafe_code)]

pub(crate) const LINE: usize = 64;
/// Above this, records leave too little time between them to ask for their own successors.
const LARGE_RECORD: usize = 7 * LINE;
/// The distance at which [`ahead`] leaves it all to the checksum.
const NOWHERE: usize = 0;

/// Whether `count` records in `size` bytes are large, so that their checksum calls [`all_ahead`].
#[inline(always)]
pub(crate) fn are_large(size: usize, count: u32) -> bool {
    size as u64 > u64::from(count) * LARGE_RECORD as u64
}

/// Asks for as many bytes as `record` holds, `distance` further on.
///
/// Called once a record, this streams later batches in while the current one is decoded.
#[inline(always)]
pub(crate) fn ahead(record: &[u8], distance: usize) {
    let lines = |range: std::ops::Range<usize>| {
        range.for_each(|index| {
            line(
                record
                    .as_ptr()
                    .wrapping_add(distance)
                    .wrapping_add(index * LINE),
            )
        });
    };
    if record.len() <= 4 * LINE {
        lines(0..4);
    } else {
        super::rarely();
        if record.len() <= LARGE_RECORD {
            lines(0..LARGE_RECORD / LINE);
        } else if distance != NOWHERE {
            lines(0..record.len().min(4 * LARGE_RECORD).div_ceil(LINE));
        }
    }
}

/// Asks for as many bytes as `piece` holds, a few pages further on.
#[inline(always)]
pub(crate) fn all_ahead(piece: &[u8]) {
    const DISTANCE: usize = 12 << 10;
    piece
        .chunks(LINE)
        .for_each(|part| line(part.as_ptr().wrapping_add(DISTANCE)));
}

/// Asks for a value's own bytes.
#[cfg(feature = "state")]
#[inline(always)]
pub(crate) fn value<T: ?Sized>(value: &T) {
    let start: *const u8 = std::ptr::from_ref(value).cast();
    let before = start.addr() % LINE;
    (0..before + size_of_val(value))
        .step_by(LINE)
        .for_each(|at| line(start.wrapping_sub(before).wrapping_add(at)));
}

/// The distance from `payload`, which may be decompressed, to a batch or two past the end of `batch`.
/// If its `count` records are large, it is [`NOWHERE`].
#[inline(always)]
pub(crate) fn distance(batch: &[u8], payload: &[u8], count: i32) -> usize {
    if are_large(payload.len(), count as u32) {
        return NOWHERE;
    }
    let target = batch
        .as_ptr()
        .addr()
        .wrapping_add(2 * batch.len())
        .wrapping_add(4096);
    target.wrapping_sub(payload.as_ptr().addr())
}

#[inline(always)]
fn line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
