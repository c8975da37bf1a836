//! Reading manifests from files, folders and standard input.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use super::lines::Outline;

const MAX_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 64;
const MAX_DOCUMENTS: usize = 200_000;

pub struct Source {
    pub name: String,
    text: String,
    /// Made only if a finding needs a line.
    outlines: OnceLock<Vec<Outline>>,
}

/// One object of a source.
pub struct Document {
    pub source: Arc<Source>,
    pub object: Value,
    index: usize,
    /// The path to it within a List.
    prefix: String,
}

/// A file that cannot be read as manifests.
pub struct Unreadable {
    pub name: String,
    pub line: u64,
    pub cause: String,
}

impl Document {
    /// The line of a field, or of the nearest one around it.
    pub fn line(&self, field: &str) -> u64 {
        let outlines = self.source.outlines.get_or_init(|| parse(&self.source.text).unwrap_or_default());
        outlines.get(self.index).map_or(1, |outline| outline.line(&format!("{}{field}", self.prefix)))
    }
}

/// As kubectl reads YAML: `0644` is octal, and `yes` is true.
fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, serde_saphyr::Error> {
    let nodes = MAX_BYTES as usize / 4;
    let budget = serde_saphyr::budget! {
        max_depth: MAX_DEPTH,
        max_documents: MAX_DOCUMENTS,
        max_nodes: nodes,
        max_events: nodes * 2,
        max_merge_keys: MAX_DOCUMENTS,
        max_aliases: MAX_DOCUMENTS,
        max_anchors: MAX_DOCUMENTS,
        enforce_alias_anchor_ratio: false,
    };
    let options = serde_saphyr::options! {
        budget: budget,
        legacy_octal_numbers: true,
        leading_zero_numbers_as_strings: false,
        with_snippet: false,
    };
    serde_saphyr::from_str_multiple_with_options(text, options)
}

/// The objects in some text. Lists are opened, and empty documents passed over.
pub fn documents(name: &str, text: String) -> Result<Vec<Document>, Unreadable> {
    let values: Vec<Value> = parse(&text).map_err(|error| Unreadable {
        name: name.into(),
        line: error.location().map_or(1, |location| location.line().max(1)),
        cause: format!("is not valid YAML, or is past a limit: {}", error.without_snippet()),
    })?;
    let source = Arc::new(Source { name: name.into(), text, outlines: OnceLock::new() });
    let mut found = Vec::new();
    for (index, value) in values.into_iter().enumerate() {
        open(value, String::new(), &mut |object, prefix| {
            found.push(Document { source: source.clone(), object, index, prefix })
        });
    }
    Ok(found)
}

fn open(mut value: Value, prefix: String, each: &mut impl FnMut(Value, String)) {
    let is_list = value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    match value.get_mut("items").filter(|_| is_list) {
        Some(Value::Array(items)) => {
            for (index, item) in std::mem::take(items).into_iter().enumerate() {
                open(item, format!("{prefix}items[{index}]."), each);
            }
        }
        _ => each(value, prefix),
    }
}

fn text(reader: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "is larger than the limit of {} MiB; split it", MAX_BYTES >> 20);
    String::from_utf8(bytes).map_err(|error| anyhow!("is not UTF-8 ({}); save it as UTF-8", error.utf8_error()))
}

/// A folder stands for the `.yaml`, `.yml` and `.json` files under it, and `-` for standard input.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<(Vec<Document>, Vec<Unreadable>)> {
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    let mut add = |name: String, text: anyhow::Result<String>| {
        let text = text.map_err(|error| Unreadable { name: name.clone(), line: 1, cause: error.to_string() });
        match text.and_then(|text| documents(&name, text)) {
            Ok(documents) => found.extend(documents),
            Err(error) => unreadable.push(error),
        }
    };
    let is_manifest = |path: &Path| {
        path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    for path in paths {
        if path == Path::new("-") {
            add("<stdin>".into(), text(std::io::stdin().lock()));
            continue;
        }
        let entries = WalkDir::new(path).sort_by_file_name().into_iter();
        for entry in
            entries.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                anyhow!("cannot read {}: {cause}", error.path().unwrap_or(path).display())
            })?;
            if !entry.path().is_dir() && (entry.depth() == 0 || is_manifest(entry.path())) {
                add(entry.path().display().to_string(), File::open(entry.path()).map_err(Into::into).and_then(text));
            }
        }
    }
    Ok((found, unreadable))
}
