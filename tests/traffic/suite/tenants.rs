//! What one namespace can do to another's hosts and backends.

use serde_json::json;
use skiperator_traffic::{Client, Load, Resource, Trial, Want::*, settle};

use crate::PROVIDERS;

pub fn no_tenant_touches_anothers_traffic(trial: &Trial) {
    let (first, second) = (trial.namespace("first"), trial.namespace("second"));
    let (held, routed, own) = (trial.host("held"), trial.host("routed"), trial.host("own"));
    let holder = first.start("holder", json!({"ingresses": [held], "routingProvider": "Standard"}));
    first.route("routed", "Standard", &routed, json!([{"pathPrefix": "/", "targetApp": "holder"}]));
    let doors = [&held, &routed].map(|host| Client::ingress(host).reconnecting());
    holder.await_pods();
    settle(doors.iter().map(|door| door.wants("/", ServedBy("holder"))));
    let newcomer = second.app("newcomer", json!({"ingresses": [own]}));

    trial.check("a Legacy newcomer on a Standard holder's host is not served, and stops no update", || {
        let load = Load::start(&doors, "/", 3);
        newcomer.apply(json!({"ingresses": [own, held]})).await_pods();
        let routing = second.route("late", "Legacy", &routed, json!([{"pathPrefix": "/", "targetApp": "newcomer"}]));
        routing.await_verdict();
        settle([Client::ingress(&own).wants("/", ServedBy("newcomer"))]);
        first.await_gateway(trial, "holder");
        newcomer.await_not_ready(&[&held]);
        routing.await_not_ready(&[&routed]);
        load.finish(|reply| reply.pod().starts_with("holder-")).expect_none(trial, "missed the holder");
    });
    second.delete("routings.skiperator.kartverket.no", "late");

    trial.check("nor is one that takes the host in an edit", || {
        newcomer.apply(json!({})).await_ready();
        newcomer.apply(json!({"ingresses": [own, routed.to_uppercase()]})).await_verdict();
        second.await_gateway(trial, "newcomer");
        settle(doors.iter().map(|door| door.wants("/", ServedBy("holder"))));
        newcomer.await_not_ready(&[&routed]);
    });
    newcomer.apply(json!({}));

    trial.check("a route cannot lead into another namespace", || {
        let target = format!("holder.{}.svc.cluster.local", first.name);
        let routes = json!([{"pathPrefix": "/", "targetApp": target}]);
        // The API server may refuse either of these, which is as good as the operator doing so.
        let _ = second.app(&target, json!({})).try_apply(json!({}));
        let attempts = PROVIDERS.map(|provider| {
            let name = provider.to_lowercase();
            let spec = json!({"hostname": trial.host(&name), "routingProvider": provider, "routes": routes});
            let routing = Resource::new(&second.name, "Routing", &name, spec);
            let stored = routing.try_apply(json!({})).is_ok();
            (Client::ingress(&trial.host(&name)), stored.then_some(routing))
        });
        let stored = || attempts.iter().filter_map(|(_, routing)| routing.as_ref());
        stored().for_each(|routing| _ = routing.await_verdict());
        second.await_gateway(trial, "newcomer");
        settle(attempts.iter().map(|(door, _)| door.wants("/", Closed)));
        stored().for_each(|routing| _ = routing.await_not_ready(&["targetApp"]));
    });
}
