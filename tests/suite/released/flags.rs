//! Commands, arguments, flags and their environment variables, as `--help` lists them.

use regex::Regex;
use serde_json::{Value, json};

use super::snapshot::{Facts, assert_kept};
use crate::common::offline;

/// One command, argument or flag in a help text.
struct Entry {
    heading: String,
    /// Such as `-o, --output <FORMAT>`.
    synopsis: String,
    description: String,
}

fn help_entries(command: &[&str]) -> Vec<Entry> {
    let help = offline(&[command, &["--help"]].concat(), "").expect(0, &[]).out;
    let (mut entries, mut heading) = (Vec::<Entry>::new(), None);
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        match (indent, heading) {
            (0, _) => heading = line.strip_suffix(':'),
            (_, None) => {}
            (..=6, Some(heading)) => {
                let (synopsis, description) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                entries.push(Entry {
                    heading: heading.into(),
                    synopsis: synopsis.into(),
                    description: description.into(),
                });
            }
            _ => entries.last_mut().unwrap().description += &format!("\n{}", line.trim()),
        }
    }
    entries
}

/// The first group of each match.
fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// The default is null if there is none, since gaining one is a change. The other keys are left out if empty.
fn describe(entry: &Entry) -> Value {
    let mut fact = json!({"default": captures(r"\[default: (.*?)\]", &entry.description).first()});
    if let Some(variable) = captures(r"\[env: (\w+)=", &entry.description).first() {
        fact["env"] = json!(variable);
    }
    let values = match captures(r"\[possible values: (.*?)\]", &entry.description).first() {
        Some(list) => list.split(", ").collect(),
        None => captures(r"(?m)^- ([^:\s]+)", &entry.description),
    };
    if !values.is_empty() {
        fact["values"] = json!(values);
    }
    fact
}

fn describe_flag(entry: &Entry) -> Value {
    let mut fact = describe(entry);
    if let Some(short) = captures(r"^(-\w),", &entry.synopsis).first() {
        fact["short"] = json!(short);
    }
    fact["takes"] = match &entry.synopsis {
        synopsis if synopsis.contains("[=<") => json!("optional value"),
        synopsis if synopsis.contains('<') => json!("value"),
        _ => json!("nothing"),
    };
    fact
}

fn describe_argument(entry: &Entry) -> Value {
    let mut fact = describe(entry);
    if entry.synopsis.starts_with('[') {
        fact["optional"] = json!(true);
    }
    if entry.synopsis.ends_with("...") {
        fact["repeats"] = json!(true);
    }
    fact
}

fn add_command(facts: &mut Facts, command: &[&str]) {
    let name = [&["skiperator"], command].concat().join(" ");
    facts.insert(name.clone(), json!("command"));
    let mut position = 0;
    for entry in help_entries(command) {
        match entry.heading.as_str() {
            "Commands" if entry.synopsis == "help" => {}
            "Commands" => add_command(facts, &[command, &[&entry.synopsis]].concat()),
            "Arguments" => {
                position += 1;
                facts.insert(format!("{name} argument {position}"), describe_argument(&entry));
            }
            _ => {
                let flag = captures(r"(--[\w-]+)", &entry.synopsis)[0];
                facts.insert(format!("{name} {flag}"), describe_flag(&entry));
            }
        }
    }
}

#[test]
fn commands_flags_and_variables_are_kept() {
    let mut facts = Facts::new();
    add_command(&mut facts, &[]);
    assert_kept("flags", &facts);
}
