//! Shortcuts through a record that is laid out as most are.
//!
//! The record loop is bound by its instruction count, and each of these tests several fields at
//! once. They judge nothing: whatever they decline is read field by field.

use super::rarely;
use super::record::Front;
use super::varint::Input;

const MOST_IN_ONE_BYTE: usize = 63;

/// Binds a pattern or declines. With the hint on each exit, the way through is one straight line.
macro_rules! usually {
    ($pattern:pat = $value:expr) => {
        let $pattern = $value else {
            rarely();
            return None;
        };
    };
}

/// The front of a record of 64 to 8191 bytes whose deltas and key length are below 64.
#[inline(always)]
pub(super) fn front(input: &[u8]) -> Option<Front<'_>> {
    // Two bytes of length, the attributes, and a byte each for timestamp, offset and key length.
    const CONTINUATIONS_AND_SIGNS: u64 =
        u64::from_le_bytes([0x81, 0x80, 0, 0x81, 0x81, 0x80, 0, 0]);
    const KEY_IS_NULL: u64 = u64::from_le_bytes([0, 0, 0, 0, 0, 1, 0, 0]);

    usually!(Some(word) = input.first_chunk());
    let word = u64::from_le_bytes(*word);
    usually!(0x80 = word & CONTINUATIONS_AND_SIGNS);
    let number_at = |byte: u32| (word >> (8 * byte + 1) & 0x3f) as usize;
    let length = number_at(0) | (word >> 2 & 0x1fc0) as usize;
    usually!(Some((bytes, after)) = input.split_at_checked(2 + length));
    let mut fields = Input { bytes, at: 6 };
    let key = if word & KEY_IS_NULL == 0 {
        usually!(Some(key) = fields.take(number_at(5)));
        Some(key)
    } else {
        rarely();
        // Only a padded length can be this short.
        fields.take(0)?;
        None
    };
    Some(Front {
        timestamp: number_at(3) as i64,
        offset: number_at(4) as i64,
        key,
        fields,
        after,
    })
}

/// A value below 8 KiB that no header follows. Its length is then known, and only compared.
#[inline(always)]
pub(super) fn last_value(fields: Input<'_>) -> Option<&[u8]> {
    usually!([sized @ .., 0] = &fields.bytes[fields.at..]);
    if sized.len() <= MOST_IN_ONE_BYTE + 1 {
        rarely();
        let (&stored, value) = sized.split_first()?;
        return (usize::from(stored) == 2 * value.len()).then_some(value);
    }
    let (stored, value) = sized.split_first_chunk()?;
    let zigzag = 2 * value.len();
    let in_two_bytes = zigzag + (zigzag & !0x7f) + 0x80;
    // A second byte that is continued makes the stored number negative, and so unequal.
    usually!(true = i16::from_le_bytes(*stored) as usize == in_two_bytes);
    Some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn byte() -> impl Strategy<Value = u8> {
        prop_oneof![3 => (0..64u8).prop_map(|n| 2 * n), 1 => 0..4u8, 1 => any::<u8>()]
    }

    fn parts(front: Front<'_>) -> impl PartialEq + std::fmt::Debug {
        let Input { bytes, at } = front.fields;
        (
            front.timestamp,
            front.offset,
            front.key,
            bytes,
            at,
            front.after,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn a_usual_front_is_the_same_field_by_field(
            low in byte(), high in 0..3u8, fields in [byte(), byte(), byte(), byte()], size in 0..200usize,
        ) {
            let mut input = [&[low | 0x80, high][..], &fields].concat();
            input.extend((0..size).map(|index| index as u8));
            if let Some(usual) = front(&input) {
                prop_assert_eq!(Ok(parts(usual)), Front::parse(&input).map(parts));
            }
        }
    }

    #[test]
    fn a_front_is_usual_with_or_without_a_key() {
        for (length, key) in [(4, Some(&[7u8, 7][..])), (1, None)] {
            let input = [&[0x82, 1, 0, 10, 12, length][..], &[7; 61]].concat();
            let front = front(&input).unwrap();
            assert_eq!((front.timestamp, front.offset, front.key), (5, 6, key));
        }
    }

    #[test]
    fn a_last_value_is_taken_only_for_its_own_length() {
        for size in [
            3, 4, 64, 65, 66, 67, 203, 8194, 8195, 16_386, 16_387, 40_000,
        ] {
            let (mut bytes, mut taken) = (vec![0; size], 0);
            for stored in 0..=u16::MAX {
                bytes[..2].copy_from_slice(&stored.to_le_bytes());
                let mut input = Input::new(&bytes);
                if let Some(value) = last_value(input) {
                    assert_eq!(input.int(), Some(value.len() as i32));
                    assert_eq!(
                        (input.take(value.len()), input.rest()),
                        (Some(value), &[0][..])
                    );
                    taken += 1;
                }
            }
            assert_eq!(taken > 0, size <= 8194, "{size}");
        }
        assert_eq!(last_value(Input::new(&[2, 7, 2])), None);
    }
}
