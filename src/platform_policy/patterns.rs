//! The entries of a policy's lists, and what each matches.

use std::{net::IpAddr, str::FromStr};

use ipnet::IpNet;
use wildmatch::WildMatch;

use crate::syntax::{image::Image, image_prefix::ImagePrefix};

const NAMESPACE_VARIABLE: &str = "{namespace}";
/// Entries that one message names.
const MAX_NAMED: usize = 10;

pub(super) trait Pattern<Subject>: FromStr {
    /// Whether it matches all that the subject stands for.
    fn covers(&self, subject: Subject) -> bool;

    /// Whether it matches any of that.
    fn overlaps(&self, subject: Subject) -> bool {
        self.covers(subject)
    }
}

/// The `allowed` and `denied` of one limit, for one namespace.
pub(super) struct Lists<P> {
    allowed: Option<Vec<Entry<P>>>,
    denied: Vec<Entry<P>>,
}

struct Entry<P> {
    text: String,
    pattern: P,
}

/// What is wrong with a policy.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Flaw {
    pub field: String,
    pub message: String,
}

impl<P: FromStr<Err = String>> Lists<P> {
    pub fn parse(field: &str, allowed: Option<&[String]>, denied: &[String], namespace: &str) -> Result<Self, Flaw> {
        let parse = |list: &str, texts: &[String]| {
            let entry = |(index, text): (usize, &String)| {
                let text = text.replace(NAMESPACE_VARIABLE, namespace);
                let flaw = |message| Flaw { field: format!("{field}.{list}[{index}]"), message };
                Ok(Entry { pattern: text.parse().map_err(flaw)?, text })
            };
            texts.iter().enumerate().map(entry).collect::<Result<Vec<_>, Flaw>>()
        };
        Ok(Self {
            allowed: allowed.map(|texts| parse("allowed", texts)).transpose()?,
            denied: parse("denied", denied)?,
        })
    }

    /// What the lists say instead, if they do not allow the subject.
    pub fn objection<Subject: Copy>(&self, subject: Subject) -> Option<String>
    where
        P: Pattern<Subject>,
    {
        let denial = self.denied.iter().find(|entry| entry.pattern.overlaps(subject));
        let is_covered = |allowed: &Vec<Entry<P>>| allowed.iter().any(|entry| entry.pattern.covers(subject));
        if denial.is_none() && self.allowed.as_ref().is_none_or(is_covered) {
            return None;
        }
        let allowed = match &self.allowed {
            Some(allowed) => allowing(allowed.iter().map(|entry| entry.text.as_str())),
            None => "allows all".into(),
        };
        Some(match denial {
            Some(denial) => format!("{allowed} except {}", denial.text),
            None => allowed,
        })
    }
}

/// "allows a, b", or "allows none".
pub(super) fn allowing<'a>(entries: impl ExactSizeIterator<Item = &'a str>) -> String {
    let count = entries.len();
    let named = entries.take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    match count {
        0 => "allows none".into(),
        1..=MAX_NAMED => format!("allows {named}"),
        _ => format!("allows {named} and {} more", count - MAX_NAMED),
    }
}

/// A hostname in which a leading `*.` stands for one label or more, and any other `*` stays within its label.
pub(super) struct HostPattern {
    has_subdomains: bool,
    /// From the top-level domain down.
    labels: Vec<WildMatch>,
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"*-".contains(&byte))
        };
        if !text.split('.').all(is_label) || text.parse::<IpAddr>().is_ok() {
            return Err(format!("{text:?} must be a hostname, in which `*` and {NAMESPACE_VARIABLE} can be used"));
        }
        let mut labels: Vec<_> = text.rsplit('.').collect();
        let has_subdomains = labels.pop_if(|first| *first == "*").is_some();
        Ok(Self { has_subdomains, labels: labels.into_iter().map(WildMatch::new).collect() })
    }
}

impl HostPattern {
    /// Whether the two agree from the top-level domain down, for as long as both have labels.
    fn agrees_with(&self, domain: &str) -> bool {
        self.labels.iter().zip(domain.rsplit('.')).all(|(pattern, label)| pattern.matches(label))
    }
}

fn depth(domain: &str) -> usize {
    domain.split('.').count()
}

/// The subject is in lower case. As in an external rule, `*.domain` stands for all hosts under the domain.
impl Pattern<&str> for HostPattern {
    fn covers(&self, host: &str) -> bool {
        match host.strip_prefix("*.") {
            Some(domain) => self.has_subdomains && depth(domain) >= self.labels.len() && self.agrees_with(domain),
            None if self.has_subdomains => depth(host) > self.labels.len() && self.agrees_with(host),
            None => depth(host) == self.labels.len() && self.agrees_with(host),
        }
    }

    fn overlaps(&self, host: &str) -> bool {
        match host.strip_prefix("*.") {
            Some(domain) => (self.has_subdomains || self.labels.len() > depth(domain)) && self.agrees_with(domain),
            None => self.covers(host),
        }
    }
}

pub(super) struct Range(IpNet);

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<IpNet>() {
            // A rule's address is judged in its IPv4 form, so this would match none.
            Ok(range) if range.addr().to_canonical() != range.addr() => {
                Err(format!("{text:?} must be written as IPv4"))
            }
            Ok(range) => Ok(Self(range)),
            Err(_) => Err(format!("{text:?} must be a range, such as 192.0.2.0/24")),
        }
    }
}

