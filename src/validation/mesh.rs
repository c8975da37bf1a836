//! Routes, token checks and monitors: what their CRDs refuse, and what istiod's webhook does.

use std::sync::LazyLock;

use regex::Regex;

use super::{duration, network, node::Node};

const MILLISECOND: i64 = 1_000_000;

pub fn http_route(spec: &Node) {
    for backend in spec.list("rules").iter().flat_map(|rule| rule.list("backendRefs")) {
        network::port_number(&backend.get("port"));
    }
}

pub fn virtual_service(spec: &Node) {
    for target in spec.list("http").iter().flat_map(|route| route.list("route")) {
        network::port_number(&target.get("destination").get("port").get("number"));
    }
    for timeout in spec.list("http").iter().filter_map(|route| route.get("retries").optional("perTryTimeout")) {
        match duration::nanos(timeout.text()) {
            None => timeout.refuse("must be a duration, such as 500ms or 2s"),
            Some(..MILLISECOND) => timeout.refuse("must be at least 1ms"),
            Some(nanos) if nanos % MILLISECOND != 0 => timeout.refuse("must be whole milliseconds for Istio"),
            Some(_) => {}
        }
    }
}

pub fn request_authentication(spec: &Node) {
    let is_web_address = |text: &str| {
        let is_plain = !text.contains(|c: char| c.is_ascii_control());
        is_plain && url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
    };
    for rule in spec.list("jwtRules") {
        rule.list("audiences").iter().for_each(Node::required);
        if let Some(address) = rule.optional("jwksUri").filter(|address| !is_web_address(address.text())) {
            // It may come from a Secret, so it is not repeated.
            address.refuse("the address of the keys must be an http or https URL");
        }
    }
}

pub fn scrape_endpoints(endpoints: &Node) {
    static INTERVAL: LazyLock<Regex> = LazyLock::new(|| Regex::new("^([0-9]+m)?([0-9]+s)?$").expect("a pattern"));
    for endpoint in endpoints.items() {
        endpoint.get("interval").may_be(|text| INTERVAL.is_match(text), "minutes and then seconds, each at most once");
    }
}
