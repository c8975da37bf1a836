//! What would refuse the fields that an Application's pods are made from, besides those of each container.

use skiperator_crds::ApplicationSpec;

use crate::{
    builders::{
        identity::service_account,
        pod::{container_parts, init, pod_fields, users},
        ports,
    },
    facts::Facts,
    plan::findings::Findings,
};

pub(super) fn check(facts: &Facts, findings: &mut Findings, spec: &ApplicationSpec) {
    pod_fields!(spec).check(findings, facts.settings);
    service_account::check(findings, spec.service_account.as_ref(), spec.gcp.as_ref());
    let extra_names = spec.extra_containers.iter().map(|extra| extra.name.as_str());
    init::check(findings, &spec.init_containers, extra_names.chain([facts.name]));

    let is_worker = ports::is_worker(spec);
    if is_worker {
        container_parts!(facts.name, spec).refuse_probes_of_main(findings, "spec");
    }
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        let field = format!("spec.extraContainers[{index}]");
        users::check_container(findings, &field, extra.security_context.as_ref());
        if is_worker {
            container_parts!(&extra.name, extra).refuse_probes_of_main(findings, &field);
        }
    }
}