impl Pattern<IpAddr> for Range {
    fn covers(&self, address: IpAddr) -> bool {
        self.0.contains(&address.to_canonical())
    }
}

impl Pattern<IpNet> for Range {
    fn covers(&self, range: IpNet) -> bool {
        self.0.contains(&range)
    }

    fn overlaps(&self, range: IpNet) -> bool {
        self.0.contains(&range) || range.contains(&self.0)
    }
}

impl Pattern<&Image> for ImagePrefix {
    fn covers(&self, image: &Image) -> bool {
        self.matches(image)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use regex::Regex;

    use super::*;
    use crate::platform_policy::key_patterns::KeyPattern;

    fn lists<P: FromStr<Err = String>>(allowed: Option<&[&str]>, denied: &[&str]) -> Lists<P> {
        let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>();
        Lists::parse("spec.x", allowed.map(owned).as_deref(), &owned(denied), "shop").unwrap()
    }

    /// Every host of up to three more labels under the domain. No generated pattern is longer, or tells others apart.
    fn hosts_under(domain: &str) -> Vec<String> {
        let (mut all, mut level) = (Vec::new(), vec![domain.to_owned()]);
        for _ in 0..3 {
            level = level.iter().flat_map(|it| ["a", "b", "ab", "c"].map(|label| format!("{label}.{it}"))).collect();
            all.extend(level.clone());
        }
        all
    }

    const PATTERN: &str = r"(\*\.)?((a|b|ab|a\*|\*b)\.){0,2}(a|b|\*)";
    const HOST: &str = r"((a|b|ab|c)\.){0,3}(a|b)";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn a_host_pattern_agrees_with_a_regular_expression(pattern in PATTERN, host in HOST) {
            let within_labels = |text: &str| text.replace('.', r"\.").replace('*', "[a-z]*");
            let expression = match pattern.strip_prefix('*').filter(|rest| rest.is_empty() || rest.starts_with('.')) {
                Some(rest) => format!("^[a-z.]+{}$", within_labels(rest)),
                None => format!("^{}$", within_labels(&pattern)),
            };
            let is_match = Regex::new(&expression).unwrap().is_match(&host);
            prop_assert_eq!(pattern.parse::<HostPattern>().unwrap().covers(&host), is_match);
        }

        #[test]
        fn a_wildcard_rule_is_allowed_if_all_its_hosts_are_and_denied_if_any_is(pattern in PATTERN, domain in HOST) {
            let (pattern, hosts) = (pattern.parse::<HostPattern>().unwrap(), hosts_under(&domain));
            let wildcard = format!("*.{domain}");
            prop_assert_eq!(pattern.covers(&wildcard), hosts.iter().all(|host| pattern.covers(host)));
            prop_assert_eq!(pattern.overlaps(&wildcard), hosts.iter().any(|host| pattern.covers(host)));
        }
    }

    #[test]
    fn the_namespace_is_a_variable_and_a_denial_wins() {
        let hosts = lists::<HostPattern>(Some(&["*.{namespace}.Example.com"]), &["admin.*.example.com"]);
        assert_eq!(hosts.objection("a.b.shop.example.com"), None);
        for host in ["shop.example.com", "a.workshop.example.com", "a.shop.example.com.evil.org"] {
            assert_eq!(hosts.objection(host).unwrap(), "allows *.shop.Example.com", "{host}");
        }
        for host in ["admin.shop.example.com", "*.shop.example.com"] {
            assert_eq!(hosts.objection(host).unwrap(), "allows *.shop.Example.com except admin.*.example.com");
        }
    }

    #[test]
    fn an_empty_list_allows_nothing_and_an_unset_one_everything() {
        let address = "::ffff:10.0.0.1".parse::<IpAddr>().unwrap();
        assert_eq!(lists::<Range>(Some(&[]), &[]).objection(address).unwrap(), "allows none");
        assert_eq!(lists::<Range>(None, &["10.1.0.0/16"]).objection(address), None);
        assert_eq!(lists::<Range>(None, &["10.0.0.0/8"]).objection(address).unwrap(), "allows all except 10.0.0.0/8");
    }

    #[test]
    fn a_key_pattern_can_hold_the_value_too() {
        let keys = lists::<KeyPattern>(Some(&["example.com/*", "inject=true", "owner={namespace}-*"]), &[]);
        for allowed in [("example.com/a", "any"), ("inject", "true"), ("owner", "shop-1")] {
            assert_eq!(keys.objection(allowed), None, "{allowed:?}");
        }
        for refused in [("a.example.com/a", ""), ("inject", "false"), ("inject=true", ""), ("owner", "bank-1")] {
            assert!(keys.objection(refused).is_some(), "{refused:?}");
        }
    }

    #[test]
    fn what_could_match_nothing_is_no_pattern() {
        for text in ["", "a..b", "a.", "https://a.example", "a.example:443", "{team}.example", "10.0.0.1", "a?.b"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
        for text in ["", "=a", "a b", "a/b/c", "a=?"] {
            assert!(text.parse::<KeyPattern>().is_err(), "{text}");
        }
        for text in ["10.0.0.1", "10.0.0.0/33", "::ffff:10.0.0.0/104"] {
            assert!(text.parse::<Range>().is_err(), "{text}");
        }
    }
}
