//! Text that is kept for long and read seldom.

use std::sync::Arc;

/// Compressed, since a status says nearly the same of each child. Equal texts give equal bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PackedText(Arc<[u8]>);

impl PackedText {
    pub fn new(text: &str) -> Self {
        Self(lz4_flex::block::compress_prepend_size(text.as_bytes()).into())
    }

    pub fn unpack(&self) -> String {
        let bytes =
            lz4_flex::block::decompress_size_prepended(&self.0).expect("what was compressed can be decompressed");
        String::from_utf8(bytes).expect("it was text")
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn packing_keeps_the_text_and_equality(a in "(abcde|æøå|\"){0,40}", b in "(abcde|æøå|\"){0,2}") {
            prop_assert_eq!(&PackedText::new(&a).unpack(), &a);
            prop_assert_eq!(PackedText::new(&a), PackedText::new(&a));
            prop_assert_eq!(PackedText::new(&a) == PackedText::new(&b), a == b);
        }
    }
}
