//! What the Routings that ask to share a hostname mean for its listener and certificate.

use skiperator_actors::Resource;
use skiperator_crds::RoutingSpec;

use crate::{builders::ingress::Host, cluster::index_keys, facts::Facts, platform_policy};

/// Whether some Routings ask for the shared hostname, and a policy refuses it to each. The facts are the hostname's.
pub fn is_refused_to_all(facts: &Facts) -> bool {
    let key = index_keys::sharing(facts.name);
    let mut asking = facts.view.find_resources(&key);
    asking.retain(|routing| !routing.deleting);
    let is_refused = |routing: &Resource| {
        let hostname = routing.spec::<RoutingSpec>().map(|spec| spec.hostname).unwrap_or_default();
        let host = Host::parse(&hostname, String::new(), &facts.settings.internal_domains);
        host.is_ok_and(|host| platform_policy::refuses_host(facts.view, routing, &host))
    };
    // A route that is still attached needs the listener, whoever it was made for.
    let is_in_use = || facts.view.find_records(&key).iter().any(|route| !route.terminating);
    !asking.is_empty() && asking.iter().all(|routing| is_refused(routing)) && !is_in_use()
}
