//! What is kept of a ServiceEntry: the external rule that it was made from.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Meta;

use super::{items, text};
use crate::syntax::to_json;

/// On a ServiceEntry with a made-up host: the host in the rule.
pub const RULE_HOST: &str = "skiperator.kartverket.no/host";
/// Starts the name of a port that is there for another workload's sake.
pub const BORROWED_PORT: &str = "for-neighbour-";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExternalEntry {
    /// In lower case.
    pub host: String,
    /// An address, or a range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    /// Without the borrowed ones.
    pub ports: Vec<EntryPort>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPort {
    pub name: String,
    pub number: i64,
    pub protocol: String,
}

impl ExternalEntry {
    /// Such an entry has a made-up host of its own, and shares nothing with the others for the rule's host.
    pub fn is_for_range(&self) -> bool {
        self.ip.as_ref().is_some_and(|ip| ip.contains('/'))
    }
}

impl EntryPort {
    /// Whether nothing in a connection tells which host it is for.
    pub fn is_plain_tcp(&self) -> bool {
        self.protocol == "TCP"
    }

    /// Whether these are the ports of a rule that lists none.
    pub fn are_default(ports: &[Self]) -> bool {
        matches!(ports, [only] if (only.name.as_str(), only.number, only.protocol.as_str()) == ("https", 443, "HTTPS"))
    }
}

pub fn rule_host(meta: &Meta, object: &Value) -> String {
    meta.annotations.get(RULE_HOST).cloned().unwrap_or_else(|| text(&object["spec"]["hosts"][0])).to_lowercase()
}

pub fn service_entry(meta: &Meta, object: &Value) -> Value {
    let ports = items(&object["spec"]["ports"]).filter_map(|port| EntryPort::deserialize(port).ok());
    to_json(ExternalEntry {
        host: rule_host(meta, object),
        ip: object["spec"]["addresses"][0].as_str().map(Into::into),
        ports: ports.filter(|port| !port.name.starts_with(BORROWED_PORT)).collect(),
    })
}
