//! The pods' ServiceAccount, whose annotations give them an identity in a cloud.

use k8s_openapi::{api::core::v1::ServiceAccount, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use skiperator_crds::{self as crds, Gcp};

use super::gcp::{self, ACCOUNT_ANNOTATION};
use crate::{
    objects::{metadata, non_empty},
    plan::{Reason, findings::Findings},
};

pub const ANNOTATIONS_FIELD: &str = "spec.serviceAccount.annotations";
/// Every child gets this one from the operator.
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub fn check(findings: &mut Findings, given: Option<&crds::ServiceAccount>, cloud: Option<&Gcp>) {
    let Some(given) = given else { return };
    if let Some((typed, from_gcp)) = given.annotations.get(ACCOUNT_ANNOTATION).zip(gcp::annotated_account(cloud))
        && typed != from_gcp
    {
        let message = format!("{ACCOUNT_ANNOTATION} names another account than spec.gcp does; remove it");
        findings.refuse(ANNOTATIONS_FIELD, message);
    }
    if given.annotations.contains_key(SYNC_OPTIONS) {
        findings.warn(Reason::SettingNotApplied, ANNOTATIONS_FIELD, format!("{SYNC_OPTIONS} is the operator's to set"));
    }
}

pub fn build(namespace: &str, name: &str, given: Option<&crds::ServiceAccount>, cloud: Option<&Gcp>) -> ServiceAccount {
    let mut annotations = given.map(|given| given.annotations.clone()).unwrap_or_default();
    annotations.extend(gcp::annotated_account(cloud).map(|account| (ACCOUNT_ANNOTATION.into(), account.into())));
    let metadata = ObjectMeta { annotations: non_empty(annotations), ..metadata(namespace, name) };
    ServiceAccount { metadata, ..ServiceAccount::default() }
}
