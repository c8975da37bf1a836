//! Two resources that want one hostname, under `--hostname-conflicts=warn`.

use serde_json::json;
use skiperator_traffic::{Client, Load, Trial, Want::*, settle};

pub fn the_oldest_holder_keeps_a_hostname(trial: &Trial) {
    let (first, second) = (trial.namespace("first"), trial.namespace("second"));
    let holder = first.start("holder", json!({}));
    let legacy = second.start("legacy", json!({}));
    let standard = second.start("standard", json!({"routingProvider": "Standard"}));
    [&holder, &legacy, &standard].into_iter().for_each(|app| _ = app.await_pods());
    let everything = json!([{"pathPrefix": "/", "targetApp": "holder"}]);

    for newcomer in [&legacy, &standard] {
        for held_by in ["Application", "Legacy", "Standard"] {
            let kind = if held_by == "Application" { "Legacy Application" } else { &format!("{held_by} Routing") };
            trial.check(
                &format!("a {} newcomer waits for a {kind}'s host, and serves its others", newcomer.name),
                || {
                    let name = format!("{}-{}", newcomer.name, held_by.to_lowercase());
                    let (host, other) = (trial.host(&name), trial.host(&format!("beside-{name}")));
                    let door = Client::ingress(&host).reconnecting();
                    let routing =
                        (held_by != "Application").then(|| first.route(&name, held_by, &host, everything.clone()));
                    if routing.is_none() {
                        holder.apply(json!({"ingresses": [host]}));
                    }
                    settle([door.wants("/", ServedBy("holder"))]);

                    let load = Load::start(std::slice::from_ref(&door), "/", 4);
                    newcomer.apply(json!({"ingresses": [host, other]}));
                    settle([Client::ingress(&other).wants("/", ServedBy(&newcomer.name))]);
                    load.await_more();
                    load.finish(|reply| reply.pod().starts_with("holder-")).expect_none(trial, "missed the holder");
                    newcomer.await_not_ready(&[&host]);

                    match routing {
                        Some(routing) => routing.delete(),
                        None => _ = holder.apply(json!({})),
                    }
                    settle([door.wants("/", ServedBy(&newcomer.name))]);
                    newcomer.await_ready();
                },
            );
        }
    }

    trial.check("a Legacy Routing is not Ready while another shadows it", || {
        let host = trial.host("shadowed");
        first.route("elder", "Legacy", &host, everything.clone());
        settle([Client::ingress(&host).wants("/", ServedBy("holder"))]);
        let younger = second.route("younger", "Legacy", &host, json!([{"pathPrefix": "/b", "targetApp": "legacy"}]));
        younger.await_verdict();
        second.await_gateway(trial, "legacy");
        settle([Client::ingress(&host).wants("/b", ServedBy("holder"))]);
        younger.await_not_ready(&[&host]);
    });

    trial.check("a host is served while its resource is orphaned and made again", || {
        let host = trial.host("orphan");
        let door = Client::ingress(&host).reconnecting();
        let routing = first.route("orphan", "Legacy", &host, everything.clone());
        settle([door.wants("/", ServedBy("holder"))]);
        let load = Load::start(std::slice::from_ref(&door), "/", 4);
        routing.delete_leaving_children();
        load.await_more();
        routing.apply(json!({})).await_ready();
        load.await_more();
        load.finish(|reply| reply.is_served()).expect_none(trial, "failed");
    });
}
