//! The little that is kept of a Secret, which can itself be 1 MiB.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::*;
use serde_json::Value;

/// The keys of which plans ask only whether they are filled.
const TLS_KEYS: [&str; 2] = ["tls.crt", "tls.key"];
/// The API server puts no limit on a Secret's type. Those that plans look for are far shorter.
const MAX_TYPE_CHARS: usize = 64;
/// Of a value that is held for as long as a plan reads it. They are URLs, ids and logins of at most a few KiB.
const MAX_VALUE_BYTES: usize = 16 * 1024;

/// What is held of a Secret.
#[derive(Default, PartialEq)]
pub struct SecretFacts {
    pub kind: String,
    /// Those of the TLS keys and of the keys asked for that are not empty.
    pub filled: BTreeSet<String>,
    /// Only those that were asked for.
    pub values: BTreeMap<String, String>,
}

impl std::fmt::Debug for SecretFacts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("SecretFacts").field("filled", &self.filled).finish_non_exhaustive()
    }
}

impl SecretFacts {
    /// From a Secret as it is stored, or as it is written in a manifest.
    pub fn of(secret: &Value, keys: &[String]) -> Self {
        let kind = secret["type"].as_str().unwrap_or("Opaque").chars().take(MAX_TYPE_CHARS).collect();
        let mut facts = Self { kind, ..Self::default() };
        for key in keys.iter().map(String::as_str).chain(TLS_KEYS) {
            let plain = secret["stringData"][key].as_str().map(Vec::from);
            let Some(bytes) = plain.or_else(|| BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()) else {
                continue;
            };
            if !bytes.is_empty() {
                facts.filled.insert(key.into());
            }
            if keys.iter().any(|asked| asked == key) {
                facts.values.insert(key.into(), String::from_utf8_lossy(&bytes).into());
            }
        }
        facts
    }

    /// Says which value is too large to hold, if one is.
    pub(super) fn check_size(&self) -> Result<(), String> {
        match self.values.iter().find(|(_, value)| value.len() > MAX_VALUE_BYTES) {
            Some((key, _)) => Err(format!("has more than {MAX_VALUE_BYTES} bytes under the key {key}")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_is_kept_that_was_not_asked_for_and_no_large_value() {
        let secret = json!({
            "type": "t".repeat(1000),
            "data": {"asked": "YQ==", "other": "YQ==", "tls.key": "YQ==", "tls.crt": ""},
            "stringData": {"large": "x".repeat(MAX_VALUE_BYTES + 1)},
        });
        let facts = SecretFacts::of(&secret, &["asked".into()]);
        assert_eq!(facts.kind.len(), MAX_TYPE_CHARS);
        assert_eq!(facts.filled, ["asked".into(), "tls.key".into()].into());
        assert_eq!(facts.values, [("asked".into(), "a".into())].into());
        assert_eq!(facts.check_size(), Ok(()));
        let refusal = SecretFacts::of(&secret, &["large".into()]).check_size();
        assert_eq!(refusal, Err("has more than 16384 bytes under the key large".into()));
    }
}
