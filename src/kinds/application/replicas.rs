//! Reading `spec.replicas`, which is a number or a range.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::plan::{Reason, findings::Findings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replicas {
    Fixed(u32),
    Scaled { min: u32, max: u32, cpu: u32, memory: u32 },
}

impl Replicas {
    pub fn least(self) -> u32 {
        match self {
            Self::Fixed(count) | Self::Scaled { min: count, .. } => count,
        }
    }

    pub fn most(self) -> u32 {
        match self {
            Self::Fixed(count) | Self::Scaled { max: count, .. } => count,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Range {
    min: Option<u32>,
    max: Option<u32>,
    target_cpu_utilization: Option<u32>,
    target_memory_utilization: Option<u32>,
    /// These two are read in [`super::autoscaling`].
    metrics: Value,
    behavior: Option<IgnoredAny>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, Value>,
}

const FIELD: &str = "spec.replicas";

pub fn read(findings: &mut Findings, given: &Value, stateful: bool) -> Option<Replicas> {
    let read = match given {
        Value::Object(_) if stateful => {
            findings.refuse(FIELD, "a stateful Application cannot autoscale; give a number");
            return None;
        }
        fields @ Value::Object(_) => Range::deserialize(fields).map(|given| range(findings, &given)),
        number => u32::deserialize(number).map(Replicas::Fixed),
    };
    let cure = "write a whole number without quotes, or a range with min and max";
    read.map_err(|error| findings.refuse_as(Reason::InternalError, FIELD, format!("{error}; {cure}"))).ok()
}

fn range(findings: &mut Findings, given: &Range) -> Replicas {
    for key in given.unknown.keys() {
        let known = "min, max, targetCpuUtilization, targetMemoryUtilization, metrics and behavior";
        findings.warn(Reason::SettingNotApplied, FIELD, format!("{key:?} is not used; a range has {known}"));
    }
    let (min, max) = (given.min.unwrap_or(2), given.max.unwrap_or(5));
    if min == 0 && max > 0 {
        findings.warn(
            Reason::SettingNotApplied,
            FIELD,
            "min is 0, which stops the Application whatever max is; set it to 1",
        );
    }
    let has_metrics = given.metrics.as_array().is_some_and(|metrics| !metrics.is_empty());
    if min == 0 || min >= max {
        if has_metrics || given.behavior.is_some() {
            let message = "metrics and behavior are not used, since an autoscaler needs a min above 0 and below max";
            findings.warn(Reason::SettingNotApplied, FIELD, message);
        }
        return Replicas::Fixed(min);
    }
    match (given.target_cpu_utilization.unwrap_or(0), given.target_memory_utilization.unwrap_or(0)) {
        (0, 0) if !has_metrics => Replicas::Scaled { min, max, cpu: 80, memory: 80 },
        (cpu, memory) => Replicas::Scaled { min, max, cpu, memory },
    }
}
