//! The two conditions on access rules.

use skiperator_crds::Truth;

use super::{Composer, joined};
use crate::{
    compat::wording::BAD_EXTERNAL_RULES,
    plan::{Reason, SyncState},
};

/// What a rule that is left out does to a status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BadRules {
    FailReady,
    FailReadyAndSummary,
}

impl Composer<'_> {
    /// Clients match conditions by position, so as in Skiperator 2.18 only the first that fails is there, and neither
    /// after an error. `accessPolicies` and the warnings tell the rest.
    pub fn access_rules(&mut self, effect: BadRules) {
        const REASON: Reason = Reason::ApplicationReconciled;
        let rules = &self.findings.rules;
        let all: Vec<_> = rules.internal.iter().chain(&rules.external).collect();
        if !self.findings.is_halted() {
            self.status.access_policies = if all.is_empty() { "Ready" } else { "InvalidConfig" }.into();
        }
        if SyncState::Error.is_state_of(&self.status.summary) {
            return;
        }
        if all.is_empty() {
            self.condition("InternalRulesValid", true, REASON, "Internal rules are valid");
            return self.condition("ExternalRulesValid", true, REASON, "External rules are valid");
        }
        if rules.internal.is_empty() {
            self.condition("ExternalRulesValid", false, REASON, BAD_EXTERNAL_RULES);
        } else {
            let message = format!("Internal rules are invalid: {}", joined(&rules.internal));
            self.condition("InternalRulesValid", false, REASON, &message);
        }
        let message = format!("Access policy configuration is invalid: {}", joined(&all));
        self.set_ready(Truth::False, Reason::InvalidConfig, &message);
        if effect == BadRules::FailReadyAndSummary {
            self.set_summary(SyncState::Error, &message);
        }
    }
}
