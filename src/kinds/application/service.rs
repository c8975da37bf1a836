//! The Service, and the headless one of a stateful Application.

use serde_json::{Value, json};
use skiperator_crds::AppProtocol;

use super::App;
use crate::{
    builders::ports,
    cluster::{
        kinds::SERVICE,
        labels,
        mesh::{METRICS_PORT, Mesh},
    },
    plan::PlanBuilder,
    syntax::names,
};

pub(super) fn services(draft: &mut PlanBuilder, app: &App) {
    let spec = app.spec;
    let port = |name: &str, number: i64, protocol: &str| json!({"name": name, "port": number, "targetPort": number, "protocol": protocol});
    let mut main = port("http", spec.port, if spec.app_protocol == AppProtocol::Udp { "UDP" } else { "TCP" });
    main["targetPort"] = ports::ingress_port(spec).into();
    main["appProtocol"] = ports::app_protocol(spec).as_str().into();
    let others =
        spec.additional_ports.iter().map(|other| port(&other.name, other.port.into(), other.protocol.as_str()));
    let metrics = (draft.facts.mesh == Mesh::Sidecar).then(|| port(METRICS_PORT.0, METRICS_PORT.1, "TCP"));
    let service = json!({
        "type": "ClusterIP",
        "selector": {"app": draft.facts.name},
        "ports": others.chain([main]).chain(metrics).collect::<Value>(),
        "sessionAffinity": "None",
        "internalTrafficPolicy": "Cluster",
    });
    if app.stateful.is_some() {
        let mut headless = service.clone();
        (headless["clusterIP"], headless["publishNotReadyAddresses"]) = ("None".into(), true.into());
        draft.add(&SERVICE, &format!("{}-headless", draft.facts.name), json!({"spec": headless}));
    }
    let labels = labels::of(&[("app", draft.facts.name), (labels::VERSION, &names::version(&spec.image))]);
    draft.add(&SERVICE, draft.facts.name, json!({"metadata": {"labels": labels}, "spec": service}));
}
