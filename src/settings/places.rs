//! The namespaces of the platform itself.
//!
//! They decide what is watched and whose an object is, which the runtime asks of plain functions. So they are fixed
//! once for the process, and are not passed around with the other settings.

use std::sync::OnceLock;

use clap::Args;

use super::namespace_name;

pub const DEFAULT_SYSTEM_NAMESPACE: &str = "skiperator-system";
pub const DEFAULT_GATEWAY_NAMESPACE: &str = "istio-gateways";
const DEFAULT_ISTIO_NAMESPACE: &str = "istio-system";

static PLACES: OnceLock<Places> = OnceLock::new();

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Platform namespaces")]
pub struct Places {
    /// The operator's own namespace, which has its ConfigMaps and Secrets
    #[arg(long, env = "SKIPERATOR_SYSTEM_NAMESPACE", value_name = "NAME", value_parser = namespace_name)]
    #[arg(global = true, default_value = DEFAULT_SYSTEM_NAMESPACE)]
    pub system_namespace: String,
    /// The namespace of the ingress gateways
    #[arg(long, env = "SKIPERATOR_GATEWAY_NAMESPACE", value_name = "NAME", value_parser = namespace_name)]
    #[arg(global = true, default_value = DEFAULT_GATEWAY_NAMESPACE)]
    pub gateway_namespace: String,
    /// The namespace of istiod, and the mesh's root namespace
    #[arg(long, env = "SKIPERATOR_ISTIO_NAMESPACE", value_name = "NAME", value_parser = namespace_name)]
    #[arg(global = true, default_value = DEFAULT_ISTIO_NAMESPACE)]
    pub istio_namespace: String,
}

impl Places {
    /// Call it once, before anything asks for one of them. Without it, the defaults apply.
    pub fn fix(self) {
        PLACES.set(self).expect("the platform's namespaces are fixed before their first use");
    }
}

fn places() -> &'static Places {
    PLACES.get_or_init(|| Places {
        system_namespace: DEFAULT_SYSTEM_NAMESPACE.into(),
        gateway_namespace: DEFAULT_GATEWAY_NAMESPACE.into(),
        istio_namespace: DEFAULT_ISTIO_NAMESPACE.into(),
    })
}

pub fn system_namespace() -> &'static str {
    &places().system_namespace
}

pub fn gateway_namespace() -> &'static str {
    &places().gateway_namespace
}

pub fn istio_namespace() -> &'static str {
    &places().istio_namespace
}
