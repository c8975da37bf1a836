//! The user and the groups that containers run as.

use skiperator_crds::{PodSecurityContext, SecurityContext};

use crate::{plan::findings::Findings, settings::Settings};

/// The user and group of Istio's sidecar. The rules that send a pod's traffic to it leave their own traffic alone.
const SIDECAR_ID: i64 = 1337;

#[derive(Clone, Copy)]
pub struct RunAs {
    pub user: i64,
    pub group: i64,
}

impl RunAs {
    /// For the containers that do not say otherwise.
    pub fn of_pod(platform: &Settings, given: Option<&PodSecurityContext>) -> Self {
        let user = given.and_then(|it| it.run_as_user).unwrap_or(platform.workloads.run_as_user);
        Self { user, group: given.and_then(|it| it.run_as_group).unwrap_or(user) }
    }

    pub fn overridden_by(self, given: Option<&SecurityContext>) -> Self {
        let Some(given) = given else { return self };
        Self { user: given.run_as_user.unwrap_or(self.user), group: given.run_as_group.unwrap_or(self.group) }
    }
}

pub(super) fn check_pod(findings: &mut Findings, given: Option<&PodSecurityContext>) {
    let Some(given) = given else { return };
    let ids = [("runAsUser", given.run_as_user), ("runAsGroup", given.run_as_group), ("fsGroup", given.fs_group)];
    refuse_sidecars_id(findings, "spec", &ids);
}

/// `field` is the path of the container in the spec.
pub fn check_container(findings: &mut Findings, field: &str, given: Option<&SecurityContext>) {
    let Some(given) = given else { return };
    refuse_sidecars_id(findings, field, &[("runAsUser", given.run_as_user), ("runAsGroup", given.run_as_group)]);
}

/// It does so in any namespace, since a label can give the pods sidecars later.
fn refuse_sidecars_id(findings: &mut Findings, field: &str, ids: &[(&str, Option<i64>)]) {
    for (name, _) in ids.iter().filter(|(_, id)| *id == Some(SIDECAR_ID)) {
        let message =
            format!("{SIDECAR_ID} is that of Istio's sidecar, whose traffic no rule applies to; choose another");
        findings.refuse(format!("{field}.securityContext.{name}"), message);
    }
}
