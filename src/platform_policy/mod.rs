//! Holding specs to the PlatformPolicies of their namespace.
//!
//! A spec makes [`demands`], a policy's [`limits`] object to some, and [`live`] says which of those the children have
//! already. To limit something new, add its field to the CRD and a variant to `Wish`; the compiler then asks for the
//! objection, the evidence and the words.

pub mod defaults;
pub mod demands;
mod issuers;
mod key_patterns;
mod limits;
mod live;
mod patterns;
mod pod_demands;
mod reading;

use std::collections::BTreeMap;

use skiperator_actors::{Id, Record, Resource, View};
use skiperator_crds::PolicyAction;

use self::{
    demands::{Demand, Wish},
    live::{Live, Pending},
    patterns::Flaw,
    reading::{Policy, Terms},
};
pub use self::{live::EVIDENCE, reading::selector};
use crate::{
    builders::ingress::Host,
    cluster::{index_keys, kinds::NAMESPACE},
    facts::Facts,
    plan::{
        Reason,
        findings::{Finding, Findings},
        labelling::Labelling,
    },
};

/// Refusals of one policy that a resource is told of, and likewise warnings.
const MAX_FINDINGS: usize = 20;

const REASONS: [Reason; 3] =
    [Reason::PlatformPolicyRefused, Reason::PlatformPolicyViolated, Reason::PlatformPolicyInvalid];

/// The policies that select one namespace, by name.
pub struct Policies(Vec<Policy>);

impl Policies {
    /// A cluster without the CRD has none. Where the operator may not list them, those that it knew before stand.
    pub fn of(facts: &Facts) -> Self {
        Self::of_namespace(facts.view, facts.namespace_object())
    }

    fn of_namespace(view: &View, namespace: Option<&Resource>) -> Self {
        // Nothing is planned for a namespace that the watch has yet to show.
        let Some(namespace) = namespace else { return Self(Vec::new()) };
        let mut records = view.find_records(index_keys::PLATFORM_POLICIES);
        records.retain(|record| selector(record).matches(|key| namespace.label(key)));
        Self(records.iter().map(|record| Policy::read(record, namespace.name())).collect())
    }

    /// Refuses the resource, or warns, for each demand that a policy does not allow. The demands are made only if
    /// there is a policy.
    pub fn enforce<'a>(&self, facts: &Facts, findings: &mut Findings, demands: impl FnOnce() -> Vec<Demand<'a>>) {
        if self.0.is_empty() {
            return;
        }
        let (demands, mut live) = (demands(), Live::of(facts));
        for policy in &self.0 {
            let judged = match &policy.terms {
                Ok(terms) => judge(policy, terms, &demands, &mut live, findings),
                Err(flaw) => judge_by_flawed(policy, flaw, &demands, &mut live, findings),
            };
            if judged.is_err() {
                return findings.wait();
            }
        }
    }

    /// The most replicas that would not be refused, if that is limited.
    pub fn replica_ceiling(&self, facts: &Facts) -> Option<u32> {
        let refusing = self.0.iter().filter(|policy| policy.action == PolicyAction::Refuse);
        let limit = refusing.filter_map(|policy| policy.terms.as_ref().ok()?.limits.replicas).min()?;
        Some(limit.max(Live::of(facts).most_replicas().try_into().unwrap_or(0)))
    }

    /// A refused spec still has its guards written. These labels could make Istio overlook them.
    pub fn drop_refused_labels(&self, labelling: &mut Labelling) {
        for labels in labelling.by_kind.values_mut().chain([&mut labelling.common]) {
            labels.retain(|key, value| {
                !(demands::is_istio_key(key) && self.refuse(&Wish::ChildLabel { kind: "", key, value }))
            });
        }
    }

    /// Whether it would be refused to a resource that does not have it yet.
    fn refuse(&self, wish: &Wish) -> bool {
        let allows = |policy: &Policy| policy.terms.as_ref().is_ok_and(|terms| terms.limits.objection(wish).is_none());
        self.0.iter().any(|policy| policy.action == PolicyAction::Refuse && !allows(policy))
    }

    /// Of the policies that have a default for a resource, the first decides.
    fn default_requests(&self) -> BTreeMap<String, String> {
        let last_first = self.0.iter().rev().filter_map(|policy| policy.terms.as_ref().ok());
        let mut requests = BTreeMap::new();
        last_first.for_each(|terms| requests.extend(terms.default_requests.clone()));
        requests
    }
}

fn judge(
    policy: &Policy,
    terms: &Terms,
    demands: &[Demand],
    live: &mut Live,
    findings: &mut Findings,
) -> Result<(), Pending> {
    let (mut refusals, mut warnings) = (Vec::new(), Vec::new());
    for Demand { field, wish } in demands {
        let Some(objection) = terms.limits.objection(wish) else { continue };
        let message = format!("{} does not allow {wish}: {objection}", policy.id);
        let (list, message) = match policy.action {
            PolicyAction::Warn => (&mut warnings, message),
            PolicyAction::Refuse if live.has(findings, wish)? => {
                (&mut warnings, format!("{message}. What runs is kept, but may not grow"))
            }
            PolicyAction::Refuse => (&mut refusals, message),
        };
        // A label can be asked for twice: for the pods, and for the other children.
        let found = (field, message);
        if list.len() < MAX_FINDINGS && !list.contains(&found) {
            list.push(found);
        }
    }
    for (field, message) in refusals {
        findings.refuse_as(Reason::PlatformPolicyRefused, field, message);
    }
    for (field, message) in warnings {
        findings.warn(Reason::PlatformPolicyViolated, field, message);
    }
    Ok(())
}

/// Nobody can tell what it was meant to allow, so it objects to everything.
fn judge_by_flawed(
    policy: &Policy,
    flaw: &Flaw,
    demands: &[Demand],
    live: &mut Live,
    findings: &mut Findings,
) -> Result<(), Pending> {
    let state = format!("{} is not valid ({}: {})", policy.id, flaw.field, flaw.message);
    for Demand { field, wish } in demands.iter().filter(|_| policy.action == PolicyAction::Refuse) {
        if !live.has(findings, wish)? {
            let message = format!("{state}, so nothing new is allowed, such as {wish}; ask its owner to correct it");
            findings.refuse_as(Reason::PlatformPolicyInvalid, field, message);
            return Ok(());
        }
    }
    findings.warn(Reason::PlatformPolicyInvalid, "spec", format!("{state}; ask its owner to correct it"));
    Ok(())
}

/// Whether a Routing is refused its host. It is for the shared hostname, whose facts are of another namespace.
pub fn refuses_host(view: &View, routing: &Resource, host: &Host) -> bool {
    let namespace = view.resource(&NAMESPACE.id("", routing.namespace()));
    Policies::of_namespace(view, namespace.as_deref()).refuse(&Wish::Hostname(&host.name))
        && !live::hostnames(view, routing).contains(&host.name)
}

/// What is wrong with a policy itself.
pub fn flaw(policy: &Record) -> Option<Finding> {
    let Flaw { field, message } = Policy::read(policy, "namespace").terms.err()?;
    Some(Finding { reason: Reason::PlatformPolicyInvalid, field, message })
}

/// Whether a finding about a resource comes from this policy.
pub fn is_from(finding: &Finding, policy: &Id) -> bool {
    REASONS.contains(&finding.reason) && finding.message.starts_with(&format!("{policy} "))
}
