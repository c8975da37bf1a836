//! One policy's limits, and what they have against a wish.

use skiperator_crds::{HostLimit, IdLimit, KeyLimit, PlatformPolicySpec, Priority, TextLimit};

use super::{
    demands::{Wish, is_istio_key},
    issuers,
    key_patterns::{KeyPattern, TextPattern},
    patterns::{Flaw, HostPattern, Lists, Pattern, Range, allowing},
};
use crate::syntax::image_prefix::ImagePrefix;

/// As they hold in one namespace. What is unset is not limited.
pub(super) struct Limits {
    hostnames: Option<Lists<HostPattern>>,
    registries: Option<Lists<ImagePrefix>>,
    priorities: Option<Vec<Priority>>,
    external_hosts: Option<Lists<HostPattern>>,
    external_ranges: Option<Lists<Range>>,
    pub replicas: Option<u32>,
    pod_annotations: Option<Lists<KeyPattern>>,
    pod_labels: Option<Lists<KeyPattern>>,
    mesh_overrides: Option<Lists<KeyPattern>>,
    node_selector: Option<Lists<KeyPattern>>,
    tolerations: Option<Lists<KeyPattern>>,
    account_annotations: Option<Lists<KeyPattern>>,
    users: Option<IdLimit>,
    groups: Option<IdLimit>,
    surge: Option<i64>,
    external_metrics: Option<Lists<TextPattern>>,
    oidc_issuers: Option<Lists<TextPattern>>,
    oidc_hosts: Option<Lists<HostPattern>>,
}

impl Limits {
    pub fn parse(spec: &PlatformPolicySpec, namespace: &str) -> Result<Self, Flaw> {
        let hosts = |field, limit: &Option<HostLimit>| {
            limit.as_ref().map(|it| Lists::parse(field, it.allowed.as_deref(), &it.denied, namespace)).transpose()
        };
        let keys = |field, limit: &Option<KeyLimit>| {
            limit.as_ref().map(|it| Lists::parse(field, it.allowed.as_deref(), &it.denied, namespace)).transpose()
        };
        let texts = |field, limit: &Option<TextLimit>| {
            limit.as_ref().map(|it| Lists::parse(field, it.allowed.as_deref(), &it.denied, namespace)).transpose()
        };
        let registries =
            spec.registries.as_ref().map(|it| Lists::parse("spec.registries", Some(&it.allowed), &[], namespace));
        let mesh_overrides = spec
            .mesh_overrides
            .as_ref()
            .map(|it| Lists::parse("spec.meshOverrides", Some(&it.allowed), &[], namespace));
        let lists_hosts = spec.external_hosts.as_ref().is_some_and(|hosts| hosts.allowed.is_some());
        let external_ranges = match &spec.external_ranges {
            Some(it) => Some(Lists::parse("spec.externalRanges", it.allowed.as_deref(), &it.denied, namespace)),
            // A rule could otherwise give an allowed host any address.
            None => lists_hosts.then(|| Lists::parse("spec.externalRanges", Some(&[]), &[], namespace)),
        };
        Ok(Self {
            hostnames: hosts("spec.hostnames", &spec.hostnames)?,
            registries: registries.transpose()?,
            priorities: spec.priorities.as_ref().map(|it| it.allowed.clone()),
            external_hosts: hosts("spec.externalHosts", &spec.external_hosts)?,
            external_ranges: external_ranges.transpose()?,
            replicas: spec.replicas.as_ref().map(|it| it.max.try_into().unwrap_or(0)),
            pod_annotations: keys("spec.podAnnotations", &spec.pod_annotations)?,
            pod_labels: keys("spec.podLabels", &spec.pod_labels)?,
            mesh_overrides: mesh_overrides.transpose()?,
            node_selector: keys("spec.nodeSelector", &spec.node_selector)?,
            tolerations: keys("spec.tolerations", &spec.tolerations)?,
            account_annotations: keys("spec.serviceAccountAnnotations", &spec.service_account_annotations)?,
            users: spec.users.clone(),
            groups: spec.groups.clone(),
            surge: spec.surge.as_ref().map(|it| it.max.into()),
            external_metrics: texts("spec.externalMetrics", &spec.external_metrics)?,
            oidc_issuers: texts("spec.oidcIssuers", &spec.oidc_issuers)?,
            oidc_hosts: hosts("spec.oidcHosts", &spec.oidc_hosts)?,
        })
    }

