//! The conditions of Standard routing, and the clock of a migration.

use jiff::{SignedDuration, Timestamp};
use skiperator_crds::Truth;

use super::Composer;
use crate::plan::{Reason, SyncState};
use crate::settings::gateway_namespace;

/// A migration that takes longer than this is reported as stalled.
const STALL: SignedDuration = SignedDuration::from_mins(10);

impl Composer<'_> {
    pub fn routing(&mut self) {
        self.add_url();
        if self.findings.is_halted() {
            return self.status.migration_started_at.clone_from(&self.previous.migration_started_at);
        }
        let Some(progress) = &self.findings.routing else { return };
        let (now, unready) = (self.pass.view.now(), progress.unready(self.pass.view));
        let running = self.previous.migration_started_at.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
        let started = progress.fallback.then(|| running.unwrap_or(now));
        self.status.migration_started_at = started.map(|time| time.strftime("%FT%TZ").to_string());
        let stall = started.and_then(|started| started.checked_add(STALL).ok());
        let stalled = stall.is_some_and(|stall| stall <= now);
        // If the writes of this pass made it ready, the next one prunes the fallback.
        self.report.wake_at = stall.filter(|_| !stalled).map(|stall| if unready.is_some() { stall } else { now });
        match (running, started) {
            (None, Some(_)) => self.tell(
                Reason::GatewayAPIMigrationStarted.normal_event("Legacy routing serves until Gateway API is ready"),
            ),
            (Some(_), None) => {
                self.tell(Reason::GatewayAPIMigrationFinished.normal_event("Gateway API has taken over"))
            }
            _ => {}
        }

        match progress.fallback {
            true => {
                self.condition("LegacyRoutingActive", true, Reason::LegacyRoutingActive, "Legacy routing is active")
            }
            false => self.condition(
                "LegacyRoutingActive",
                false,
                Reason::LegacyRoutingInactive,
                "Legacy routing is not active",
            ),
        }
        match unready {
            Some(cause) => self.standard_not_ready(&cause, progress.fallback, stalled),
            None => {
                self.condition(
                    "StandardRoutingReady",
                    true,
                    Reason::StandardRoutingReady,
                    "Gateway API routing is ready",
                );
                if self.is_healthy() {
                    self.set_ready(Truth::True, Reason::Reconciled, "Standard routing is ready");
                }
            }
        }
        if progress.shared {
            let message = &format!("Routing uses shared Gateway API resources in {}", gateway_namespace());
            self.condition("SharedRoutingResources", true, Reason::SharedRoutingResourcesActive, message);
        }
        if let Some(overlap) = &progress.overlap {
            self.condition("RoutePathConflict", true, Reason::OverlappingPathPrefix, overlap);
            if !self.previous.holds("RoutePathConflict") {
                self.tell(Reason::RoutePathConflict.warning_event(overlap));
            }
        }
    }

    fn standard_not_ready(&mut self, cause: &str, fallback: bool, stalled: bool) {
        let reason = if stalled { Reason::MigrationStalled } else { Reason::StandardRoutingNotReady };
        self.condition("StandardRoutingReady", false, reason, cause);
        if stalled && self.previous.condition("StandardRoutingReady").is_none_or(|old| old.reason != reason) {
            self.tell(Reason::GatewayAPIMigrationStalled.warning_event(cause));
        }
        if self.is_healthy() {
            let summary = match fallback {
                true => "Subresources reconciled, standard routing migration in progress",
                false => "Resource is progressing",
            };
            self.set_summary(SyncState::Progressing, summary);
            self.set_ready(Truth::False, reason, cause);
        }
    }
}
