//! Quantities with the wrong unit, or without one.

use skiperator_crds::Resources;

use super::warn;
use crate::{
    plan::findings::Findings,
    syntax::quantity::{self, NANOS},
};

/// Few nodes have this many, and it is the smallest amount that people commonly write in thousandths.
const TOO_MANY_CORES: i128 = 100;
/// No container starts in less, and no volume is that small.
const TOO_FEW_BYTES: i128 = 1 << 20;

/// `field` is the path of what has the resources.
pub(super) fn check(findings: &mut Findings, field: &str, resources: Option<&Resources>) {
    let Some(Resources { limits, requests }) = resources else { return };
    for (list, amounts) in [("limits", limits), ("requests", requests)] {
        for (name, amount) in amounts {
            if let Some(message) = doubt(name, &amount.0.to_string()) {
                warn(findings, format!("{field}.resources.{list}.{name}"), message);
            }
        }
    }
}

fn doubt(resource: &str, text: &str) -> Option<String> {
    let nanos = quantity::nanos(text).filter(|nanos| *nanos > 0)?;
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    match (resource, &text[number.len()..]) {
        ("cpu", _) if nanos >= TOO_MANY_CORES * NANOS => {
            Some(format!("{text} is {} whole cores; did you mean {number}m?", nanos / NANOS))
        }
        ("memory" | "ephemeral-storage" | "storage", unit) if nanos < TOO_FEW_BYTES * NANOS => match unit {
            "m" => Some(format!("{text} is in thousandths of a byte; did you mean {number}Mi?")),
            "" => Some(format!("{text} is in bytes; did you mean {number}Mi or {number}Gi?")),
            _ => None,
        },
        _ => None,
    }
}
