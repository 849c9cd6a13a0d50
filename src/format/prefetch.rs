//! Cache hints.
#![allow(unsafe_code)]

const LINE: usize = 64;

/// Asks for the cache line `distance` bytes past the start of `bytes`.
#[inline(always)]
pub(crate) fn line(bytes: &[u8], distance: usize) {
    let address = bytes.as_ptr().wrapping_add(distance);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for about as many bytes as `bytes` holds, `distance` further on.
///
/// Called once a record, this streams the next batch in while the current one is decoded.
#[inline(always)]
pub(crate) fn ahead(bytes: &[u8], distance: usize) {
    const LINES_AT_ONCE: usize = 4;
    const MOST_BYTES: usize = 4096;
    let mut done = 0;
    loop {
        for _ in 0..LINES_AT_ONCE {
            line(bytes, distance + done);
            done += LINE;
        }
        if done >= bytes.len().min(MOST_BYTES) {
            return;
        }
    }
}
