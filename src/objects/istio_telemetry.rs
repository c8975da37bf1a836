//! The kind of `telemetry.istio.io`.

use super::istio_security::Selector;

specs! {
    TelemetrySpec => TELEMETRY,
}

parts! {
    pub struct TelemetrySpec {
        pub selector: Selector,
        pub tracing: Vec<TracingRule>,
    }

    pub struct TracingRule {
        pub providers: Vec<TracingProvider>,
        pub random_sampling_percentage: i64,
    }

    pub struct TracingProvider {
        pub name: String,
    }
}
