//! The room that each namespace's large objects take in the store. Each is within Kubernetes's limit, but a few hundred
//! would take the operator's memory from everyone. What does not fit is kept without its bulk.

use dashmap::DashMap;

use crate::model::{
    id::Id,
    resource::{FREE_BULK, MAX_BULK},
};

/// Resources and records are counted apart, so that large specs cannot crowd out what is known of children.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Account {
    namespace: String,
    holds_resources: bool,
}

impl Account {
    pub fn of(id: &Id) -> Self {
        Self { namespace: id.namespace().into(), holds_resources: id.kind.whole }
    }
}

#[derive(Default)]
pub(crate) struct BulkAccounts(DashMap<Account, usize>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Fits,
    /// Its old state is no longer counted either.
    MustShed,
}

impl BulkAccounts {
    /// Counts an object's new bulk in place of its old. One that does not grow always fits.
    pub fn exchange(&self, id: &Id, old: usize, new: usize) -> Fit {
        let (old, new) = (counted(old), counted(new));
        // No tenant writes cluster-scoped objects.
        if old == new || id.namespace().is_empty() {
            return Fit::Fits;
        }
        let account = Account::of(id);
        let mut used = self.0.entry(account.clone()).or_default();
        *used -= old;
        let fit = if *used + new <= MAX_BULK { Fit::Fits } else { Fit::MustShed };
        if fit == Fit::Fits {
            *used += new;
        }
        drop(used);
        self.0.remove_if(&account, |_, used| *used == 0);
        fit
    }

    pub fn has_room(&self, id: &Id, bulk: usize) -> bool {
        self.0.get(&Account::of(id)).map_or(0, |used| *used) + counted(bulk) <= MAX_BULK
    }
}

pub(crate) fn counted(bulk: usize) -> usize {
    if bulk > FREE_BULK { bulk } else { 0 }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{ApiKind, Conventions, Store};

    static WHOLE: ApiKind = ApiKind { whole: true, ..ApiKind::new("v1", "Whole", "wholes") };
    static SUMMED: ApiKind =
        ApiKind { summary: Some(|_, object| object["spec"].clone()), ..ApiKind::new("v1", "Summed", "summeds") };
    static CONVENTIONS: Conventions = Conventions {
        manager: "us",
        selector: "",
        ignore_label: "",
        pause_annotation: "",
        home: "",
        owner_of: |_, _| None,
        shares: |_| None,
    };
    const LARGE: usize = MAX_BULK / 4 - 100;

    /// Whether the spec was kept.
    fn put(store: &Store, kind: &'static ApiKind, (namespace, name): (&str, usize), spec: Value) -> bool {
        let object = json!({"metadata": {"namespace": namespace, "name": name.to_string()}, "spec": spec});
        let id = store.put(kind, &object.to_string()).unwrap();
        let kept = match kind.whole {
            true => store.resource(&id).unwrap().spec().unwrap_or_default(),
            false => store.record(&id).unwrap().summary::<Value>(),
        };
        kept == spec
    }

    #[test]
    fn a_namespace_that_is_full_loses_only_what_is_large_and_new() {
        let store = Store::new(&CONVENTIONS);
        for kind in [&WHOLE, &SUMMED] {
            let put = |name, size: usize| put(&store, kind, name, "x".repeat(size).into());
            assert!((0..4).all(|name| put(("full", name), LARGE)));
            assert!(!put(("full", 4), LARGE));
            assert!(put(("full", 5), 1000) && put(("full", 0), LARGE - 1) && put(("other", 0), LARGE));
            store.delete(&kind.id("full", "1"));
            assert!(put(("full", 4), LARGE));
            (0..6).for_each(|name| store.delete(&kind.id("full", &name.to_string())));
            store.delete(&kind.id("other", "0"));
            assert!(store.bulk.0.is_empty());
        }
    }

    #[test]
    fn content_that_would_parse_into_too_many_maps_is_not_read() {
        let store = Store::new(&CONVENTIONS);
        assert!(put(&store, &SUMMED, ("a", 0), vec![json!({"port": 1}); 20_000].into()));
        assert!(!put(&store, &SUMMED, ("a", 1), vec![json!({"port": 1}); 40_000].into()));
        assert!(put(&store, &SUMMED, ("a", 2), r#"{"port":1}"#.repeat(40_000).into()));
    }
}
