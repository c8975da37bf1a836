//! The CRDs: our own, and those of the projects whose kinds we write.

use std::collections::BTreeMap;

use serde_json::Value;
use skiperator_actors::ApiKind;

use crate::{
    cluster::{kinds::*, summaries::items},
    compat::status_schema::StatusSchema,
    doctor::{
        finding::{Finding, FindingKind::*},
        installation::Installation,
        object::{self, listed},
        reader::{Reader, Unread},
    },
    kinds,
};

const APPLY: &str = "upgrade the chart, or apply `skiperator crds`";

/// What is wrong with one of our CRDs, as far as that matters to a running operator.
pub fn judge(kind: &ApiKind, definition: Option<&Value>) -> Option<Finding> {
    let name = kind.full_name();
    let Some(definition) = definition else {
        return Some(CrdMissing.finding(format!("the CRD {name} is not installed"), APPLY));
    };
    let lack = match StatusSchema::of_definition(definition) {
        StatusSchema::Ours => return None,
        StatusSchema::WithoutGeneration => "status.observedGeneration, so Flux and Helm do not wait for an edit",
        StatusSchema::V2_18 => {
            "status.rollout, status.warnings and status.traceId, so warnings go in status.subresources"
        }
    };
    Some(CrdOutdated.finding(format!("the CRD {name} lacks {lack}"), format!("{APPLY}, and restart the operator")))
}

/// Gives whether the cluster has any of them.
pub(super) async fn check_ours(reader: &Reader, installation: &Installation) -> Result<bool, Unread> {
    let mut definitions = Vec::new();
    for kind in [&APPLICATION, &SKIPJOB, &ROUTING] {
        definitions.push((kind, reader.get(&DEFINITION.id("", &kind.full_name())).await?));
    }
    let has_any = definitions.iter().any(|(_, definition)| definition.is_some());
    if has_any || installation.installed().is_some() {
        for (kind, definition) in &definitions {
            reader.report_all(judge(kind, definition.as_ref()).or_else(|| judge_fields(definition.as_ref()?)));
        }
    }
    Ok(has_any)
}

/// The API server drops a field that its CRD lacks, or refuses the manifest.
fn judge_fields(installed: &Value) -> Option<Finding> {
    let name = object::name(installed);
    let ours = skiperator_crds::definitions().iter().find(|ours| object::name(ours) == name)?;
    let mut missing = Vec::new();
    missing_fields(stored_spec(ours)?, stored_spec(installed)?, "spec", &mut missing);
    let message = format!("the CRD {name} lacks fields that this version has: {}", listed(&missing));
    (!missing.is_empty()).then(|| CrdOutdated.finding(message, APPLY))
}

fn stored_spec(definition: &Value) -> Option<&Value> {
    let version = items(&definition["spec"]["versions"]).find(|version| version["storage"] == true)?;
    version.pointer("/schema/openAPIV3Schema/properties/spec")
}

fn missing_fields(ours: &Value, installed: &Value, path: &str, missing: &mut Vec<String>) {
    if let Some(element) = ours.get("items") {
        missing_fields(element, &installed["items"], path, missing);
    }
    for (field, schema) in ours["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{field}");
        match installed["properties"].get(field) {
            Some(theirs) => missing_fields(schema, theirs, &path, missing),
            None => missing.push(path),
        }
    }
}

/// Another project, and what does not work without its kinds; `None` if that is everything.
type Project = (&'static str, Option<&'static str>);

/// Digdirator is left out: it is of use only in Norway, and a resource that needs it says so.
fn project_of(kind: &ApiKind) -> Option<Project> {
    match kind.group() {
        _ if kind == &ENVOY_FILTER => Some(("Istio", Some("not every disguise of a closed path is refused"))),
        group if group.ends_with(".istio.io") => Some(("Istio", None)),
        "cert-manager.io" => Some(("cert-manager", Some("only hosts with a Secret of their own are served"))),
        "gateway.networking.k8s.io" => Some(("Gateway API", Some("`routingProvider: Standard` does not work"))),
        "monitoring.coreos.com" => Some(("the Prometheus operator", Some("workloads' metrics are not scraped"))),
        _ => None,
    }
}

/// Asks discovery, which also tells whether the version that we write is served.
pub(super) async fn is_served(reader: &Reader, kind: &ApiKind) -> Result<bool, Unread> {
    let served = reader.describe(&format!("/apis/{}", kind.api_version)).await?;
    Ok(items(&served["resources"]).any(|resource| resource["name"] == kind.plural))
}

pub(super) async fn check_other_projects(reader: &Reader) -> Result<(), Unread> {
    let mut missing = BTreeMap::<Project, Vec<String>>::new();
    for kind in kinds::watched() {
        if let Some(project) = project_of(kind)
            && !is_served(reader, kind).await?
        {
            missing.entry(project).or_default().push(format!("{} ({})", kind.kind, kind.api_version));
        }
    }
    for ((project, loss), names) in missing {
        let (lack, cure) =
            (format!("the cluster serves no {}", listed(names)), format!("install or upgrade {project}"));
        match loss {
            None => reader.report(CrdMissing, lack, cure),
            Some(loss) => reader.report(OptionalCrdMissing, format!("{lack}, so {loss}"), cure + ", if you need that"),
        }
    }
    Ok(())
}
