//! The `OTEL_*` variables, read as the OpenTelemetry specification says.

use std::env;

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// One of the exporter's variables that is set.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Variable {
    /// `OTEL_EXPORTER_OTLP_TRACES_<option>`, and then `OTEL_EXPORTER_OTLP_<option>`.
    pub fn all(option: &str) -> impl Iterator<Item = Self> {
        let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{option}"));
        names.into_iter().filter_map(|name| Some(Self { value: variable(&name)?, name }))
    }

    pub fn find(option: &str) -> Option<Self> {
        Self::all(option).next()
    }

    pub fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }
}
