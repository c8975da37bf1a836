//! Requests, limits and other quantities.

use super::{metadata::is_label_key, node::Node};
use crate::syntax::quantity::{self, NANOS};

const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const HUGE_PAGES: &str = "hugepages-";
const NAMES: &str = "cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as nvidia.com/gpu";

/// In billionths. Unset for what is no quantity, which is refused, and for one that is absurdly large.
pub fn amount(quantity: &Node) -> Option<i128> {
    let text = quantity.value.as_str()?;
    if !quantity::is_valid(text) {
        quantity.refuse(quantity::cure(text));
    }
    quantity::nanos(text)
}

pub fn positive(quantity: &Node) {
    if amount(quantity).is_some_and(|nanos| nanos <= 0) {
        quantity.refuse("must be above 0");
    }
}

/// A resource that a device plugin or the cluster's owner has made up.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn is_resource_name(name: &str) -> bool {
    let is_known = match is_extended(name) {
        // A quota names it with that prefix.
        true => !name.starts_with("requests.") && is_label_key(&format!("requests.{name}")),
        false => name.contains('/') || STANDARD.contains(&name) || name.starts_with(HUGE_PAGES),
    };
    is_known && is_label_key(name)
}

pub fn resource_name(name: &Node) {
    name.must_be(is_resource_name, NAMES);
}

pub fn requirements(resources: &Node) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    let all = [limits.entries(), requests.entries()].concat();
    all.iter().for_each(|(name, quantity)| one_resource(name, quantity));
    for (name, request) in requests.entries() {
        let limit = limits.get(name).text();
        let amounts = quantity::nanos(request.text()).zip(quantity::nanos(limit));
        let is_exclusive = is_extended(name) || name.starts_with(HUGE_PAGES);
        if is_exclusive && (limit.is_empty() || amounts.is_some_and(|(request, limit)| request != limit)) {
            request.refuse("needs a limit of the same amount, since this resource cannot be overcommitted");
        } else if amounts.is_some_and(|(request, limit)| request > limit) {
            request.refuse(format!("{} exceeds its limit of {limit}; lower it, or raise the limit", request.text()));
        }
    }
    if let Some((_, pages)) = all.iter().find(|(name, _)| name.starts_with(HUGE_PAGES))
        && !all.iter().any(|(name, _)| ["cpu", "memory"].contains(name))
    {
        pages.refuse("needs a request or a limit for cpu or memory beside it");
    }
}

fn one_resource(name: &str, quantity: &Node) {
    if !is_resource_name(name) {
        return quantity.refuse(format!("is not a resource; use {NAMES}"));
    }
    let Some(nanos) = amount(quantity) else { return };
    if nanos < 0 {
        quantity.refuse("cannot be negative");
    } else if is_extended(name) && nanos % NANOS != 0 {
        quantity.refuse("must be a whole number");
    } else if let Some(size) = name.strip_prefix(HUGE_PAGES) {
        let page = quantity::nanos(size).filter(|page| *page > 0 && page % NANOS == 0);
        // Kubernetes rounds up to whole bytes first.
        if page.is_none_or(|page| ((nanos - 1).div_euclid(NANOS) + 1) % (page / NANOS) != 0) {
            quantity.refuse(format!("must be a whole number of pages of {size:?}"));
        }
    }
}
