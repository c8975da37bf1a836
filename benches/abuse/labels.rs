//! What an object's labels cost to take in and to compare. A spec cannot have this many, but any object can be given them.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use skiperator::cluster::{
    kinds::{APPLICATION, CONFIG_MAP},
    ownership::{CONVENTIONS, identity},
};
use skiperator_actors::{Child, Store, View};

/// The time for 8,000 labels, divided by that for 800.
pub fn growth() -> f64 {
    let best = |count| (0..9).map(|_| cost(count)).min().unwrap_or_default();
    best(8000).as_secs_f64() / best(800).as_secs_f64()
}

fn cost(count: usize) -> Duration {
    let mut labels = identity(&APPLICATION.id("x", "a"));
    labels.extend((0..count).map(|index| (format!("label-{index}"), "x".into())));
    let managed: Value = labels.keys().map(|key| (format!("f:{key}"), json!({}))).collect();
    let manager = json!({"manager": CONVENTIONS.manager, "fieldsV1": {"f:metadata": {"f:labels": managed}}});
    let object = json!({"metadata": {"namespace": "x", "name": "a", "labels": labels, "managedFields": [manager]}});
    let (store, text, child) =
        (Store::new(&CONVENTIONS), object.to_string(), Child::new(CONFIG_MAP.id("x", "a"), object));

    let started = Instant::now();
    store.put(&CONFIG_MAP, &text).unwrap();
    let is_current = View::detached(&store, Timestamp::now()).is_current(&child);
    let elapsed = started.elapsed();
    // With 8,000 it is a large object, but the only one, so it is kept in full.
    assert!(is_current);
    elapsed
}
