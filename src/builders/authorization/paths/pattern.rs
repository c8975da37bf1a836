//! The path patterns of Istio's AuthorizationPolicy, and how two of them relate.

/// Real patterns are a tenth of this. Each becomes a regular expression in the sidecar.
const MAX_LENGTH: usize = 256;
const ONE_SEGMENT: &str = "{*}";
const MANY_SEGMENTS: &str = "{**}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Char(char),
    /// One whole segment, which is not empty.
    Segment,
    /// Any text, or none. A pattern has at most one, and only characters follow it.
    Anything,
}

const SLASH: Part = Part::Char('/');

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Exact,
    /// `/api/*`, and `*` alone.
    Prefix,
    /// `*.js`.
    Suffix,
    /// `/users/{*}/files/{**}`.
    Template,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern<'a> {
    pub text: &'a str,
    pub form: Form,
    pub parts: Vec<Part>,
}

/// Of two patterns that match a path, the greater decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Specificity {
    is_exact: bool,
    fixed_characters: usize,
}

fn characters(text: &str) -> impl Iterator<Item = Part> {
    text.chars().map(Part::Char)
}

impl<'a> Pattern<'a> {
    /// Fails for whatever istiod or Envoy would refuse, and the whole policy with it.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        if text.is_empty() || text.len() > MAX_LENGTH {
            return Err(format!("a path must have 1 to {MAX_LENGTH} characters"));
        }
        let (form, parts) = if text.contains(['{', '}']) {
            (Form::Template, template(text).map_err(|cause| format!("{text:?} {cause}"))?)
        } else if let Some(suffix) = text.strip_prefix('*').filter(|suffix| !suffix.is_empty()) {
            (Form::Suffix, [Part::Anything].into_iter().chain(characters(suffix)).collect())
        } else if let Some(prefix) = text.strip_suffix('*') {
            (Form::Prefix, characters(prefix).chain([Part::Anything]).collect())
        } else {
            (Form::Exact, characters(text).collect())
        };
        Ok(Self { text, form, parts })
    }

    /// The pattern that matches every path.
    pub fn all() -> Self {
        Self { text: "/*", form: Form::Prefix, parts: vec![SLASH, Part::Anything] }
    }

    /// The pattern for the paths that start with `text`.
    pub fn prefix(text: &'a str) -> Self {
        Self { text, form: Form::Prefix, parts: characters(text).chain([Part::Anything]).collect() }
    }

    /// Why the pattern does not match what its author is likely to mean.
    pub fn surprise(&self) -> Option<String> {
        let text = self.text;
        if self.parts.contains(&Part::Char('*')) {
            Some(format!("{text:?} has a * that matches only itself; write {{*}} for one segment, or {{**}} for many"))
        } else {
            (![SLASH, Part::Anything].contains(&self.parts[0]))
                .then(|| format!("{text:?} matches no path, since it does not start with /"))
        }
    }

    pub fn specificity(&self) -> Specificity {
        // Every path starts with a slash, so that one narrows nothing down.
        let parts = self.parts.strip_prefix(&[SLASH]).unwrap_or(&self.parts);
        let fixed_characters = parts.iter().filter(|part| matches!(part, Part::Char(_))).count();
        Specificity { is_exact: self.form == Form::Exact, fixed_characters }
    }

    /// True only if this matches every path that `other` matches.
    pub fn covers(&self, other: &Pattern) -> bool {
        if self.parts == [SLASH, Part::Anything] {
            return true;
        }
        let (mut own, mut theirs) = (&self.parts[..], &other.parts[..]);
        loop {
            match (own, theirs) {
                ([], _) => return theirs.is_empty(),
                ([Part::Anything, ending @ ..], _) => return theirs.ends_with(ending),
                ([Part::Segment, rest @ ..], _) => {
                    let (segment, after) = split_segment(theirs);
                    if segment.is_empty() || after.first() == Some(&Part::Anything) {
                        return false;
                    }
                    (own, theirs) = (rest, after);
                }
                ([next, rest @ ..], [their_next, their_rest @ ..]) if next == their_next => {
                    (own, theirs) = (rest, their_rest);
                }
                _ => return false,
            }
        }
    }

    /// False only if no path matches both.
    pub fn may_overlap(&self, other: &Pattern) -> bool {
        match (self.form, other.form) {
            (_, Form::Exact) => self.covers(other),
            (Form::Exact, _) => other.covers(self),
            _ => starts_agree(&self.parts, &other.parts) && endings_agree(&self.parts, &other.parts),
        }
    }
}

