//! `skiperator schema`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use serde_json::{Value, json};
use skiperator_crds::GROUP;

use super::output::{Format, PLAIN, Terminal};
use crate::{
    cluster::kinds::APPLICATION,
    offline::schema::{Version, versions},
};

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

#[derive(Args)]
pub struct Schema {
    /// Write one file per kind and version here, named as kubeconform expects. Without it, one schema for all is printed
    #[arg(value_name = "FOLDER")]
    folder: Option<PathBuf>,
}

impl Schema {
    pub fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        let Some(folder) = self.folder else {
            let cases = versions().map(|version| {
                let when = json!({"properties": envelope(&version), "required": ["apiVersion", "kind"]});
                json!({"if": when, "then": strict_schema(&version)})
            });
            return out
                .data(Format::Json, &json!({"$schema": DRAFT, "allOf": cases.collect::<Value>()}))
                .map(|()| true);
        };
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        for version in versions() {
            let (path, mut schema) = (
                folder.join(format!("{}_{}.json", version.kind.to_lowercase(), version.name)),
                strict_schema(&version),
            );
            schema["$schema"] = DRAFT.into();
            std::fs::write(&path, format!("{schema:#}\n"))
                .with_context(|| format!("cannot write {}", path.display()))?;
            out.line(PLAIN, &path.display().to_string())?;
        }
        Ok(true)
    }
}

fn envelope(version: &Version) -> Value {
    json!({"apiVersion": {"const": format!("{GROUP}/{}", version.name)}, "kind": {"const": version.kind}})
}

fn strict_schema(version: &Version) -> Value {
    let mut schema = version.schema.clone();
    tighten(&mut schema);
    json_patch::merge(&mut schema["properties"], &envelope(version));
    schema["properties"]["metadata"] = json!({"type": "object"});
    schema["required"] = json!(["apiVersion", "kind", "metadata", "spec"]);
    let replicas = schema.pointer_mut("/properties/spec/properties/replicas");
    if let Some(replicas) = replicas.filter(|_| version.kind == APPLICATION.kind) {
        let count = json!({"type": "integer", "minimum": 0});
        let range =
            ["min", "max", "targetCpuUtilization", "targetMemoryUtilization"].map(|field| (field, count.clone()));
        let range = json!({"type": "object", "additionalProperties": false, "properties": Value::from_iter(range)});
        replicas["oneOf"] = json!([count, range]);
    }
    schema
}

/// Forbids unknown fields, and says in JSON Schema what Kubernetes says in extensions.
fn tighten(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.contains_key("x-kubernetes-int-or-string") {
        keywords.insert("type".into(), json!(["integer", "string"]));
    }
    if keywords.get("x-kubernetes-list-type").is_some_and(|kind| kind == "set") {
        keywords.insert("uniqueItems".into(), true.into());
    }
    // JSON Schema's `duration` is not Go's.
    keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes-") && keyword != "format");
    for (keyword, inner) in keywords.iter_mut() {
        match keyword.as_str() {
            "properties" => inner.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).for_each(tighten),
            "items" | "additionalProperties" => tighten(inner),
            _ => {}
        }
    }
    if keywords.contains_key("properties") {
        keywords.insert("additionalProperties".into(), false.into());
    }
}
