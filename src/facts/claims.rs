//! The cluster-wide table of who is about to serve a hostname, or a path of a shared one.
//!
//! Live Gateways, ListenerSets and HTTPRoutes decide who holds what, so the outcome survives a restart. This table
//! closes the gap between a plan and its writes, in which two newcomers could otherwise both find a host free.

use std::collections::HashMap;

use parking_lot::Mutex;
use skiperator_actors::{Id, Store, View};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub host: String,
    /// Unset for the whole host.
    pub prefix: Option<String>,
    /// The claimant serves it already.
    pub live: bool,
}

/// Whether one path prefix contains the other, by whole path elements.
pub fn overlap(a: &str, b: &str) -> bool {
    let elements = |path| str::split(path, '/').filter(|element| !element.is_empty());
    elements(a).zip(elements(b)).all(|(a, b)| a == b)
}

#[derive(Default)]
pub struct Claims(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_host: HashMap<String, Vec<(Option<String>, Id)>>,
    by_owner: HashMap<Id, Vec<Claim>>,
}

impl Table {
    fn rival(&self, owner: &Id, host: &str, prefix: Option<&str>) -> Option<&Id> {
        let clashes = |held: Option<&str>| match (held, prefix) {
            (Some(held), Some(prefix)) => overlap(held, prefix),
            (held, prefix) => held == prefix,
        };
        let mut entries = self.by_host.get(host)?.iter();
        entries.find(|(held, holder)| holder != owner && clashes(held.as_deref())).map(|(_, holder)| holder)
    }
}

impl Claims {
    /// Someone other than `owner` who has reserved the host or an overlapping prefix.
    pub fn rival(&self, view: &View, owner: &Id, host: &str, prefix: Option<&str>) -> Option<Id> {
        view.subscribe(("claim", host));
        self.0.lock().rival(owner, host, prefix).cloned()
    }

    /// Replaces the owner's claims. False, with nothing changed, if someone else got to a new one first.
    pub fn reserve(&self, store: &Store, owner: &Id, claims: &[Claim]) -> bool {
        let mut table = self.0.lock();
        if table.by_owner.get(owner).map_or(&[][..], Vec::as_slice) == claims {
            return true;
        }
        if claims.iter().any(|claim| !claim.live && table.rival(owner, &claim.host, claim.prefix.as_deref()).is_some())
        {
            return false;
        }
        let old = table.by_owner.remove(owner).unwrap_or_default();
        for claim in &old {
            let entries = table.by_host.entry(claim.host.clone()).or_default();
            entries.retain(|(_, holder)| holder != owner);
            if entries.is_empty() {
                table.by_host.remove(&claim.host);
            }
        }
        for claim in claims {
            table.by_host.entry(claim.host.clone()).or_default().push((claim.prefix.clone(), owner.clone()));
        }
        if !claims.is_empty() {
            table.by_owner.insert(owner.clone(), claims.to_vec());
        }
        drop(table);
        let kept = |old: &Claim| claims.iter().any(|new| (&new.host, &new.prefix) == (&old.host, &old.prefix));
        old.iter().filter(|old| !kept(old)).for_each(|old| store.announce(("claim", old.host.as_str())));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::{kinds::ROUTING, ownership::CONVENTIONS};

    #[test]
    fn prefixes_overlap_by_path_element() {
        assert!(overlap("/api", "/api/v1") && overlap("/", "/x") && overlap("/api/", "/api"));
        assert!(!overlap("/api", "/apiv2"));
    }

    #[test]
    fn only_one_newcomer_gets_a_host_and_the_next_gets_it_after_release() {
        let (store, claims) = (Store::new(&CONVENTIONS), Claims::default());
        let (first, second) = (ROUTING.id("a", "x"), ROUTING.id("b", "x"));
        let claim = [Claim { host: "example.com".into(), prefix: None, live: false }];
        assert!(claims.reserve(&store, &first, &claim));
        assert!(!claims.reserve(&store, &second, &claim));
        assert!(claims.reserve(&store, &first, &[]));
        assert!(claims.reserve(&store, &second, &claim));
    }
}