/// The parts up to the next slash or [`Part::Anything`], and the rest.
fn split_segment(parts: &[Part]) -> (&[Part], &[Part]) {
    parts.split_at(parts.iter().position(|part| [SLASH, Part::Anything].contains(part)).unwrap_or(parts.len()))
}

fn starts_agree(mut a: &[Part], mut b: &[Part]) -> bool {
    loop {
        match (a.first(), b.first()) {
            (Some(Part::Anything), _) | (_, Some(Part::Anything)) | (None, None) => return true,
            (Some(Part::Segment), Some(Part::Segment)) => (a, b) = (&a[1..], &b[1..]),
            (Some(Part::Segment), Some(next)) if *next != SLASH => (a, b) = (&a[1..], split_segment(b).1),
            (Some(next), Some(Part::Segment)) if *next != SLASH => (a, b) = (split_segment(a).1, &b[1..]),
            (next, other) if next == other => (a, b) = (&a[1..], &b[1..]),
            _ => return false,
        }
    }
}

fn endings_agree(a: &[Part], b: &[Part]) -> bool {
    let pairs = a.iter().rev().zip(b.iter().rev());
    pairs.take_while(|pair| matches!(pair, (Part::Char(_), Part::Char(_)))).all(|(a, b)| a == b)
}

fn template(text: &str) -> Result<Vec<Part>, &'static str> {
    let rest = text.strip_prefix('/').ok_or("must start with /")?;
    let (rest, final_slash) = rest.strip_suffix('/').map_or((rest, None), |rest| (rest, Some(SLASH)));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~%!$&'()+,;:@=".contains(c);
    let mut parts = Vec::new();
    for segment in rest.split('/') {
        parts.push(SLASH);
        match segment {
            ONE_SEGMENT | MANY_SEGMENTS if parts.contains(&Part::Anything) => {
                return Err("cannot have {*} or {**} after {**}");
            }
            ONE_SEGMENT => parts.push(Part::Segment),
            MANY_SEGMENTS => parts.push(Part::Anything),
            _ if segment.contains(['{', '}']) => {
                return Err("has braces that Istio refuses; write {*} for one whole segment, or {**} for many");
            }
            _ if segment.is_empty() || !segment.chars().all(is_allowed) => {
                return Err("has {*} or {**}, and so cannot have //, a plain * or a character that URLs escape");
            }
            _ => parts.extend(characters(segment)),
        }
    }
    parts.extend(final_slash);
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_istio_refuses_is_refused() {
        for text in ["", "/users/{id}", "/a/{*}x", "/{**}/{*}", "/a/{*}/*", "/a//{*}", "{*}", "/{*}/søk", "/}"] {
            assert!(Pattern::parse(text).is_err(), "{text}");
        }
        for text in ["*", "/", "*.js", "/a/{*}/", "/a/{**}/b", "/{*}/{**}", "/søk"] {
            assert_eq!(Pattern::parse(text).unwrap().surprise(), None, "{text}");
        }
        for text in ["api/x", "/a/*/b", "*a*"] {
            assert!(Pattern::parse(text).unwrap().surprise().is_some(), "{text}");
        }
    }

    #[test]
    fn an_exact_path_beats_a_longer_pattern_which_beats_a_shorter_one() {
        let ranks =
            ["*", "/*", "/a/{*}", "/api/*", "/api/{*}/x", "/a"].map(|it| Pattern::parse(it).unwrap().specificity());
        assert!(ranks[0] == ranks[1] && ranks[1..].is_sorted_by(|a, b| a < b));
    }
}
