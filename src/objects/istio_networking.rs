//! The kinds of `networking.istio.io`.

use std::net::IpAddr;

use serde::Serialize;
use skiperator_actors::Labels;

use crate::{cluster::summaries::egress::EntryPort, settings::GATEWAYS};

specs! {
    ServiceEntrySpec => SERVICE_ENTRY,
    SidecarSpec => SIDECAR,
}

/// Where Istio objects are visible.
pub const EXPORT_TO: &[&str] = &[".", "istio-system", GATEWAYS];

parts! {
    pub struct PodSelector {
        pub labels: Labels,
    }

    pub struct ServiceEntrySpec {
        pub hosts: Vec<String>,
        pub export_to: &'static [&'static str],
        /// Unset for none: the address that the caller chose is used.
        pub resolution: Option<Resolution>,
        pub addresses: Vec<IpAddr>,
        pub endpoints: Vec<EntryEndpoint>,
        pub ports: Vec<EntryPort>,
    }

    pub struct SidecarSpec {
        pub workload_selector: Option<PodSelector>,
        pub egress: Vec<SidecarEgress>,
        pub outbound_traffic_policy: RegisteredHostsOnly,
    }

    pub struct SidecarEgress {
        pub hosts: Vec<String>,
    }

    /// That mode is the zero value, which Istio does not store.
    pub struct RegisteredHostsOnly {}
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Resolution {
    Static,
    Dns,
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryEndpoint {
    pub address: IpAddr,
}
