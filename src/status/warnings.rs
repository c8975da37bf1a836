//! `status.warnings`, each with an event when it first appears.

use skiperator_actors::Event;
use skiperator_crds::Warning;

use super::{Composer, MAX_WARNINGS, bounded};
use crate::plan::Reason;

impl Composer<'_> {
    /// All children of a newcomer to a Legacy host can be written, but no request reaches it.
    pub(super) fn fail_if_shadowed(&mut self) {
        let conflict = self.findings.warnings.iter().find(|warning| warning.reason == Reason::HostnameConflict);
        if let Some(conflict) = conflict.filter(|_| self.is_healthy()) {
            self.fail(conflict.reason, &conflict.to_string());
        }
    }

    pub(super) fn add_warnings(&mut self) {
        let (findings, rules) = (self.findings, &self.findings.rules);
        let conflicts = findings.errors.iter().filter(|error| Reason::HOSTNAME_CONFLICTS.contains(&error.reason));
        let found = conflicts.chain(&rules.internal).chain(&rules.external).chain(&findings.warnings);
        let found = found.map(|finding| (finding.reason, finding.to_string()));
        let contested = self.pass.contested.iter().map(|child| {
            (
                Reason::ContestedChild,
                format!("something else keeps changing {child}; stop it, or give the object the ignore label"),
            )
        });
        let blocked = self.job_obstacle.as_ref().filter(|obstacle| obstacle.is_lasting);
        let blocked = blocked.map(|obstacle| (Reason::JobBlocked, obstacle.trouble.to_string()));
        for (reason, message) in blocked.into_iter().chain(contested).chain(found).take(MAX_WARNINGS) {
            let warning = Warning { reason: reason.as_str().into(), message: bounded(message) };
            let tells_it = |event: &Event| event.reason == reason && event.message.contains(&warning.message);
            // An unresolved rule has an event of its own.
            let is_told = reason == Reason::UnresolvedRule || self.report.events.iter().any(tells_it);
            if !is_told && !self.previous.warnings.contains(&warning) {
                self.tell(reason.warning_event(&warning.message));
            }
            self.status.warnings.push(warning);
        }
    }
}
