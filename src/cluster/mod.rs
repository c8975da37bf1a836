//! The operator's picture of a cluster: the kinds that it knows, what it keeps of their objects, and whose they are.

pub mod connection;
pub mod index_keys;
pub mod kinds;
pub mod mesh;
pub mod ownership;
pub mod summaries;

/// The operator's own namespace.
pub const SYSTEM: &str = "skiperator-system";
/// The namespace of the ingress gateways.
pub const GATEWAYS: &str = "istio-gateways";
