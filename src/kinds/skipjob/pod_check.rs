//! What would refuse the fields that a job's pods are made from, besides those of its container.

use skiperator_crds::{ContainerType, JobContainer};

use crate::{
    builders::{
        identity::{gcp, service_account},
        pod::{init, pod_fields},
    },
    facts::Facts,
    plan::{Reason, findings::Findings},
};

/// `main` is the name of the job's own container.
pub(super) fn check(facts: &Facts, findings: &mut Findings, main: &str, spec: &JobContainer) {
    pod_fields!(spec).check(findings, facts.settings);
    service_account::check(findings, spec.service_account.as_ref(), spec.gcp.as_ref());
    init::check(findings, &spec.init_containers, [main]);

    // Skiperator 2.18 runs the proxy beside the job, and some jobs stop it themselves. So it moves only if asked to.
    if let Some(proxy) = gcp::cloud_sql(spec.gcp.as_ref())
        && proxy.kind.is_none()
        && gcp::proxy_type(proxy, &spec.init_containers) == ContainerType::Standard
    {
        let message = "the proxy keeps running when the job is done, so the Job never ends; set `type: init`, \
            or `type: standard` if the job stops it with a POST to localhost:9091/quitquitquit";
        findings.warn(Reason::JobMayNotEnd, "spec.gcp.cloudSqlProxy", message);
    }
}
