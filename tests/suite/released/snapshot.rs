//! Records snapshots, and compares the current tree with them. A snapshot has a file per topic, of `name = JSON` lines.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::common::ROOT;

/// Names the folder in `tests/released/` to record into.
const RECORD_RELEASE: &str = "RECORD_RELEASE";

/// What can be seen of one topic, by name.
pub type Facts = BTreeMap<String, Value>;

/// Fails unless every released fact is still there, in the sense of [`is_kept`].
#[track_caller]
pub fn assert_kept(topic: &str, current: &Facts) {
    assert_compatible(topic, current, missing_or_changed);
}

/// Fails if `find_breaks(released, current)` has anything to say about any release.
#[track_caller]
pub fn assert_compatible(topic: &str, current: &Facts, find_breaks: fn(&Facts, &Facts) -> Vec<String>) {
    let releases = Path::new(ROOT).join("tests/released");
    let file_name = format!("{topic}.txt");
    if let Some(release) = env::var_os(RECORD_RELEASE) {
        record(&releases.join(release).join(&file_name), current);
    }
    let folders = fs::read_dir(&releases).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let files: Vec<PathBuf> = folders.map(|folder| folder.join(&file_name)).collect();
    assert!(!files.is_empty(), "{} holds no release", releases.display());
    let mut report = String::new();
    for file in files {
        for problem in find_breaks(&read(&file), current) {
            report += &format!("\n{}: {problem}", file.strip_prefix(ROOT).unwrap().display());
        }
    }
    assert!(report.is_empty(), "something released has gone or changed:{report}");
}

fn record(path: &Path, facts: &Facts) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = File::create_new(path).unwrap_or_else(|error| panic!("cannot record {}: {error}", path.display()));
    for (name, value) in facts {
        writeln!(file, "{name} = {value}").unwrap();
    }
}

/// A topic that is newer than a release needs an empty file there, so that a lost file is noticed.
fn read(path: &Path) -> Facts {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let parse = |line: &str| {
        let (name, value) = line.split_once(" = ")?;
        Some((name.to_owned(), serde_json::from_str(value).ok()?))
    };
    text.lines().map(|line| parse(line).unwrap_or_else(|| panic!("{}: bad line {line:?}", path.display()))).collect()
}

pub fn missing_or_changed(released: &Facts, current: &Facts) -> Vec<String> {
    let problem = |(name, was): (&String, &Value)| match current.get(name) {
        None => Some(format!("{name} is gone")),
        Some(now) if !is_kept(was, now) => Some(format!("{name} was {was}, and is {now}")),
        Some(_) => None,
    };
    released.iter().filter_map(problem).collect()
}

/// An object may gain keys and a list may gain entries. Anything else must be equal, and null stands for absent.
pub fn is_kept(was: &Value, now: &Value) -> bool {
    match (was, now) {
        (Value::Object(was), Value::Object(_)) => was.iter().all(|(key, value)| is_kept(value, &now[key])),
        (Value::Array(was), Value::Array(now)) => was.iter().all(|old| now.iter().any(|new| is_kept(old, new))),
        _ => was == now,
    }
}

#[test]
fn additions_pass_and_removals_and_changes_fail() {
    let was = json!({"default": null, "short": "-o", "values": ["json", "yaml"]});
    assert!(is_kept(&was, &json!({"short": "-o", "values": ["dot", "json", "yaml"], "env": "OUTPUT"})));
    assert!(!is_kept(&was, &json!({"short": "-o", "values": ["json"]})));
    assert!(!is_kept(&was, &json!({"values": ["json", "yaml"]})));
    assert!(!is_kept(&was, &json!({"default": "json", "short": "-o", "values": ["json", "yaml"]})));
    assert_eq!(missing_or_changed(&Facts::from([("a".into(), was)]), &Facts::new()), ["a is gone"]);
}
