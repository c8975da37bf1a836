//! The entries of a policy's lists that match labels, annotations, taints and other text.

use std::str::FromStr;

use skiperator_crds::{Toleration, TolerationOperator};
use wildmatch::WildMatch;

use super::patterns::Pattern;
use crate::syntax::names::{self, given};

/// `KEY` or `KEY=VALUE`, for a label, an annotation or a taint.
pub(super) struct KeyPattern {
    key: WildMatch,
    value: Option<WildMatch>,
}

impl FromStr for KeyPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)));
        // The matcher would take a `?` for any one character.
        if !names::is_label(&key.replace('*', "x"), "") || text.contains('?') {
            return Err(format!("{text:?} must be KEY or KEY=VALUE, in which `*` can be used and `?` cannot"));
        }
        Ok(Self { key: WildMatch::new(key), value: value.map(WildMatch::new) })
    }
}

impl Pattern<(&str, &str)> for KeyPattern {
    fn covers(&self, (key, value): (&str, &str)) -> bool {
        self.key.matches(key) && self.value.as_ref().is_none_or(|pattern| pattern.matches(value))
    }
}

/// A toleration without a key stands for every taint, and one with `Exists` for every value.
impl Pattern<&Toleration> for KeyPattern {
    fn covers(&self, toleration: &Toleration) -> bool {
        let is_any = |pattern: &WildMatch| pattern.pattern_chars() == ['*'];
        let covers_key = given(&toleration.key).map_or(is_any(&self.key), |key| self.key.matches(key));
        let covers_value =
            |pattern: &WildMatch| tolerated_value(toleration).map_or(is_any(pattern), |it| pattern.matches(it));
        covers_key && self.value.as_ref().is_none_or(covers_value)
    }

    fn overlaps(&self, toleration: &Toleration) -> bool {
        given(&toleration.key).is_none_or(|key| self.key.matches(key))
            && self
                .value
                .as_ref()
                .zip(tolerated_value(toleration))
                .is_none_or(|(pattern, value)| pattern.matches(value))
    }
}

/// Unset if any is.
pub(super) fn tolerated_value(toleration: &Toleration) -> Option<&str> {
    (toleration.operator != Some(TolerationOperator::Exists)).then(|| toleration.value.as_deref().unwrap_or_default())
}

/// A whole text, in which `*` stands for any characters.
pub(super) struct TextPattern(WildMatch);

impl FromStr for TextPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The matcher would take a `?` for any one character.
        if text.is_empty() || text.contains('?') {
            return Err(format!("{text:?} must be some text, in which `*` can be used and `?` cannot"));
        }
        Ok(Self(WildMatch::new(text)))
    }
}

impl Pattern<&str> for TextPattern {
    fn covers(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}
