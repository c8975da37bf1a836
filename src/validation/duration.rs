//! Durations, as the programs that read them have it.

use std::sync::LazyLock;

use regex::Regex;

/// A duration in Go's syntax, such as `1m30s` or `-1.5h`.
pub fn nanos(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let (is_numeric, mut total) = (|c: char| c.is_ascii_digit() || c == '.', 0.0);
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let scale = match unit {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * scale;
        rest = after;
        if rest.is_empty() {
            let signed = if text.starts_with('-') { -total } else { total };
            return (total < i64::MAX as f64).then_some(signed.round() as i64);
        }
    }
}

/// A schema's `format: duration` also takes any text that has a number and a unit in it, such as `3 days`.
pub fn fits_schema(text: &str) -> bool {
    static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
        let words = "nano|micro|milli|sec|min|hour|day|week";
        Regex::new(&format!(r"(?i)[0-9]\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)([^a-zµ]|$)|{words})")).expect("a pattern")
    });
    nanos(text).is_some() || LOOSE.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_takes_numbers_with_units_and_a_bare_zero() {
        let read = ["0", "1m30s", "-1.5ms", ".5s", "", "5", "1d", "1 s", "s", "1s5", "9999999h"].map(nanos);
        assert_eq!(read[..4], [0, 90_000_000_000, -1_500_000, 500_000_000].map(Some));
        assert_eq!(read[4..], [None; 7]);
    }
}
