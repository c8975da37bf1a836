//! `skiperator render`.

use std::{io::Write, path::PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use skiperator_actors::Id;

use super::{
    output::{self, Format, Terminal},
    sources::Sources,
};
use crate::{cluster::summaries::restart::CONTENT_SEEN, offline::parallel};

#[derive(Args)]
pub struct Render {
    /// As -f
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    sources: Sources,
}

/// Hides a Secret's values, and a workload's hashes of such. Values that differ from `other`'s are marked.
pub fn mask(object: &mut Value, other: Option<&Value>) {
    if let Some(note) = object.pointer_mut("/metadata/annotations").and_then(|all| all.get_mut(CONTENT_SEEN)) {
        *note = "***".into();
    }
    if object["kind"] != "Secret" {
        return;
    }
    // kubectl keeps a copy of the data here.
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    for (key, value) in object.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten() {
        *value = if other.is_some_and(|other| other["data"][key] != *value) { "*** (changed)" } else { "***" }.into();
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List {
    api_version: &'static str,
    items: Vec<Value>,
    kind: &'static str,
}

impl Render {
    pub async fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        let mut loaded = self.sources.offline(self.paths).await?;
        let (mut items, mut found) = (Vec::new(), Vec::new());
        let render = |id: &Id| {
            let (plan, mut text, mut bodies) = (loaded.simulation.plan(id), String::new(), Vec::new());
            for mut body in plan.children.into_iter().filter_map(|child| child.body) {
                mask(&mut body, None);
                match self.output {
                    Format::Yaml => {
                        text += &format!("---\n# {}\n{}", output::inert(&id.to_string()), output::yaml(&body)?)
                    }
                    Format::Json => bodies.push(body),
                }
            }
            anyhow::Ok((id.clone(), plan.findings, text, bodies))
        };
        parallel::try_for_each(loaded.resources.iter(), render, |rendered| {
            let (id, findings, text, bodies) = rendered?;
            found.push((id, findings));
            items.extend(bodies);
            anyhow::Ok(out.write_all(text.as_bytes())?)
        })?;
        found.iter().for_each(|(id, findings)| loaded.report(id, findings));
        if self.output == Format::Json {
            out.data(Format::Json, &List { api_version: "v1", items, kind: "List" })?;
        }
        out.flush()?;
        loaded.input.diagnostics.sort();
        loaded.print_notes();
        output::note_all(&loaded.input.diagnostics);
        Ok(!loaded.input.has_errors())
    }
}
