//! A hash of JSON that is the same in every process and release, and so can be stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The default matches nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Keys are sorted, as `serde_json` keeps them.
    pub fn of(value: &Value) -> Self {
        let hash = Sha256::digest(serde_json::to_vec(value).expect("a JSON value can be written"));
        Self(hash.iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        format!("{:016x}", fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

/// Removes the field at a JSON pointer, if there is one.
pub fn remove(value: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    let fields = value.pointer_mut(parent)?.as_object_mut()?;
    if key.contains('~') { fields.remove(&key.replace("~1", "/")) } else { fields.remove(key) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored fingerprints would all look like edits if this changed.
    #[test]
    fn it_is_the_start_of_the_sha_256_of_compact_json_with_sorted_keys() {
        let value: Value = serde_json::from_str(r#"{"b": [2], "a": 1}"#).unwrap();
        assert_eq!(String::from(Fingerprint::of(&value)), "0855bfc20eb6cfaa");
    }
}
