//! Conversion between the versions of `SKIPJob`.
//!
//! It moves JSON and never passes through the types, so spellings, empty values and unset fields all survive.

use serde_json::{Map, Value};

use crate::{GROUP, JOB_CONTAINER_FIELDS};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{0:?} is not a version of SKIPJob; use {GROUP}/v1beta1 or {GROUP}/v1alpha1")]
pub struct ConversionError(String);

/// Converts a SKIPJob to the given `apiVersion`.
pub fn convert_skipjob(mut job: Value, api_version: &str) -> Result<Value, ConversionError> {
    let was_nested = is_nested(job["apiVersion"].as_str().unwrap_or_default())?;
    let nest = is_nested(api_version)?;
    job["apiVersion"] = api_version.into();
    if let Some(spec) = job.get_mut("spec").and_then(Value::as_object_mut) {
        if nest && !was_nested {
            let container: Map<_, _> = JOB_CONTAINER_FIELDS.iter().filter_map(|key| spec.remove_entry(*key)).collect();
            spec.insert("container".into(), container.into());
        } else if was_nested
            && !nest
            && let Some(Value::Object(container)) = spec.remove("container")
        {
            spec.extend(container);
        }
    }
    Ok(job)
}

fn is_nested(api_version: &str) -> Result<bool, ConversionError> {
    match api_version.split_once('/') {
        Some((GROUP, "v1alpha1")) => Ok(true),
        Some((GROUP, "v1beta1")) => Ok(false),
        _ => Err(ConversionError(api_version.into())),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    const ALPHA: &str = "skiperator.kartverket.no/v1alpha1";
    const BETA: &str = "skiperator.kartverket.no/v1beta1";

    /// Any subset of the fields that the schema has at `pointer`, with awkward values.
    fn fields(version: usize, pointer: &str) -> impl Strategy<Value = Map<String, Value>> + use<> {
        let schema = &crate::definitions()[2]["spec"]["versions"][version]["schema"]["openAPIV3Schema"];
        let names: Vec<String> = schema.pointer(pointer).unwrap().as_object().unwrap().keys().cloned().collect();
        let values = vec![json!(0), json!(false), json!(""), json!([]), json!({}), json!({"cpu": "0.5"})];
        prop::collection::btree_map(prop::sample::select(names), prop::sample::select(values), 0..30)
            .prop_map(|fields| fields.into_iter().collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_stored_job_survives_the_old_version(spec in fields(1, "/properties/spec/properties")) {
            let job = json!({"apiVersion": BETA, "metadata": {"name": "a"}, "spec": spec, "status": {"x": 1}});
            let old = convert_skipjob(job.clone(), ALPHA).unwrap();
            prop_assert!(JOB_CONTAINER_FIELDS.iter().all(|field| old["spec"].get(field).is_none()));
            prop_assert_eq!(convert_skipjob(old, BETA).unwrap(), job);
        }

        #[test]
        fn an_old_job_survives_being_stored(
            mut spec in fields(0, "/properties/spec/properties"),
            container in fields(0, "/properties/spec/properties/container/properties"),
        ) {
            spec.insert("container".into(), container.into());
            let job = json!({"apiVersion": ALPHA, "spec": spec});
            let stored = convert_skipjob(job.clone(), BETA).unwrap();
            prop_assert!(stored["spec"].get("container").is_none());
            prop_assert_eq!(convert_skipjob(stored, ALPHA).unwrap(), job);
        }
    }

    #[test]
    fn an_unknown_version_is_refused() {
        assert!(convert_skipjob(json!({"apiVersion": BETA}), "skiperator.kartverket.no/v2").is_err());
        assert!(convert_skipjob(json!("text"), BETA).is_err());
    }
}
