//! A resource in the making, and its manifest.

use serde::Serialize;
use serde_json::Value;
use skiperator_actors::ApiKind;
use skiperator_crds::{AccessPolicy, ApplicationSpec, SkipJobSpec};

use super::{note::NoteKind, services::Endpoint, source::Source, workload::Workload};
use crate::{
    offline::schema::{self, Admission, Version},
    syntax::to_json,
};

pub enum Spec {
    Application(Box<ApplicationSpec>),
    Job(Box<SkipJobSpec>),
}

pub struct Draft<'a> {
    pub workload: Workload<'a>,
    pub spec: Spec,
    pub endpoints: Vec<Endpoint<'a>>,
}

impl Draft<'_> {
    pub fn access_policy(&mut self) -> &mut AccessPolicy {
        match &mut self.spec {
            Spec::Application(spec) => spec.access_policy.get_or_insert_default(),
            Spec::Job(spec) => spec.container.access_policy.get_or_insert_default(),
        }
    }
}

impl<'a> From<Draft<'a>> for Resource<'a> {
    fn from(Draft { workload, spec, .. }: Draft<'a>) -> Self {
        let spec = match spec {
            Spec::Application(spec) => to_json(spec),
            Spec::Job(spec) => to_json(spec),
        };
        Self::new(workload.id.kind, workload.id.name(), spec, workload.source)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Metadata<'a>,
    spec: Value,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
}

pub struct Resource<'a> {
    /// Without the schema's defaults.
    pub manifest: Value,
    version: Option<Version>,
    /// The object whose namespace it has, and that gets the notes about it.
    origin: &'a Source,
}

impl<'a> Resource<'a> {
    pub fn new(kind: &ApiKind, name: &str, spec: Value, origin: &'a Source) -> Self {
        let metadata = Metadata { name, namespace: origin.given_namespace.as_deref() };
        let mut manifest = to_json(Manifest { api_version: kind.api_version, kind: kind.kind, metadata, spec });
        let version = schema::versions().find(|it| it.kind == kind.kind && kind.api_version.ends_with(it.name));
        if let Some(version) = &version {
            strip_defaults(version.schema, &mut manifest);
        }
        Self { manifest, version, origin }
    }

    /// Notes what the schema refuses, such as a list that is too long.
    pub fn validate(&self, admission: &Admission) {
        let Some(version) = &self.version else { return };
        let name = self.manifest["metadata"]["name"].as_str().unwrap_or_default();
        for error in admission.admit(version, &mut self.manifest.clone()).errors {
            let message = format!("the {} {name} needs an edit: {}: {}", version.kind, error.field, error.message);
            self.origin.root().note(NoteKind::Invalid, message);
        }
    }
}

fn strip_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| strip_defaults(&schema["items"], item)),
        Value::Object(fields) => fields.retain(|name, value| {
            let schema = &schema["properties"][name];
            let is_default = schema.get("default") == Some(value);
            strip_defaults(schema, value);
            !is_default
        }),
        _ => {}
    }
}
