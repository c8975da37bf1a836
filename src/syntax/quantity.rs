//! Quantities as the API server stores them: `0.5` is `500m`, and `1.5Gi` is `1536Mi`.

use skiperator_crds::Quantity;

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Billionths in one.
pub const NANOS: i128 = 1_000_000_000;

/// The stored spelling. Text that is no quantity, or an absurd one, is left for the API server to judge.
pub fn canonical(quantity: &Quantity) -> String {
    let text = quantity.0.to_string();
    respell(&text, 1).unwrap_or(text)
}

/// The stored spelling of a request or a limit, which the API server also rounds up to thousandths.
pub fn canonical_resource(quantity: &Quantity) -> String {
    let text = quantity.0.to_string();
    respell(&text, 1_000_000).unwrap_or(text)
}

/// The amount in billionths. Unset for text that is no quantity, or an absurd one.
pub fn nanos(text: &str) -> Option<i128> {
    let size = i128::try_from(Written::parse(text)?.nanos()?).ok()?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// Whether the API server can read it.
pub fn is_valid(text: &str) -> bool {
    Written::parse(text).is_some()
}

/// What to say of text that is no quantity.
pub fn cure(text: &str) -> String {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let letter = ["B", "IB", "I", ""].iter().filter_map(|end| unit.strip_suffix(end)).find(|letter| letter.len() == 1);
    match letter.filter(|letter| "KMGTP".contains(letter) && is_valid(number)) {
        Some(letter) => {
            let decimal = letter.replace('K', "k");
            format!("{text:?} is not a quantity; write {number}{decimal} or {number}{letter}i")
        }
        None => format!("{text:?} is not a quantity; write one like 250m, 2, 512Mi or 1G"),
    }
}

/// A quantity without its sign.
struct Written<'a> {
    whole: &'a str,
    fraction: &'a str,
    /// Positions in [`BINARY`] and [`DECIMAL`]. With neither, it has an exponent.
    binary: Option<usize>,
    decimal: Option<usize>,
    exponent: i32,
}

impl<'a> Written<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit()) {
            return None;
        }
        let binary = BINARY.iter().position(|known| *known == suffix).filter(|power| *power > 0);
        let decimal = DECIMAL.iter().position(|known| *known == suffix);
        let exponent = match (binary, decimal) {
            (Some(_), _) => 0,
            (_, Some(index)) => index as i32 * 3 - 9,
            _ => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
        };
        Some(Self { whole, fraction, binary, decimal, exponent })
    }

    fn nanos(&self) -> Option<u128> {
        let digits: u128 = format!("{}{}", self.whole, self.fraction).parse().ok()?;
        let digits = digits.checked_mul(1 << (10 * self.binary.unwrap_or(0)))?;
        let shift = self.exponent.checked_add(9)?.checked_sub(self.fraction.len().try_into().ok()?)?;
        let power = 10u128.checked_pow(shift.unsigned_abs())?;
        if shift < 0 { Some(digits.div_ceil(power)) } else { digits.checked_mul(power) }
    }
}

/// Rounds up to a multiple of `step` billionths.
fn respell(text: &str, step: u128) -> Option<String> {
    let written = Written::parse(text)?;
    let (binary, decimal, one) = (written.binary, written.decimal, NANOS.unsigned_abs());
    let nanos = written.nanos()?.checked_next_multiple_of(step)?;
    if nanos == 0 {
        return Some("0".into());
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    if binary.is_some() && nanos % one == 0 && nanos >= 1024 * one {
        let (value, power) = reduce(nanos / one, 1024, BINARY.len());
        return Some(format!("{sign}{value}{}", BINARY[power]));
    }
    let (value, power) = reduce(nanos, 1000, DECIMAL.len());
    Some(match binary.or(decimal).is_none() && power != 3 {
        true => format!("{sign}{value}e{}", power as i32 * 3 - 9),
        false => format!("{sign}{value}{}", DECIMAL[power]),
    })
}

fn reduce(mut value: u128, base: u128, suffixes: usize) -> (u128, usize) {
    let mut power = 0;
    while value.is_multiple_of(base) && power + 1 < suffixes {
        (value, power) = (value / base, power + 1);
    }
    (value, power)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn spellings_match_the_api_server() {
        let cases = [
            ("0.5", "500m"),
            ("1", "1"),
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("0.25Gi", "256Mi"),
            ("1024Mi", "1Gi"),
            ("128M", "128M"),
            ("2000", "2k"),
            ("0.1Gi", "107374182400m"),
            ("0.5Ki", "512"),
            ("12e6", "12e6"),
            ("1e4", "10e3"),
            ("0.0001", "1m"),
            ("0Mi", "0"),
        ];
        for (typed, stored) in cases {
            assert_eq!(respell(typed, 1_000_000).as_deref(), Some(stored), "{typed}");
        }
    }

    #[test]
    fn a_misplaced_sign_is_left_for_the_api_server_to_refuse() {
        for typed in [".+5Ki", "++1", "-+1"] {
            assert_eq!(respell(typed, 1), None, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn respelling_twice_changes_nothing(text in r"[0-9]{1,5}(\.[0-9]{1,4})?(m|k|M|G|Mi|Gi|e[0-9])?") {
            let once = respell(&text, 1).unwrap();
            // A binary amount that is stored as plain digits reads back as a decimal one.
            prop_assume!(!text.ends_with('i') || once.ends_with('i'));
            prop_assume!(!text.contains('e') || once.contains('e'));
            prop_assert_eq!(respell(&once, 1), Some(once));
        }

        #[test]
        fn no_text_panics(text in r"[-+0-9.eEKMi]{0,50}") {
            prop_assert_ne!(respell(&text, 1), Some(String::new()));
        }
    }
}
