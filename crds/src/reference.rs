//! The API reference, as Markdown generated from the definitions.

use std::fmt::Write;

use serde_json::Value;

use crate::{added_values, all_definitions, definitions, is_added_field};

const INTRODUCTION: &str = "# API reference

Generated from the types in `crds/`; `kubectl explain` shows the same text. `[]` marks a list and `{}` a map.
[Behaviour](behaviour.md) describes what the fields become.

SKIPJob is also served as the deprecated `v1alpha1`, which keeps the fields that are fixed for a one-off job under
`spec.container`.

What Skiperator 2.18 lacks is marked, and prevents [handing back](migrating.md#handing-back) to it. It also lacks
`metrics` and `behavior` in `spec.replicas`, an Application without a `port`, and PlatformPolicy.
";

/// The text of `docs/api.md`.
pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    let stored = |crd: &'static Value| {
        crd["spec"]["versions"].as_array().and_then(|versions| versions.last()).unwrap_or(&Value::Null)
    };
    for crd in all_definitions() {
        let (version, kind) = (stored(crd), text(&crd["spec"]["names"]["kind"]));
        let schema = &version["schema"]["openAPIV3Schema"];
        let heading = format!("{kind} (`{}`)", text(&version["name"]));
        table(&mut page, &heading, text(&schema["description"]), "spec", &schema["properties"]["spec"]);
    }
    let status = &stored(&definitions()[0])["schema"]["openAPIV3Schema"]["properties"]["status"];
    table(
        &mut page,
        "Status",
        "Only an Application has `applicationKind` and `rollout`, and a SKIPJob has no `url`. A PlatformPolicy has no status.",
        "status",
        status,
    );
    page
}

fn table(page: &mut String, heading: &str, introduction: &str, path: &str, schema: &Value) {
    let _ = write!(page, "\n## {heading}\n\n{introduction}\n\n| Field | Type | Description |\n|---|---|---|\n");
    row(page, path, schema, false);
}

fn row(page: &mut String, path: &str, schema: &Value, required: bool) {
    let novelty = match added_values(path) {
        [] => is_added_field(path).then(|| "*Not in 2.18.*".to_owned()),
        values => Some(format!("*2.18 lacks `{}`.*", values.join("` and `"))),
    };
    let (mut inner, mut path) = (schema, path.to_owned());
    while let Some((suffix, next)) =
        inner.get("items").map(|items| ("[]", items)).or(inner.get("additionalProperties").map(|values| ("{}", values)))
    {
        path.push_str(suffix);
        inner = next;
    }
    let kind = match (inner["type"].as_str(), inner.get("x-kubernetes-int-or-string")) {
        (Some(kind), _) => kind,
        (None, Some(_)) => "integer or string",
        (None, None) => "any",
    };
    let mut notes = vec![text(&schema["description"]).to_owned()];
    notes.extend(required.then(|| "**Required.**".into()));
    let default = schema.get("default").filter(|_| inner.get("properties").is_none());
    notes.extend(default.map(|value| format!("Default `{value}`.")));
    let choices = inner["enum"].as_array().map(|values| values.iter().filter_map(Value::as_str).collect::<Vec<_>>());
    notes.extend(choices.map(|values| format!("One of `{}`.", values.join("`, `"))));
    notes.extend(inner.get("minimum").map(|bound| format!("At least {bound}.")));
    notes.extend(inner.get("maximum").map(|bound| format!("At most {bound}.")));
    notes.extend(schema.get("maxItems").map(|bound| format!("At most {bound} entries.")));
    let rules = inner["x-kubernetes-validations"].as_array().into_iter().flatten();
    notes.extend(rules.map(|rule| format!("Rule: {}.", text(&rule["message"]))));
    notes.extend(novelty);
    let _ = writeln!(page, "| `{path}` | {kind} | {} |", notes.join(" ").trim().replace('|', "\\|"));
    for (name, field) in inner["properties"].as_object().into_iter().flatten() {
        let listed = inner["required"].as_array().is_some_and(|names| names.iter().any(|listed| listed == name));
        row(page, &format!("{path}.{name}"), field, listed);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    #[test]
    fn generated_files_are_current() {
        let manifests = crate::manifests();
        let in_folder = |folder| manifests.iter().map(move |(name, text)| (format!("{folder}/{name}"), text.clone()));
        let files = in_folder("manifests").chain(in_folder("../deploy/chart/files"));
        for (path, text) in files.chain([("../docs/api.md".into(), super::reference())]) {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
            if env::var_os("UPDATE_GENERATED").is_some() {
                fs::write(&path, &text).unwrap();
            }
            let stored = fs::read_to_string(&path).unwrap_or_default();
            assert!(stored == text, "{} is stale; run the tests with UPDATE_GENERATED=1", path.display());
        }
    }
}
