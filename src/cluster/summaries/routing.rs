//! What is kept of the objects that serve hostnames.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skiperator_actors::Meta;

use super::{condition, items, text};
use crate::syntax::to_json;

/// On a Gateway or ListenerSet: when it handed its host over to the other provider.
pub const RETIRED_AT: &str = "skiperator.kartverket.no/retired-at";

/// On a Gateway or ListenerSet that presents a wildcard certificate of the platform's: the name of that Secret.
pub const WILDCARD: &str = "skiperator.kartverket.no/wildcard-certificate";

/// An object whose controller reports whether it works.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Readiness {
    /// Completes a sentence about the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready: Option<String>,
}

/// How Istio spells a server's host. It takes the oldest of the HTTPS servers that have one spelling, but sends
/// the gateway all that differ, and the gateway then refuses every further update of that port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spelling {
    /// `host`: routes from any namespace may attach.
    #[default]
    Plain,
    /// `namespace/host`.
    Scoped,
}

/// The HTTPS server of a Gateway or a ListenerSet.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    pub host: String,
    pub secret: String,
    /// The Secret is the platform's, in the gateways' namespace.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_wildcard: bool,
    pub spelling: Spelling,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<Timestamp>,
}

/// A VirtualService or an HTTPRoute.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Routes {
    pub hosts: Vec<String>,
    /// Each path prefix, and the Service that it leads to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<(String, String)>,
}

/// Why the first of these conditions does not hold for this generation, if one does not.
fn unmet(generation: i64, holder: &Value, kinds: &[&str]) -> Option<String> {
    kinds.iter().find_map(|kind| {
        let condition = condition(holder, kind);
        if condition.is_null() || condition["observedGeneration"].as_i64().is_some_and(|seen| seen < generation) {
            return Some(format!("is not {kind} yet"));
        }
        let cause = || format!("is not {kind}: {} {}", text(&condition["reason"]), text(&condition["message"]));
        (condition["status"] != "True").then(|| cause().trim_end().to_owned())
    })
}

/// One summary that can be read as either part.
fn with_readiness(part: impl Serialize, unready: Option<String>) -> Value {
    let mut summary = to_json(Readiness { unready });
    json_patch::merge(&mut summary, &to_json(part));
    summary
}

fn retired(meta: &Meta) -> Option<Timestamp> {
    meta.annotations.get(RETIRED_AT)?.parse().ok()
}

fn is_wildcard(meta: &Meta, secret: &str) -> bool {
    meta.annotations.get(WILDCARD).is_some_and(|marked| marked == secret)
}

pub fn certificate(meta: &Meta, object: &Value) -> Value {
    to_json(Readiness { unready: unmet(meta.generation, &object["status"], &["Ready"]) })
}

pub fn parent_gateway(_: &Meta, object: &Value) -> Value {
    // Every tenant depends on it, and it keeps serving while the platform team edits it: any generation will do.
    to_json(Readiness { unready: unmet(0, &object["status"], &["Programmed"]) })
}

pub fn gateway_server(meta: &Meta, object: &Value) -> Server {
    let server = items(&object["spec"]["servers"]).find(|server| server["tls"].is_object()).unwrap_or(&Value::Null);
    let written = server["hosts"][0].as_str().unwrap_or_default();
    let (spelling, host) = written.strip_prefix("./").map_or((Spelling::Plain, written), |it| (Spelling::Scoped, it));
    let secret = text(&server["tls"]["credentialName"]);
    Server { host: host.into(), is_wildcard: is_wildcard(meta, &secret), secret, spelling, retired: retired(meta) }
}

pub fn gateway(meta: &Meta, object: &Value) -> Value {
    to_json(gateway_server(meta, object))
}

pub fn listener_set_server(meta: &Meta, object: &Value) -> Server {
    let listener = items(&object["spec"]["listeners"]).find(|it| it["tls"].is_object()).unwrap_or(&Value::Null);
    let is_open_to_all = listener["allowedRoutes"]["namespaces"]["from"] == "All";
    let secret = text(&listener["tls"]["certificateRefs"][0]["name"]);
    Server {
        host: text(&listener["hostname"]),
        is_wildcard: is_wildcard(meta, &secret),
        secret,
        spelling: if is_open_to_all { Spelling::Plain } else { Spelling::Scoped },
        retired: retired(meta),
    }
}

pub fn listener_set(meta: &Meta, object: &Value) -> Value {
    let status = &object["status"];
    let listener = |listener: &Value| {
        let conflicted = (condition(listener, "Conflicted")["status"] == "True").then(|| "is Conflicted".to_owned());
        let cause = conflicted.or_else(|| unmet(meta.generation, listener, &["ResolvedRefs"]))?;
        Some(format!("has a listener, {}, that {cause}", text(&listener["name"])))
    };
    let unready = unmet(meta.generation, status, &["Accepted", "Programmed"]);
    let unready = unready.or_else(|| items(&status["listeners"]).find_map(listener));
    with_readiness(listener_set_server(meta, object), unready)
}

pub fn virtual_service(_: &Meta, object: &Value) -> Value {
    let spec = &object["spec"];
    let backends = items(&spec["http"]).filter(|route| route.get("route").is_some()).flat_map(|route| {
        let service = &route["route"][0]["destination"]["host"];
        items(&route["match"]).map(move |it| (text(&it["uri"]["prefix"]), text(service)))
    });
    to_json(Routes { hosts: items(&spec["hosts"]).map(text).collect(), backends: backends.collect() })
}

pub fn http_route(meta: &Meta, object: &Value) -> Value {
    let (spec, parents) = (&object["spec"], &object["status"]["parents"]);
    let unseen = items(parents).next().is_none().then(|| "has no parent status yet".to_owned());
    let refused = || items(parents).find_map(|parent| unmet(meta.generation, parent, &["Accepted", "ResolvedRefs"]));
    let backends = items(&spec["rules"]).filter(|rule| rule.get("backendRefs").is_some()).flat_map(|rule| {
        let service = &rule["backendRefs"][0]["name"];
        items(&rule["matches"]).map(move |it| (text(&it["path"]["value"]), text(service)))
    });
    let routes = Routes { hosts: items(&spec["hostnames"]).map(text).collect(), backends: backends.collect() };
    with_readiness(routes, unseen.or_else(refused))
}
