//! The cluster of the current `kubectl` context.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::Value;

/// What `kubectl` printed, or its complaint.
pub fn attempt(args: &[&str], input: Option<&Value>) -> Result<String, String> {
    let mut command = Command::new("kubectl");
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("could not start kubectl: {error}"))?;
    if let (Some(mut stdin), Some(input)) = (child.stdin.take(), input) {
        // If kubectl has already given up, its own message says more than a broken pipe.
        let _ = stdin.write_all(input.to_string().as_bytes());
    }
    let output = child.wait_with_output().map_err(|error| format!("lost kubectl: {error}"))?;
    if !output.status.success() {
        return Err(format!("kubectl {}: {}", args.join(" "), String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn run(args: &[&str]) -> String {
    attempt(args, None).unwrap_or_else(|error| panic!("{error}"))
}

/// Server-side, so that a field which the last version had, and this one lacks, is removed.
pub fn try_apply(object: &Value) -> Result<(), String> {
    attempt(&["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"], Some(object)).map(drop)
}

pub fn apply(object: &Value) {
    try_apply(object).unwrap_or_else(|error| panic!("{error}"));
}

/// `Null` if there is no such object.
pub fn get(namespace: &str, kind: &str, name: &str) -> Value {
    parse(&run(&["get", "-n", namespace, kind, name, "--ignore-not-found", "-o", "json"]))
}

pub fn list(namespace: &str, kinds: &str) -> Vec<Value> {
    match parse(&run(&["get", "-n", namespace, kinds, "-o", "json"]))["items"].take() {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn parse(output: &str) -> Value {
    if output.trim().is_empty() { Value::Null } else { serde_json::from_str(output).expect("kubectl prints JSON") }
}