    /// The field of the policy that stands against the wish, and what it allows.
    pub fn objection(&self, wish: &Wish) -> Option<String> {
        match wish {
            Wish::Hostname(host) => objection("hostnames", &self.hostnames, *host),
            Wish::Image(image) => objection("registries", &self.registries, image),
            Wish::Priority(priority) => {
                let allowed = self.priorities.as_ref().filter(|allowed| !allowed.contains(priority))?;
                Some(format!("`priorities` {}", allowing(allowed.iter().map(|priority| priority.as_str()))))
            }
            Wish::ExternalHost { host, .. } => objection("externalHosts", &self.external_hosts, host.as_str()),
            Wish::Address { address, .. } => objection("externalRanges", &self.external_ranges, *address),
            Wish::Range { range, .. } => objection("externalRanges", &self.external_ranges, *range),
            Wish::LeastReplicas(count) | Wish::MostReplicas(count) => {
                self.replicas.filter(|max| count > max).map(|max| format!("`replicas` allows at most {max}"))
            }
            Wish::PodAnnotation { key, value } => self
                .objection_to_override(key, value)
                .or_else(|| objection("podAnnotations", &self.pod_annotations, (*key, *value))),
            Wish::PodLabel { key, value } => self
                .objection_to_override(key, value)
                .or_else(|| objection("podLabels", &self.pod_labels, (*key, *value))),
            Wish::ChildLabel { key, value, .. } => self.objection_to_override(key, value),
            Wish::IstioContainer(_) | Wish::IstioVolume(_) => {
                self.mesh_overrides.as_ref().map(|_| "`meshOverrides` allows any name that is not Istio's".into())
            }
            Wish::NodeLabel { key, value } => objection("nodeSelector", &self.node_selector, (*key, *value)),
            Wish::Toleration(toleration) => objection("tolerations", &self.tolerations, *toleration),
            Wish::AccountAnnotation { key, value } => {
                objection("serviceAccountAnnotations", &self.account_annotations, (*key, *value))
            }
            Wish::User(id) => objection_to_id("users", self.users.as_ref()?, *id),
            Wish::Group(id) => objection_to_id("groups", self.groups.as_ref()?, *id),
            Wish::Surge(pods) => self.surge.filter(|max| pods > max).map(|max| format!("`surge` allows at most {max}")),
            Wish::ExternalMetric(name) => objection("externalMetrics", &self.external_metrics, *name),
            Wish::Issuer(issuer) => objection("oidcIssuers", &self.oidc_issuers, *issuer),
            Wish::KeySource(url) => match issuers::host_of(url) {
                Some(host) => objection("oidcHosts", &self.oidc_hosts, host.as_str()),
                None => self.oidc_hosts.as_ref().map(|_| "`oidcHosts` allows only hostnames".into()),
            },
        }
    }

    fn objection_to_override(&self, key: &str, value: &str) -> Option<String> {
        is_istio_key(key).then(|| objection("meshOverrides", &self.mesh_overrides, (key, value)))?
    }
}

fn objection<P, Subject: Copy>(field: &str, lists: &Option<Lists<P>>, subject: Subject) -> Option<String>
where
    P: Pattern<Subject, Err = String>,
{
    Some(format!("`{field}` {}", lists.as_ref()?.objection(subject)?))
}

fn objection_to_id(field: &str, limit: &IdLimit, id: i64) -> Option<String> {
    if limit.allowed.iter().any(|range| (range.min..=range.max).contains(&id)) {
        return None;
    }
    let ranges: Vec<_> = limit.allowed.iter().map(|range| format!("{} to {}", range.min, range.max)).collect();
    Some(format!("`{field}` {}", allowing(ranges.iter().map(String::as_str))))
}
