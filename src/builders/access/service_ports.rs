//! The ports of an outbound rule that lists none: those of its target's Services.
//!
//! The Services can be another tenant's, so too many ports cost the caller one rule, and not its whole spec.

use std::collections::HashSet;

use k8s_openapi::api::networking::v1::NetworkPolicyPort;
use skiperator_actors::{Id, View};
use skiperator_crds::IntOrString;

use super::{RuleScope, rule};
use crate::{
    builders::limits::{PORTS, access::ALL_PORTS},
    cluster::{kinds::SERVICE, summaries::ServicePort},
    objects,
};

/// The Service of an Application has its main port and that for metrics on top of the limit.
const PER_RULE: usize = 2 * PORTS;

/// Resolves the rules of one policy.
#[derive(Default)]
pub(super) struct ServicePorts {
    taken: usize,
    /// Services with too many ports. They are not read again for another rule.
    oversized: HashSet<Id>,
}

impl ServicePorts {
    /// Says so if a listed port is one of the Service's that no pod has.
    pub fn mistaken(
        &mut self,
        view: &View,
        namespace: &str,
        app: &str,
        listed: &[NetworkPolicyPort],
    ) -> Option<String> {
        let id = SERVICE.id(namespace, app);
        if listed.is_empty() || self.oversized.contains(&id) {
            return None;
        }
        let own: Vec<ServicePort> = view.record(&id)?.summary();
        if own.len() > PER_RULE {
            self.oversized.insert(id);
            return None;
        }
        let is_in_pod = |number: i64| own.iter().any(|(_, target, _)| *target == IntOrString::Int(number));
        let numbers = listed.iter().filter(|port| port.end_port.is_none()).filter_map(rule::number).map(i64::from);
        numbers.filter(|number| !is_in_pod(*number)).find_map(|number| match own.iter().find(|it| it.0 == number)? {
            (_, IntOrString::Int(target), _) => {
                Some(format!("{number} is a port of the Service {app}, but a rule names the pod's; write {target}"))
            }
            // The pod's port of that name may well have the same number.
            (_, IntOrString::String(_), _) => None,
        })
    }

    /// The pods' ports behind the Services named `app`, or why they are too many.
    pub fn resolve(
        &mut self,
        view: &View,
        app: &str,
        scope: RuleScope,
        namespaces: &[String],
    ) -> Result<Vec<NetworkPolicyPort>, String> {
        let too_many = || format!("the Services named {app} have more than {PER_RULE} ports; list those to open");
        let mut ports = Vec::new();
        for service in namespaces.iter().filter_map(|namespace| view.record(&SERVICE.id(namespace, app))) {
            if self.oversized.contains(&service.id) {
                return Err(too_many());
            }
            let own: Vec<ServicePort> = service.summary();
            if own.len() > PER_RULE {
                self.oversized.insert(service.id.clone());
                return Err(too_many());
            }
            ports.extend(own.iter().map(|(_, target, protocol)| rule::port(objects::port_reference(target), protocol)));
            // Neither the ports nor their order may tell which namespaces match, or each new one would be a change.
            if matches!(scope, RuleScope::Labelled(_)) {
                ports.sort_by_cached_key(rule::PortKey::of);
                ports.dedup();
            }
            if ports.len() > PER_RULE {
                return Err(too_many());
            }
        }
        if self.taken + ports.len() > ALL_PORTS {
            return Err(format!("the rules would take more than {ALL_PORTS} ports from Services; list those to open"));
        }
        self.taken += ports.len();
        Ok(ports)
    }
}
