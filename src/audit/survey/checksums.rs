//! The checksum of any range of a file in constant time.
//!
//! Damaged or crafted bytes can hold a plausible header every few bytes, each claiming most of the
//! file. A CRC is linear, so that of a range follows from those of the two prefixes that end at its
//! ends, and the file needs to be read only once.

use std::ops::Range;

use super::reader::{Reader, Source};
use crate::disk::pieces;
use crate::format::checksum::{CASTAGNOLI, Checksum, IEEE, times_x};
use crate::format::frame::{self, Frame};

/// The distance between the prefixes that are remembered.
const STRIDE: usize = 1 << 10;

pub(super) struct Checksums<'a> {
    /// For the starts and for the ends of ranges, which each tend to lie close together.
    readers: [Reader<'a>; 2],
    /// For magic 0 and 1, and for magic 2.
    tables: [Prefixes; 2],
}

#[derive(Default)]
struct Prefixes {
    origin: u64,
    /// The checksum from the origin up to each multiple of the stride.
    sums: Vec<u32>,
    /// What a checksum is multiplied by when 1, 2, 4 and so on bytes follow.
    shifts: Vec<u32>,
}

impl<'a> Checksums<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self {
            readers: [source; 2].map(Reader::new),
            tables: Default::default(),
        }
    }

    /// Both checksums of the batch that starts with `head` at `position`, if it had this frame.
    pub(super) fn of(&mut self, frame: Frame, head: &[u8; frame::HEADER], at: u64) -> Checksum {
        let covered = at + frame.covered_from() as u64..at + frame.size as u64;
        Checksum {
            stored: frame.stored_checksum(head),
            computed: self.of_range(frame, covered),
        }
    }

    fn of_range(&mut self, frame: Frame, range: Range<u64>) -> u32 {
        let kind = usize::from(frame.magic == 2);
        let (table, polynomial) = (&mut self.tables[kind], [IEEE, CASTAGNOLI][kind]);
        if !(table.origin..table.origin + (table.sums.len() * STRIDE) as u64).contains(&range.start)
        {
            (table.origin, table.sums) = (range.start, vec![0]);
        }
        let before = table.up_to(range.start, frame, &mut self.readers[0]);
        let through = table.up_to(range.end, frame, &mut self.readers[1]);
        through ^ table.shifted(before, range.end - range.start, polynomial)
    }
}

/// As [`Checksums::of`], but each byte leaves the page cache as soon as it has been read.
pub(super) fn streamed(
    source: &Source,
    frame: Frame,
    head: &[u8],
    position: u64,
) -> Option<Checksum> {
    let source = Source::of(source.segment.clone());
    let read = |buffer: &mut [u8], at: u64| {
        source.pass(at);
        Ok(source.fill(buffer, at))
    };
    pieces::checksum(frame, (head, position), read).ok()?
}

impl Prefixes {
    fn up_to(&mut self, position: u64, frame: Frame, reader: &mut Reader<'_>) -> u32 {
        let distance = (position - self.origin) as usize;
        let (whole, rest) = (distance / STRIDE, distance % STRIDE);
        for known in self.sums.len() - 1..whole {
            let bytes = reader.until(self.origin + (known * STRIDE) as u64, STRIDE, position);
            let sum = frame.append_checksum(self.sums[known], &bytes[..bytes.len().min(STRIDE)]);
            self.sums.push(sum);
        }
        let bytes = reader.until(position - rest as u64, rest, position + 4 * STRIDE as u64);
        frame.append_checksum(self.sums[whole], &bytes[..bytes.len().min(rest)])
    }

    /// What `sum` contributes to a checksum that goes on over `length` more bytes.
    fn shifted(&mut self, sum: u32, length: u64, polynomial: u32) -> u32 {
        const X_TO_THE_8: u32 = 1 << 23;
        let times = |left, right| multiply(left, right, polynomial);
        if self.shifts.is_empty() {
            let squares = std::iter::successors(Some(X_TO_THE_8), |&x| Some(times(x, x)));
            self.shifts = squares.take(u64::BITS as usize).collect();
        }
        let bits = self.shifts.iter().enumerate();
        bits.filter(|(bit, _)| length >> bit & 1 == 1)
            .fold(sum, |sum, (_, &shift)| times(sum, shift))
    }
}

/// The product of two bit-reflected remainders.
fn multiply(mut left: u32, mut right: u32, polynomial: u32) -> u32 {
    let mut product = 0;
    while left != 0 {
        product ^= right * (left >> 31);
        right = times_x(right, 1, polynomial);
        left <<= 1;
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_has_the_checksum_of_its_bytes() {
        let bytes: Vec<u8> = (0..20_000u32).map(|n| (n * n / 7) as u8).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), &bytes).unwrap();
        let source = Source::open(file.path()).unwrap();
        let mut checksums = Checksums::new(&source);
        let ranges = [500..501, 700..9000, 1524..2548, 3..20_000, 19_000..19_000];
        for magic in [1, 2] {
            let frame = Frame { size: 0, magic };
            for range in ranges.clone() {
                let expected = frame.append_checksum(0, &bytes[range.clone()]);
                let range = range.start as u64..range.end as u64;
                assert_eq!(checksums.of_range(frame, range), expected);
            }
        }
    }
}
