//! Tracing, retries and metrics.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::{IntOrString, scalars::long};

api_structs! {
    #[derive(Default)]
    pub struct IstioSettings {
        /// What the mesh records.
        #[serde(default)]
        pub telemetry: Telemetry,
        /// Retries of requests that arrive through an ingress. Legacy routing only.
        pub retries: Option<Retries>,
    }

    #[derive(Default)]
    pub struct JobIstioSettings {
        /// What the mesh records.
        #[serde(default)]
        pub telemetry: Telemetry,
    }

    pub struct Telemetry {
        /// Trace sampling.
        #[serde_with(skip_apply)]
        #[serde(default = "default_tracing")]
        pub tracing: Vec<Tracing>,
    }

    pub struct Tracing {
        /// Share of requests that start a trace, in percent. 0 starts none.
        #[serde(default = "long::<10>")]
        #[schemars(range(min = 0, max = 100))]
        pub random_sampling_percentage: i64,
    }

    #[derive(Default)]
    pub struct Retries {
        /// How many times to retry; 2 when unset.
        #[schemars(range(min = 1))]
        pub attempts: Option<i32>,
        /// Deadline of each try, such as `500ms`. A try that takes longer is retried.
        #[schemars(extend("format" = "duration"))]
        pub per_try_timeout: Option<String>,
        /// Responses to retry, besides failures to connect.
        #[schemars(schema_with = "response_codes")]
        pub retry_on_http_response_codes: Vec<IntOrString>,
    }

    pub struct Prometheus {
        /// Number or name of the port that serves metrics.
        pub port: IntOrString,
        /// Path of the metrics.
        #[serde(default = "metrics_path")]
        pub path: String,
        /// Keep Istio's size and duration histograms, which are dropped for their many series.
        #[serde(default)]
        pub allow_all_metrics: bool,
        /// Time between scrapes: whole minutes, or a multiple of 5 seconds from 15.
        #[serde(default = "scrape_interval")]
        #[schemars(extend("x-kubernetes-validations" = [
            {
                "rule": "self == '' || self.matches('^([0-9]+[sm])+$')",
                "message": "write scrapeInterval as seconds or minutes, such as 30s or 2m",
            },
            {
                "rule": "self == '' || (self.endsWith('m') ? int(self.split('m')[0]) >= 1 : int(self.split('s')[0]) >= 15 && int(self.split('s')[0]) % 5 == 0)",
                "message": "scrapeInterval must be 1m or more, or a multiple of 5s from 15s",
            },
        ]))]
        pub scrape_interval: String,
    }
}

impl Default for Telemetry {
    fn default() -> Self {
        Self { tracing: default_tracing() }
    }
}

impl Default for Tracing {
    fn default() -> Self {
        Self { random_sampling_percentage: 10 }
    }
}

impl Default for Prometheus {
    fn default() -> Self {
        Self {
            port: IntOrString::default(),
            path: metrics_path(),
            allow_all_metrics: false,
            scrape_interval: scrape_interval(),
        }
    }
}

fn default_tracing() -> Vec<Tracing> {
    vec![Tracing::default()]
}

fn metrics_path() -> String {
    "/metrics".into()
}

fn scrape_interval() -> String {
    "60s".into()
}

fn response_codes(_: &mut SchemaGenerator) -> Schema {
    let codes = (500..=508).chain([510, 511, 409]).flat_map(|code| [json!(code.to_string()), json!(code)]);
    let values: Vec<Value> = codes.chain([json!("retriable-4xx"), json!("5xx")]).collect();
    json_schema!({"type": "array", "items": {"x-kubernetes-int-or-string": true, "enum": values}})
}
