//! Whether a resource's status has caught up with its spec. That tells which of thousands someone is waiting for.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reported {
    /// Its status names its generation, or it has none, as a Namespace has.
    Current,
    /// It was edited after its status was written.
    Outdated,
    /// No status names any generation.
    Never,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Observation {
    observed_generation: Option<i64>,
    /// A schema may have no room for the status's own.
    conditions: Vec<Observation>,
}

impl Reported {
    pub fn of(generation: i64, status: Option<&str>) -> Self {
        let status: Observation = status.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let observed = status.conditions.iter().chain([&status]).filter_map(|it| it.observed_generation).max();
        // Generations begin at 1. A schema's default status names a lower one.
        match observed.filter(|observed| *observed > 0) {
            None if generation > 0 => Self::Never,
            Some(observed) if observed != generation => Self::Outdated,
            _ => Self::Current,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_generation_that_a_status_names_counts() {
        let conditions = r#"{"conditions":[{"observedGeneration":1},{"observedGeneration":2},{}]}"#;
        assert_eq!(Reported::of(2, Some(conditions)), Reported::Current);
        assert_eq!(Reported::of(3, Some(conditions)), Reported::Outdated);
        assert_eq!(Reported::of(3, Some(r#"{"observedGeneration":3}"#)), Reported::Current);
        assert_eq!(Reported::of(1, None), Reported::Never);
        assert_eq!(Reported::of(1, Some(r#"{"conditions":"broken"}"#)), Reported::Never);
        assert_eq!(Reported::of(0, Some(r#"{"phase":"Active"}"#)), Reported::Current);
    }

    #[test]
    fn a_default_status_is_no_report() {
        assert_eq!(Reported::of(1, Some(r#"{"conditions":[],"observedGeneration":-1}"#)), Reported::Never);
        assert_eq!(Reported::of(2, Some(r#"{"observedGeneration":0}"#)), Reported::Never);
        let beside_the_default = r#"{"conditions":[{"observedGeneration":1}],"observedGeneration":-1}"#;
        assert_eq!(Reported::of(2, Some(beside_the_default)), Reported::Outdated);
    }
}
