//! Users and groups, and the hardening that the operator gives every container.

use skiperator_crds::{PodSecurityContext, SecurityContext};

use crate::import::{note::NoteKind, source::Field, workload::Workload};

/// The sidecar's user and group, whose traffic passes it by.
const ISTIO_PROXY: i64 = 1337;

/// Whom a container runs as.
#[derive(Clone, Copy)]
pub struct Users {
    user: Option<i64>,
    group: Option<i64>,
}

impl Users {
    /// What a container must say, when the pod has `of_pod`.
    pub fn unlike(self, of_pod: Self) -> Option<SecurityContext> {
        let context = SecurityContext {
            run_as_user: self.user.filter(|_| self.user != of_pod.user),
            run_as_group: self.group.filter(|_| self.group != of_pod.group),
        };
        (context != SecurityContext::default()).then_some(context)
    }
}

/// The main container's users become the pod's, since it has no field of its own for them.
pub fn take_pod(workload: &Workload, main: Users) -> Option<PodSecurityContext> {
    let given = workload.pod.key("securityContext");
    settle_hardening(&given);
    let fs_group = take_id(&given.key("fsGroup"));
    let context = PodSecurityContext { run_as_user: main.user, run_as_group: main.group, fs_group };
    (context != PodSecurityContext::default()).then_some(context)
}

/// `of_main` is unset for the main container itself.
pub fn take_container(workload: &Workload, container: &Field, of_main: Option<Users>) -> Users {
    let given = container.key("securityContext");
    settle_hardening(&given);
    given.key("privileged").same_as(false);
    given.key("procMount").same_as("Default");
    given.key("allowPrivilegeEscalation").same_as(false);
    if of_main.is_none() && !workload.is_job() {
        given.at("capabilities.add").items().iter().for_each(|added| _ = added.same_as("NET_BIND_SERVICE"));
    }
    let dropped = given.at("capabilities.drop");
    if !dropped.same_as(["ALL"]) {
        dropped.note(NoteKind::Changed, "all capabilities are dropped, and no process can gain privileges");
        dropped.settle();
    }
    let read_only = given.key("readOnlyRootFilesystem");
    if !read_only.same_as(true) {
        let message = "the root file system becomes read-only, apart from /tmp; mount an emptyDir where it writes";
        read_only.note(NoteKind::Changed, message);
        read_only.settle();
    }

    let in_effect = |key: &str| {
        let own = given.key(key);
        if own.exists() { own } else { workload.pod.key("securityContext").key(key) }
    };
    let users = Users { user: take_id(&in_effect("runAsUser")), group: take_id(&in_effect("runAsGroup")) };
    if !in_effect("runAsUser").exists() {
        let whom = if of_main.is_some_and(|main| main.user.is_some()) { "main container's" } else { "platform's" };
        let message = format!("it runs as the {whom} user, not its image's; set securityContext.runAsUser for another");
        given.key("runAsUser").note(NoteKind::Changed, message);
    }
    users
}

fn settle_hardening(context: &Field) {
    context.key("runAsNonRoot").same_as(true);
    context.at("seccompProfile.type").same_as("RuntimeDefault");
}

fn take_id(given: &Field) -> Option<i64> {
    if matches!(given.value.as_i64(), Some(0 | ISTIO_PROXY)) {
        given.leave_out("root and the sidecar's 1337 are not allowed, so another is used");
        return None;
    }
    given.take()
}
