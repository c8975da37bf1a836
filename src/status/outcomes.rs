//! An entry for each child, and what they come to in the summary and in `Ready`.

use skiperator_actors::ChildOutcome;
use skiperator_crds::{StatusEntry, Truth};

use super::{Composer, bounded, joined};
use crate::{
    compat::wording,
    plan::{Reason, SyncState, subresource_key},
    settings::gateway_namespace,
};

impl Composer<'_> {
    pub(super) fn children(&mut self) {
        let entries = &mut self.status.subresources;
        if self.findings.is_halted() {
            return entries.clone_from(&self.previous.subresources);
        }
        let view = self.pass.view;
        let shared =
            self.findings.shared.iter().filter(|id| view.record(id).is_some()).map(|id| (id, &ChildOutcome::Synced));
        for (id, outcome) in self.pass.outcomes.iter().map(|(id, outcome)| (id, outcome)).chain(shared) {
            let kind = id.kind.kind;
            let (state, message) = match outcome {
                ChildOutcome::Synced => (SyncState::Synced, format!("{kind} has finished synchronizing")),
                // Its template waits for a slot or a release, and all else is as planned.
                ChildOutcome::Held
                    if self.findings.restart.is_kept(id) && view.child(&self.resource.id, id).is_some() =>
                {
                    (SyncState::Synced, format!("{kind} has finished synchronizing"))
                }
                ChildOutcome::Held if view.child(&self.resource.id, id).is_some() => {
                    (SyncState::Synced, format!("{kind} is left as it is"))
                }
                ChildOutcome::Held | ChildOutcome::Ignored => continue,
                ChildOutcome::Waiting(why) => (SyncState::Progressing, format!("{kind} {why}")),
                ChildOutcome::Failed(error) => (SyncState::Error, bounded(format!("{kind} {error}"))),
            };
            // During a migration, two Certificates have one name.
            let clash = entries.contains_key(&subresource_key(id)) && id.namespace() == gateway_namespace();
            let key = if clash { format!("{kind}[{}/{}]", id.namespace(), id.name()) } else { subresource_key(id) };
            entries.insert(key, state.entry(message));
        }
    }

    pub(super) fn verdict(&mut self) {
        let kind = self.resource.id.kind.kind;
        let entries = |state: SyncState| self.status.subresources.iter().filter(move |(_, it)| state.is_state_of(it));
        let describe = |(key, entry): (&String, &StatusEntry)| {
            let cause = entry.message.split_once(' ').map_or("", |(_kind, cause)| cause);
            format!("{key}: {cause}")
        };
        let failed: Vec<_> = entries(SyncState::Error).map(describe).collect();
        let waiting = entries(SyncState::Progressing).count();
        if let Some(first) = self.findings.errors.first() {
            self.fail(first.reason, &joined(&self.findings.errors));
        } else if !failed.is_empty() {
            self.fail(Reason::ProcessorFailure, &wording::failed_children(kind, failed.len()));
            self.set_ready(Truth::False, Reason::ProcessorFailure, &joined(&failed));
        } else if let Some(awaited) = &self.findings.awaited {
            self.set_awaited(awaited);
        } else if waiting > 0 || self.findings.pending.is_some() {
            let cause = self.findings.pending.as_deref().unwrap_or("Waiting for a subresource");
            self.set_summary(SyncState::Progressing, "Resource is progressing");
            self.set_ready(Truth::Unknown, Reason::Reconciling, cause);
        } else {
            self.set_summary(SyncState::Synced, "All subresources synced");
            self.set_ready(Truth::True, Reason::Reconciled, &format!("{kind} has been reconciled"));
        }
    }
}
