//! Label selectors, as `kubectl --selector` takes them.

use std::{fmt, str::FromStr};

use skiperator_actors::Labels;

use super::names;

/// All of its requirements must hold, so an empty one selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    In(Vec<String>),
    /// This holds without the label too.
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
}

impl Selector {
    /// `label` gives the value of a key.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|requirement| requirement.holds_for(label(&requirement.key)))
    }

    /// The arguments of `kubectl label` that would make an object match.
    pub fn cure<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> String {
        let unmet = self.0.iter().filter(|requirement| !requirement.holds_for(label(&requirement.key)));
        let argument = |unmet: &Requirement| match unmet.example() {
            Some(value) => format!("{}={value}", unmet.key),
            None => format!("{}-", unmet.key),
        };
        unmet.map(argument).collect::<Vec<_>>().join(" ")
    }

    /// Some labels that match.
    pub fn example(&self) -> Labels {
        self.0.iter().filter_map(|requirement| Some((requirement.key.clone(), requirement.example()?.into()))).collect()
    }
}

impl Requirement {
    fn holds_for(&self, value: Option<&str>) -> bool {
        let is_among = |values: &[String]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
        match &self.test {
            Test::In(values) => is_among(values),
            Test::NotIn(values) => !is_among(values),
            Test::Exists => value.is_some(),
            Test::DoesNotExist => value.is_none(),
        }
    }

    /// A value for which it holds; unset where it holds without the label.
    fn example(&self) -> Option<&str> {
        match &self.test {
            Test::In(values) => values.first().map(String::as_str),
            Test::Exists => Some("true"),
            Test::NotIn(_) | Test::DoesNotExist => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let one = |value: &str| vec![value.trim().to_owned()];
        let (key, test) = if let Some((head, list)) = text.split_once('(') {
            let values = list.trim_end().strip_suffix(')')?.split(',').flat_map(one).collect();
            match head.trim().rsplit_once(' ')? {
                (key, "in") => (key, Test::In(values)),
                (key, "notin") => (key, Test::NotIn(values)),
                _ => return None,
            }
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Test::NotIn(one(value)))
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, Test::In(one(value)))
        } else {
            text.trim().strip_prefix('!').map_or((text, Test::Exists), |key| (key, Test::DoesNotExist))
        };
        let values = if let Test::In(values) | Test::NotIn(values) = &test { &values[..] } else { &[] };
        let is_valid = names::is_label(key.trim(), "") && values.iter().all(|value| names::is_label(key.trim(), value));
        is_valid.then(|| Self { key: key.trim().into(), test })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut is_in_list = false;
        let parts = text.split(|character| {
            is_in_list = (is_in_list || character == '(') && character != ')';
            character == ',' && !is_in_list
        });
        let forms = "key=value, key!=value, key in (a,b), key notin (a,b), key or !key";
        let parse = |part| Requirement::parse(part).ok_or_else(|| format!("{part:?} is not one of {forms}"));
        parts.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |Requirement { key, test }: &Requirement| match test {
            Test::In(values) if values.len() == 1 => format!("{key}={}", values[0]),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::Exists => key.clone(),
            Test::DoesNotExist => format!("!{key}"),
        };
        formatter.write_str(&self.0.iter().map(show).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_judged_and_cured() {
        let selector: Selector = "a=1, b==2,c!=3,example.com/d in (4, 5),e notin (6),f,!g".parse().unwrap();
        assert_eq!(selector.to_string().parse(), Ok(selector.clone()));
        let example = selector.example();
        assert!(selector.matches(|key| example.get(key).map(String::as_str)));
        assert_eq!(selector.cure(|_| None), "a=1 b=2 example.com/d=4 f=true");
        assert_eq!(selector.cure(|key| Some(if key == "c" { "3" } else { "6" })), "a=1 b=2 c- example.com/d=4 e- g-");
    }

    #[test]
    fn only_an_empty_text_selects_everything() {
        assert!("".parse::<Selector>().unwrap().matches(|_| None));
        for text in [",", "a=1,", "a in (1", "a on (1)", "a=b c", "!", "=a", "a in (1)x"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
