//! JSON that stays text. A tree of small values takes thirty times the room, and the webhooks touch only a few fields.

use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

/// The limit of Go's JSON parser, and so of all that the API server stores.
const MAX_DEPTH: usize = 10_000;
/// The longest string that is ever copied out. The longest that matters is a label's key, of 317 bytes.
const MAX_STRING: usize = 1024;

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug)]
pub struct Raw<'a>(&'a [u8]);

impl<'a> Raw<'a> {
    pub const NULL: Self = Self(b"null");

    pub fn parse(text: &'a [u8]) -> Result<Self, String> {
        // serde_json has no such limit on what it skips, and keeps a byte for each level.
        if is_too_deep(text) {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let value: &RawValue = serde_json::from_slice(text).map_err(|error| error.to_string())?;
        Ok(Self(value.get().as_bytes()))
    }

    pub fn text(self) -> &'a [u8] {
        self.0
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with(b"\"")
    }

    /// `None` for a long string too.
    pub fn short_string(self) -> Option<String> {
        (self.0.len() <= MAX_STRING).then(|| serde_json::from_slice(self.0).ok())?
    }

    /// The items, if it is an array.
    pub fn items(self) -> Option<Values<'a>> {
        self.0.strip_prefix(b"[").map(Values)
    }

    /// The keys and their values, if it is an object, and otherwise none.
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut values = Values(self.0.strip_prefix(b"{").unwrap_or_default());
        std::iter::from_fn(move || Some((values.next()?, values.next()?)))
    }

    /// The values of some fields, in one pass. Of two fields with one name the last counts, as in a tree.
    pub fn pick<const N: usize>(self, names: [&str; N]) -> [Option<Self>; N] {
        let mut picked = [None; N];
        for (key, value) in self.fields() {
            if let Some(index) = key.short_string().and_then(|key| names.iter().position(|name| *name == key)) {
                picked[index] = Some(value);
            }
        }
        picked
    }
}

/// What is left of an array's items, or of an object's keys and values.
#[derive(Clone)]
pub struct Values<'a>(&'a [u8]);

impl<'a> Values<'a> {
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// Goes on from [`Values::rest`].
    pub fn resume(rest: &'a [u8]) -> Self {
        Self(rest)
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Raw<'a>;

    fn next(&mut self) -> Option<Raw<'a>> {
        // The text is valid, so the separators are where they belong.
        let start = self.0.iter().position(|byte| !byte.is_ascii_whitespace() && !b",:".contains(byte))?;
        let text = &self.0[start..];
        if matches!(text[0], b']' | b'}') {
            return None;
        }
        let value = <&RawValue>::deserialize(&mut Deserializer::from_slice(text)).ok()?.get().as_bytes();
        self.0 = &text[value.len()..];
        Some(Raw(value))
    }
}

fn is_too_deep(text: &[u8]) -> bool {
    let (mut depth, mut in_string, mut index) = (0_usize, false, 0);
    while index < text.len() && depth <= MAX_DEPTH {
        match text[index] {
            b'"' => in_string = !in_string,
            b'\\' => index += 1,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        index += 1;
    }
    depth > MAX_DEPTH
}
