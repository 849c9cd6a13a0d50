//! Kafka's variable-length integers.
//!
//! As in Kafka, padded encodings are accepted and surplus bits of the last byte are dropped.

use super::rarely;

const INT_BYTES: usize = 5;
const LONG_BYTES: usize = 10;

/// Bytes that are being read. Advancing moves one index, where a slice would move two words.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) at: usize,
}

impl<'a> Input<'a> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// What has not been taken.
    #[inline(always)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let start = self.at;
        self.at += length;
        self.bytes.get(start..self.at)
    }

    /// Takes a zigzag varint.
    #[inline(always)]
    pub(crate) fn int(&mut self) -> Option<i32> {
        let raw = self.zigzag()?;
        if raw & 1 == 1 {
            rarely();
            return Some(!(raw >> 1) as i32);
        }
        Some((raw >> 1) as i32)
    }

    /// Takes a zigzag varlong.
    #[inline(always)]
    pub(crate) fn long(&mut self) -> Option<i64> {
        let raw = self.unsigned::<LONG_BYTES>()?;
        Some((raw >> 1) as i64 ^ -((raw & 1) as i64))
    }

    /// Takes a zigzag varint without decoding it: odd values are negative, even ones are doubled.
    #[inline(always)]
    pub(crate) fn zigzag(&mut self) -> Option<u32> {
        self.unsigned::<INT_BYTES>().map(|raw| raw as u32)
    }

    /// One and two bytes are the common cases. A call for the rest would cost every case registers.
    #[inline(always)]
    fn unsigned<const MOST: usize>(&mut self) -> Option<u64> {
        let first = u64::from(self.byte()?);
        if first < 0x80 {
            return Some(first);
        }
        let second = u64::from(self.byte()?);
        if second < 0x80 {
            return Some(first + (second << 7) - 0x80);
        }
        rarely();
        let mut value = first + (second << 7) - 0x80;
        let mut shift = 14;
        while shift < 7 * MOST {
            let byte = u64::from(self.byte()?);
            // This takes off the last byte's continuation bit as it adds the new byte.
            value = value.wrapping_add(byte.wrapping_sub(1) << shift);
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(bytes: &[u8]) -> Option<i32> {
        Input::new(bytes).int()
    }

    #[test]
    fn reads_the_extremes() {
        assert_eq!(int(&[0xfe, 0xff, 0xff, 0xff, 0x0f]), Some(i32::MAX));
        assert_eq!(int(&[0xff, 0xff, 0xff, 0xff, 0x0f]), Some(i32::MIN));
        let mut lowest = [0xff; 10];
        lowest[9] = 1;
        assert_eq!(Input::new(&lowest).long(), Some(i64::MIN));
    }

    #[test]
    fn accepts_padding_and_drops_surplus_bits() {
        assert_eq!(int(&[0x82, 0x80, 0x00]), Some(1));
        assert_eq!(int(&[0x82, 0x80, 0x80, 0x80, 0x70]), Some(1));
    }

    #[test]
    fn refuses_endless_and_cut_encodings() {
        assert_eq!(int(&[0x80, 0x80, 0x80, 0x80, 0x80, 0x00]), None);
        assert_eq!(Input::new(&[0x80; 11]).long(), None);
        assert_eq!(int(&[0x80, 0x80]), None);
    }
}
