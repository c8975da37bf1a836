//! Quantities as the API server stores them: `0.5` is `500m`, and `1.5Gi` is `1536Mi`.

use skiperator_crds::Quantity;

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANOS: u128 = 1_000_000_000;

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

/// Rounds up to a multiple of `step` billionths.
fn respell(text: &str, step: u128) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (number, suffix) =
        unsigned.split_at(unsigned.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // The parser below would take a second sign.
    if number.contains('+') {
        return None;
    }
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let binary = BINARY.iter().position(|known| *known == suffix).filter(|power| *power > 0);
    let decimal = DECIMAL.iter().position(|known| *known == suffix);
    let exponent: i32 = match (binary, decimal) {
        (Some(_), _) => 0,
        (_, Some(index)) => index as i32 * 3 - 9,
        _ => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
    };
    let digits = digits.checked_mul(1 << (10 * binary.unwrap_or(0)))?;
    let shift = exponent.checked_add(9)?.checked_sub(fraction.len().try_into().ok()?)?;
    let power = 10u128.checked_pow(shift.unsigned_abs())?;
    let exact = if shift < 0 { digits.div_ceil(power) } else { digits.checked_mul(power)? };
    let nanos = exact.checked_next_multiple_of(step)?;
    if nanos == 0 {
        return Some("0".into());
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    if binary.is_some() && nanos % NANOS == 0 && nanos >= 1024 * NANOS {
        let (value, power) = reduce(nanos / NANOS, 1024, BINARY.len());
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
