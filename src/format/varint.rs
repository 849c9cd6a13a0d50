//! Kafka's variable-length integers.
//!
//! As in Kafka, padded encodings are accepted and surplus bits of the last byte are dropped.

const INT_BYTES: usize = 5;
const LONG_BYTES: usize = 10;

/// Takes a zigzag varint off the front of `input`.
#[inline(always)]
pub(crate) fn int(input: &mut &[u8]) -> Option<i32> {
    let raw = unsigned::<INT_BYTES>(input)? as u32;
    Some((raw >> 1) as i32 ^ -((raw & 1) as i32))
}

/// Takes a zigzag varlong off the front of `input`.
#[inline(always)]
pub(crate) fn long(input: &mut &[u8]) -> Option<i64> {
    let raw = unsigned::<LONG_BYTES>(input)?;
    Some((raw >> 1) as i64 ^ -((raw & 1) as i64))
}

/// Takes a zigzag varint without decoding it: odd values are negative, even ones are doubled.
#[inline(always)]
pub(crate) fn zigzag(input: &mut &[u8]) -> Option<u32> {
    unsigned::<INT_BYTES>(input).map(|raw| raw as u32)
}

#[inline(always)]
fn unsigned<const MOST: usize>(input: &mut &[u8]) -> Option<u64> {
    let (&first, rest) = input.split_first()?;
    if first < 0x80 {
        *input = rest;
        return Some(first.into());
    }
    let (&second, rest) = rest.split_first()?;
    if second < 0x80 {
        *input = rest;
        return Some(u64::from(first & 0x7f) | u64::from(second) << 7);
    }
    let (value, length) = many_bytes(input, MOST);
    *input = input.get(length..)?;
    Some(value)
}

/// The value and its length, which is past any slice's end if the encoding is invalid.
#[cold]
fn many_bytes(input: &[u8], most: usize) -> (u64, usize) {
    let mut value = 0;
    for (index, &byte) in input.iter().take(most).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return (value, index + 1);
        }
    }
    (0, usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_extremes() {
        assert_eq!(
            int(&mut &[0xfe, 0xff, 0xff, 0xff, 0x0f][..]),
            Some(i32::MAX)
        );
        assert_eq!(
            int(&mut &[0xff, 0xff, 0xff, 0xff, 0x0f][..]),
            Some(i32::MIN)
        );
        let mut lowest = [0xff; 10];
        lowest[9] = 1;
        assert_eq!(long(&mut &lowest[..]), Some(i64::MIN));
    }

    #[test]
    fn accepts_padding_and_drops_surplus_bits() {
        assert_eq!(int(&mut &[0x82, 0x80, 0x00][..]), Some(1));
        assert_eq!(int(&mut &[0x82, 0x80, 0x80, 0x80, 0x70][..]), Some(1));
    }

    #[test]
    fn refuses_endless_and_cut_encodings() {
        assert_eq!(int(&mut &[0x80, 0x80, 0x80, 0x80, 0x80, 0x00][..]), None);
        assert_eq!(long(&mut &[0x80; 11][..]), None);
        assert_eq!(int(&mut &[0x80, 0x80][..]), None);
    }
}
