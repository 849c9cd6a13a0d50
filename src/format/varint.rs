//! Kafka's variable-length integers.
//!
//! As in Kafka, padded encodings are accepted and surplus bits of the last byte are dropped.

/// The bytes still to be read. Advancing it moves one pointer, where a slice would move two.
pub(crate) type Input<'a> = std::slice::Iter<'a, u8>;

const INT_BYTES: usize = 5;
const LONG_BYTES: usize = 10;

/// Takes a zigzag varint off the front of `input`.
#[inline(always)]
pub(crate) fn int(input: &mut Input<'_>) -> Option<i32> {
    let raw = zigzag(input)?;
    if raw & 1 == 1 {
        rarely();
        return Some(!(raw >> 1) as i32);
    }
    Some((raw >> 1) as i32)
}

/// Takes a zigzag varlong off the front of `input`.
#[inline(always)]
pub(crate) fn long(input: &mut Input<'_>) -> Option<i64> {
    let raw = unsigned::<LONG_BYTES>(input)?;
    Some((raw >> 1) as i64 ^ -((raw & 1) as i64))
}

/// Takes a zigzag varint without decoding it: odd values are negative, even ones are doubled.
#[inline(always)]
pub(crate) fn zigzag(input: &mut Input<'_>) -> Option<u32> {
    unsigned::<INT_BYTES>(input).map(|raw| raw as u32)
}

/// One and two bytes are the common cases. A call for the rest would cost every case registers.
#[inline(always)]
fn unsigned<const MOST: usize>(input: &mut Input<'_>) -> Option<u64> {
    let first = u64::from(*input.next()?);
    if first < 0x80 {
        return Some(first);
    }
    let second = u64::from(*input.next()?);
    if second < 0x80 {
        return Some(first + (second << 7) - 0x80);
    }
    rarely();
    let mut value = first + (second << 7) - 0x80;
    let mut shift = 14;
    while shift < 7 * MOST {
        let byte = u64::from(*input.next()?);
        // This takes off the last byte's continuation bit as it adds the new byte.
        value = value.wrapping_add(byte.wrapping_sub(1) << shift);
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
    None
}

/// Marks a path as unlikely.
#[cold]
#[inline(always)]
pub(crate) fn rarely() {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_extremes() {
        assert_eq!(
            int(&mut [0xfe, 0xff, 0xff, 0xff, 0x0f].iter()),
            Some(i32::MAX)
        );
        assert_eq!(
            int(&mut [0xff, 0xff, 0xff, 0xff, 0x0f].iter()),
            Some(i32::MIN)
        );
        let mut lowest = [0xff; 10];
        lowest[9] = 1;
        assert_eq!(long(&mut lowest.iter()), Some(i64::MIN));
    }

    #[test]
    fn accepts_padding_and_drops_surplus_bits() {
        assert_eq!(int(&mut [0x82, 0x80, 0x00].iter()), Some(1));
        assert_eq!(int(&mut [0x82, 0x80, 0x80, 0x80, 0x70].iter()), Some(1));
    }

    #[test]
    fn refuses_endless_and_cut_encodings() {
        assert_eq!(int(&mut [0x80, 0x80, 0x80, 0x80, 0x80, 0x00].iter()), None);
        assert_eq!(long(&mut [0x80; 11].iter()), None);
        assert_eq!(int(&mut [0x80, 0x80].iter()), None);
    }
}
