//! The `Routing` kind.

use crate::{Status, scalars::yes};

api_structs! {
    /// A hostname and the paths under it.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "skiperator.kartverket.no",
        version = "v1alpha1",
        kind = "Routing",
        namespaced,
        shortname = "routing",
        status = "Status",
        derive = "Default",
        selectable = ".spec.routingProvider",
        doc = "One hostname whose paths lead to different Applications in a namespace."
    )]
    #[schemars(extend("x-kubernetes-validations" = [
        {
            "rule": "self.ownership != 'Shared' || self.routingProvider == 'Standard'",
            "message": "spec.ownership=Shared requires spec.routingProvider=Standard",
        },
        {
            "rule": "self.ownership != 'Shared' || !self.hostname.contains('+')",
            "message": "a shared hostname cannot use a custom certificate secret, since all its Routings share one certificate",
        },
        {
            "rule": "self.hostname == oldSelf.hostname",
            "message": "spec.hostname is immutable; create another Routing for another hostname",
        },
    ]))]
    pub struct RoutingSpec {
        /// Hostname to serve, or `host+secret` to name a TLS Secret. Fixed once the Routing exists.
        pub hostname: String,
        /// Paths and their targets. Under Legacy routing the first match wins; under Standard, the longest.
        #[serde_with(skip_apply)]
        pub routes: Vec<Route>,
        /// Answer plain HTTP with a redirect to HTTPS.
        #[serde(default = "yes", rename = "redirectToHTTPS")]
        pub redirect_to_https: bool,
        /// Route with Istio's own kinds (`Legacy`) or with Gateway API (`Standard`).
        #[serde(default)]
        pub routing_provider: RoutingProvider,
        /// `Shared` lets Routings in several namespaces serve different paths of the hostname.
        #[serde(default)]
        pub ownership: Ownership,
    }

    #[derive(Default)]
    pub struct Route {
        /// Requests whose path starts with this take the route. Standard routing compares whole segments, so there
        /// `/api` does not match `/apiary`.
        #[schemars(length(min = 1), regex(pattern = r"^\/"))]
        pub path_prefix: String,
        /// Name of an Application in this namespace.
        pub target_app: String,
        /// Port of the target's Service; its `spec.port` when unset.
        pub port: Option<i32>,
        /// Replace the prefix with `/` before passing the request on.
        #[serde(default)]
        pub rewrite_uri: bool,
    }
}

impl Default for RoutingSpec {
    fn default() -> Self {
        Self {
            hostname: String::new(),
            routes: Vec::new(),
            redirect_to_https: true,
            routing_provider: RoutingProvider::default(),
            ownership: Ownership::default(),
        }
    }
}

api_enums! {
    RoutingProvider { Legacy = "Legacy", Standard = "Standard" }
    Ownership { Standalone = "Standalone", Shared = "Shared" }
}
