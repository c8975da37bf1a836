//! Routes that get no request.

use skiperator_crds::{RoutingProvider, RoutingSpec};

use super::warn;
use crate::plan::findings::Findings;

pub fn in_routing(findings: &mut Findings, spec: &RoutingSpec) {
    for (index, route) in spec.routes.iter().enumerate() {
        let (prefix, field) = (&route.path_prefix, || format!("spec.routes[{index}].pathPrefix"));
        if let Some((start, _)) = prefix.split_once('*') {
            warn(findings, field(), format!("has a `*`, which matches only itself; {start:?} covers all below it"));
        }
        let mut earlier = spec.routes[..index].iter().map(|route| &route.path_prefix).enumerate();
        let shadow = earlier.find(|(_, first)| match spec.routing_provider {
            RoutingProvider::Legacy => prefix.starts_with(*first),
            // The longest wins, wherever it stands.
            RoutingProvider::Standard => prefix == *first,
        });
        if let Some((position, first)) = shadow {
            let cure = if first == prefix { "remove one" } else { "put the longer prefix first" };
            warn(
                findings,
                field(),
                format!("gets no request, since routes[{position}] takes all of {first:?}; {cure}"),
            );
        }
    }
}
