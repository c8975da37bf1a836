//! What must hold of each of our parsers, whatever its input. A check panics if it does not.
//!
//! `fuzz/` runs these under libFuzzer, and the tests run them on seeded input.

mod reviews;
#[cfg(test)]
mod tests;

use skiperator_crds::{IntOrString, Quantity};

use crate::{
    builders::{
        authorization::paths::{Part, Pattern},
        ingress::Host,
    },
    offline::{input::Input, manifest},
    syntax::{image::Image, names, quantity, text},
};

pub type Check = fn(&str);

pub const CHECKS: [(&str, Check); 7] = [
    ("images", images),
    ("quantities", quantities),
    ("hosts", hosts),
    ("paths", paths),
    ("manifests", manifests),
    ("conversions", reviews::conversions),
    ("admissions", reviews::admissions),
];

/// Only the webhooks are given bytes. The others get text that has been checked to be UTF-8.
pub fn run(name: &str, input: &[u8]) {
    let (_, check) = CHECKS.iter().find(|(known, _)| *known == name).expect("the name of a check");
    match str::from_utf8(input) {
        Ok(input) => check(input),
        Err(_) if ["conversions", "admissions"].contains(&name) => reviews::not_text(input),
        Err(_) => {}
    }
}

/// An image means the same when written out in full, and no part of it can change the shape of a registry's URL.
fn images(input: &str) {
    assert!(names::is_label_value(&names::version(input)));
    let Ok(image) = Image::parse(input) else { return };
    let Image { registry, repository, tag } = &image;
    let full = format!("{registry}/{repository}:{tag}");
    assert!(full.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:[]".contains(&byte)), "{full}");
    assert!(!registry.contains('/') && !tag.contains('/') && repository.split('/').all(|part| !part.starts_with('.')));
    // The `library/` that was implied may take it past the limit.
    if repository.len() <= 255 {
        assert_eq!(Image::parse(&full).as_ref(), Ok(&image));
    }
}

/// The stored spelling has the same amount, rounded up, and settles.
fn quantities(input: &str) {
    let respell = |text: &str| quantity::canonical(&Quantity(IntOrString::String(text.into())));
    let stored = respell(input);
    // A binary amount that is stored as plain digits reads back as a decimal one, so it may change once more.
    let again = respell(&stored);
    assert_eq!(respell(&again), again);
    if stored == input {
        return;
    }
    let [typed, kept] = [input, &stored].map(|text| amount(text).unwrap_or_else(|| panic!("{text:?} is no quantity")));
    assert!((typed - kept).abs() <= 1.001e-9 + typed.abs() * 1e-12, "{input:?} became {stored:?}");
    let resource = quantity::canonical_resource(&Quantity(IntOrString::String(input.into())));
    assert!(amount(&resource).is_some_and(|rounded| (rounded - typed).abs() <= 1.001e-3 + typed.abs() * 1e-12));
}

/// A quantity's amount by other means: roughly, as a float.
fn amount(text: &str) -> Option<f64> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, n)| (unit, 1024_f64.powi(n)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let mut units = binary.chain(decimal.map(|(unit, n)| (unit, 1000_f64.powi(n))));
    units.find_map(|(unit, factor)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor))
}

/// A host is a DNS name in lower case, means the same when written back, and gives valid names to objects.
fn hosts(input: &str) {
    let parse = |entry: &str| Host::parse(entry, String::new(), &["Internal.example".into()]);
    let Ok(host) = parse(input) else { return };
    assert!(names::is_object_name(&host.name) && host.name.parse::<std::net::IpAddr>().is_err(), "{host:?}");
    assert!(names::is_dns_label(&names::dns_label(&host.name)), "{host:?}");
    let secret = host.secret.as_ref().map(|secret| format!("+{secret}")).unwrap_or_default();
    assert_eq!(parse(&format!("{}{secret}", host.name)), Ok(host));
}

/// Two patterns and a path, a line each. What the patterns say of each other agrees with what each matches.
fn paths(input: &str) {
    let mut lines = input.splitn(3, '\n');
    let [Some(Ok(a)), Some(Ok(b))] = [(); 2].map(|()| lines.next().map(Pattern::parse)) else { return };
    let _ = (a.surprise(), a.specificity());
    assert!(a.covers(&a), "{a:?}");
    let given = format!("/{}", lines.next().unwrap_or_default());
    for path in [example(&a), example(&b), given].iter().filter(|path| path.starts_with('/')) {
        let path: Vec<_> = path.chars().collect();
        let [in_a, in_b] = [&a, &b].map(|pattern| is_match(&pattern.parts, &path));
        assert!(in_a || !in_b || !a.covers(&b), "{:?} does not cover {:?} at {path:?}", a.text, b.text);
        assert!(!in_a || !in_b || a.may_overlap(&b), "{:?} and {:?} overlap at {path:?}", a.text, b.text);
    }
}

fn example(pattern: &Pattern) -> String {
    pattern.parts.iter().map(|part| if let Part::Char(c) = part { *c } else { 'x' }).collect()
}

fn is_match(parts: &[Part], path: &[char]) -> bool {
    match parts {
        [] => path.is_empty(),
        [Part::Char(c), rest @ ..] => path.first() == Some(c) && is_match(rest, &path[1..]),
        [Part::Segment, rest @ ..] => {
            let length = path.iter().take_while(|c| **c != '/').count();
            length > 0 && is_match(rest, &path[length..])
        }
        [Part::Anything, rest @ ..] => (0..=path.len()).any(|length| is_match(rest, &path[length..])),
    }
}

/// Whatever is read can be printed and read back the same, and each finding has a line of the file.
fn manifests(input: &str) {
    let Ok(documents) = manifest::documents("input", input.into()) else { return };
    for document in documents.iter().filter(|document| document.object.is_object()) {
        let printed = text::inert_yaml(&document.object).expect("all that is read can be printed");
        let read = manifest::documents("printed", printed.clone()).unwrap_or_else(|error| panic!("{}", error.cause));
        assert_eq!(read.iter().map(|it| &it.object).collect::<Vec<_>>(), [&document.object], "{printed}");
    }
    // Setting up the validation takes far longer than parsing, and validates nothing without a kind and a name.
    if !documents.iter().any(|it| it.object["kind"].is_string() && it.object["metadata"]["name"].is_string()) {
        return;
    }
    let lines = input.split(['\n', '\r']).count() as u64;
    for diagnostic in Input::new(documents, Vec::new(), "default").diagnostics {
        assert!((1..=lines + 1).contains(&diagnostic.line), "{diagnostic:?}");
    }
}
