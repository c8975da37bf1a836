//! Sorting manifests into resources to plan and facts to plan with.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use skiperator_actors::{ApiKind, Id, Meta};
use skiperator_crds::{GROUP, JOB_CONTAINER_FIELDS, convert_skipjob};

use super::{
    manifest::{Document, Unreadable},
    parallel,
    schema::{self, Admission, Verdict, Version, suggestion},
};
use crate::{
    cluster::kinds::*,
    plan::{Reason, findings::Finding},
    settings::{Config, GivenSettings, SETTINGS_CONFIG_MAP, system_namespace},
    syntax::names,
    validation::access_rules,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A finding, and where it is.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Diagnostic {
    pub file: String,
    pub line: u64,
    pub severity: Severity,
    pub resource: String,
    pub reason: &'static str,
    pub field: String,
    pub message: String,
}

#[derive(Default)]
pub struct Input {
    /// As the API server would store them.
    pub objects: BTreeMap<Id, Document>,
    /// Resources that it would refuse outright.
    pub malformed: Vec<Id>,
    pub config: Option<Config>,
    pub settings: Option<GivenSettings>,
    pub diagnostics: Vec<Diagnostic>,
    /// SKIPJobs that were written as `v1alpha1`.
    converted: HashSet<Id>,
    /// The fields that the schema refuses. What a child's validation makes of them is no news.
    refused_fields: HashSet<(Id, String)>,
}

fn finding(reason: Reason, field: &str, message: impl Into<String>) -> Finding {
    Finding { reason, field: field.into(), message: message.into() }
}

impl Input {
    /// `namespace` is that of objects that name none.
    pub fn new(documents: Vec<Document>, unreadable: Vec<Unreadable>, namespace: &str) -> Self {
        let mut input = Self::admitted(documents, namespace, &Admission::default());
        input.diagnostics.extend(unreadable.into_iter().map(|Unreadable { name, line, cause }| Diagnostic {
            file: name,
            line,
            severity: Severity::Error,
            resource: String::new(),
            reason: Reason::Unreadable.as_str(),
            field: String::new(),
            message: cause,
        }));
        input
    }

    /// For many inputs in a row, since `admission` keeps the rules that it has compiled.
    pub fn admitted(documents: Vec<Document>, namespace: &str, admission: &Admission) -> Self {
        let mut input = Self::default();
        let examine = |mut document: Document| (Examined::of(&mut document.object, namespace, admission), document);
        parallel::for_each(documents.into_iter(), examine, |(examined, document)| input.add(document, examined));
        input
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The Applications, SKIPJobs, Routings and Namespaces.
    pub fn resources(&self) -> Vec<Id> {
        self.objects.keys().filter(|id| id.kind.whole).cloned().collect()
    }

    pub fn policies(&self) -> Vec<Id> {
        self.objects.keys().filter(|id| id.kind == &PLATFORM_POLICY).cloned().collect()
    }

    /// Notes a finding about one of the objects.
    pub fn report(&mut self, id: &Id, severity: Severity, finding: &Finding) {
        let Some(document) = self.objects.get(id) else { return };
        let mut finding = finding.clone();
        access_rules::pinpoint(&mut finding, &document.object);
        let inner = finding.field.strip_prefix("spec.").filter(|_| self.converted.contains(id));
        if let Some(inner) =
            inner.filter(|inner| JOB_CONTAINER_FIELDS.contains(&inner.split(['.', '[']).next().unwrap_or_default()))
        {
            finding.field = format!("spec.container.{inner}");
        }
        if finding.reason != Reason::ProcessorFailure
            || !self.refused_fields.contains(&(id.clone(), finding.field.clone()))
        {
            self.diagnostics.push(diagnostic(document, &id.to_string(), severity, finding));
        }
    }

    fn add(&mut self, mut document: Document, examined: Examined) {
        let (id, judged) = match examined {
            Examined::Foreign => return,
            Examined::Nameless { kind, finding } => {
                return self.diagnostics.push(diagnostic(&document, kind, Severity::Error, finding));
            }
            Examined::Named(id, judged) => (id, judged),
        };
        let mut found = Vec::new();
        if let Some(earlier) = self.objects.get(&id) {
            let message = format!("replaces the one at {}:{}", earlier.source.name, earlier.line(""));
            found.push((Severity::Warning, finding(Reason::Duplicate, "metadata.name", message)));
        }
        let refuse =
            |error| found.push((Severity::Error, finding(Reason::InvalidConfig, "data", format!("{error:#}"))));
        if id == CONFIG_MAP.id(system_namespace(), Config::NAME) {
            self.config = Config::from_config_map(&document.object).map_err(refuse).ok();
        } else if id == CONFIG_MAP.id(system_namespace(), SETTINGS_CONFIG_MAP) {
            self.settings = GivenSettings::from_config_map(&document.object, &[]).map_err(refuse).ok();
        }
        let mut malformed = false;
        if let Some((version, verdict)) = judged {
            malformed = verdict.malformed;
            self.refused_fields.extend(verdict.errors.iter().map(|error| (id.clone(), error.field.clone())));
            found.extend(verdict.errors.into_iter().map(|error| (Severity::Error, error)));
            found.extend(
                version.deprecation.map(|text| (Severity::Warning, finding(Reason::Deprecated, "apiVersion", text))),
            );
        }
        self.diagnostics
            .extend(found.into_iter().map(|(severity, it)| diagnostic(&document, &id.to_string(), severity, it)));
        if malformed {
            return self.malformed.push(id);
        }
        if id.kind == &SKIPJOB && document.object["apiVersion"] != SKIPJOB.api_version {
            document.object = convert_skipjob(document.object.take(), SKIPJOB.api_version).unwrap_or_default();
            self.converted.insert(id.clone());
        }
        self.objects.insert(id, document);
    }
}

/// What can be said of an object without the others.
enum Examined {
    /// It is none of our business.
    Foreign,
    /// Its kind or its metadata is wrong. `kind` is empty in the first case.
    Nameless { kind: &'static str, finding: Finding },
    /// With the schema's verdict, if it is of one of our kinds.
    Named(Id, Option<(Version, Verdict)>),
}

impl Examined {
    /// Leaves `object` as the API server would store it.
    fn of(object: &mut Value, namespace: &str, admission: &Admission) -> Self {
        let kind = match kind_of(object) {
            Ok(Some(kind)) => kind,
            Ok(None) => return Self::Foreign,
            Err(finding) => return Self::Nameless { kind: "", finding },
        };
        let id = match identify(kind, object, namespace) {
            Ok(id) => id,
            Err(finding) => return Self::Nameless { kind: kind.kind, finding },
        };
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let version = schema::versions().find(|known| known.kind == kind.kind && api_version.ends_with(known.name));
        let verdict = version.as_ref().map(|version| admission.admit(version, object));
        Self::Named(id, version.zip(verdict))
    }
}

fn diagnostic(
    document: &Document,
    resource: &str,
    severity: Severity,
    Finding { reason, field, message }: Finding,
) -> Diagnostic {
    let (file, line) = (document.source.name.clone(), document.line(&field));
    Diagnostic { file, line, severity, resource: resource.into(), reason: reason.as_str(), field, message }
}

/// `None` for an object that is none of our business.
fn kind_of(object: &Value) -> Result<Option<&'static ApiKind>, Finding> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let ours = [&APPLICATION, &SKIPJOB, &ROUTING, &PLATFORM_POLICY];
    // Other projects have an Application too, but in a group with a dot. Those without one are Kubernetes's own.
    let is_meant_for_us =
        group.contains("skiperator") || (!group.contains('.') && ours.iter().any(|ours| ours.kind == kind));
    if !is_meant_for_us {
        let config_map = if object["metadata"]["name"] == "namespace-exclusions" { &EXCLUSIONS } else { &CONFIG_MAP };
        let facts = [&NAMESPACE, &ANY_SECRET, &SERVICE, config_map];
        return match facts
            .into_iter()
            .find(|fact| fact.api_version == api_version && fact.kind.eq_ignore_ascii_case(kind))
        {
            Some(fact) if fact.kind != kind => {
                Err(finding(Reason::UnknownKind, "kind", format!("must be written {}", fact.kind)))
            }
            fact => Ok(fact),
        };
    }
    let Some(known) = ours.into_iter().find(|ours| ours.kind == kind) else {
        let hint = suggestion(kind, ours.iter().map(|ours| ours.kind));
        return Err(finding(Reason::UnknownKind, "kind", format!("{kind:?} is not a kind of {GROUP}{hint}")));
    };
    if group != GROUP || !schema::versions().any(|served| (served.kind, served.name) == (kind, version)) {
        return Err(finding(Reason::UnknownKind, "apiVersion", format!("must be {} for {kind}", known.api_version)));
    }
    Ok(Some(known))
}

/// Checks the metadata, and reduces it to what an applied manifest would set.
fn identify(kind: &'static ApiKind, object: &mut Value, namespace: &str) -> Result<Id, Finding> {
    let [name, given, labels, annotations] =
        ["name", "namespace", "labels", "annotations"].map(|field| object["metadata"][field].clone());
    let mut metadata = json!({"name": name, "namespace": given, "labels": labels, "annotations": annotations});
    skiperator_actors::strip_empty(&mut metadata);
    let meta: Meta = serde_json::from_value(metadata.clone())
        .map_err(|error| finding(Reason::WrongType, "metadata", format!("{error}; put names and values in quotes")))?;
    let namespace = if meta.namespace.is_empty() { namespace } else { &meta.namespace };
    if meta.name.is_empty() {
        return Err(finding(Reason::MissingField, "metadata.name", "is required"));
    }
    if !names::is_object_name(&meta.name) {
        let message =
            format!("{:?} must be lower-case letters, digits and hyphens, with no hyphen at either end", meta.name);
        return Err(finding(Reason::WrongForm, "metadata.name", message));
    }
    if !names::is_dns_label(namespace) {
        return Err(finding(
            Reason::WrongForm,
            "metadata.namespace",
            format!("{namespace:?} cannot be the name of a namespace"),
        ));
    }
    if let Some((key, value)) = meta.labels.iter().find(|(key, value)| !names::is_label(key, value)) {
        return Err(finding(Reason::WrongForm, "metadata.labels", format!("{key:?}: {value:?} is not a valid label")));
    }
    let namespace = if [&NAMESPACE, &PLATFORM_POLICY].contains(&kind) { "" } else { namespace };
    metadata["namespace"] = namespace.into();
    if kind == &NAMESPACE {
        metadata["labels"]["kubernetes.io/metadata.name"] = meta.name.as_str().into();
    }
    object["metadata"] = metadata;
    Ok(kind.id(namespace, &meta.name))
}
