//! Who may call a workload, and what it may call.

use std::collections::BTreeMap;

use crate::IntOrString;

api_structs! {
    /// Network access. A call between two workloads needs a rule on both. With a sidecar, a host outside the cluster
    /// needs a rule too; without one, as in ambient mode, every public address can be reached.
    #[derive(Default)]
    pub struct AccessPolicy {
        /// The workloads that may call this one.
        pub inbound: Option<InboundPolicy>,
        /// The workloads and external hosts that this one may call.
        pub outbound: Option<OutboundPolicy>,
    }

    #[derive(Default)]
    pub struct InboundPolicy {
        /// One entry per caller. An empty list admits nobody.
        #[serde_with(skip_apply)]
        pub rules: Vec<InternalRule>,
    }

    #[derive(Default)]
    pub struct OutboundPolicy {
        /// One entry per workload in the cluster.
        pub rules: Vec<InternalRule>,
        /// One entry per host outside the cluster.
        pub external: Vec<ExternalRule>,
    }

    #[derive(Default)]
    pub struct InternalRule {
        /// Name of the other Application. A SKIPJob named `x` is called `x-skipjob` here.
        pub application: String,
        /// Its namespace. Without this or `namespacesByLabel`, the namespace of this resource.
        pub namespace: Option<String>,
        /// Selects every namespace that has all these labels. Not used when `namespace` is set, or when empty.
        pub namespaces_by_label: BTreeMap<String, String>,
        /// Ports to open. By default an outbound rule opens those of the target's Service, and an inbound rule the
        /// port that takes this Application's traffic.
        pub ports: Vec<RulePort>,
    }

    #[derive(Default)]
    pub struct RulePort {
        /// Number or name of a port on the called pod. Unset means every port.
        pub port: Option<IntOrString>,
        /// Last port of a range that starts at `port`.
        pub end_port: Option<i32>,
        /// TCP, UDP or SCTP. TCP when unset.
        pub protocol: Option<String>,
    }

    #[derive(Default)]
    pub struct ExternalRule {
        /// DNS name to reach. `*.example.com` covers its subdomains.
        pub host: String,
        /// Fixed address of the host. TCP ports need this, `ranges` or `resolution`, and a private host one of the first two.
        pub ip: Option<String>,
        /// CIDR ranges within which the host's address moves. Without `resolution`, TCP ports are open to all of them.
        #[schemars(length(max = 16))]
        pub ranges: Vec<String>,
        /// `DNS` has the sidecar look the host up, and follow its address, for TCP ports too. A namespace can have one such host on each TCP port.
        pub resolution: Option<Resolution>,
        /// Ports to reach. HTTPS on 443 when unset.
        pub ports: Vec<ExternalPort>,
    }

    #[derive(Default)]
    pub struct ExternalPort {
        /// A name, unique within the rule.
        pub name: String,
        /// Port number.
        pub port: i64,
        /// What is spoken on the port. TCP needs the rule's `ip`, `ranges` or `resolution`.
        pub protocol: ExternalProtocol,
    }
}

api_enums! {
    Resolution { Dns = "DNS" }
    ExternalProtocol { Http = "HTTP", Https = "HTTPS", Tcp = "TCP", Tls = "TLS" }
}
