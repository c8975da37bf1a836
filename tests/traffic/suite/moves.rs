//! Changing `routingProvider` while requests flow.

use std::thread;

use serde_json::json;
use skiperator_traffic::{Client, GATEWAYS, Load, Namespace, Reply, Resource, Trial, Want::*, kubectl, settle, wait};

/// A namespace whose Application and Routings all move the same way.
struct Mover {
    namespace: Namespace,
    to: &'static str,
    app: Resource,
    routing: Resource,
    /// A Routing with a custom Secret, which at first exists only where the old provider looks.
    stalled: Resource,
    secret: String,
    /// Those of `app`, `routing` and `stalled`.
    hosts: [String; 3],
}

/// Both directions run at once, because the old objects stay for most of a minute.
pub fn a_move_between_providers_fails_no_request(trial: &Trial) {
    let movers = [Mover::new(trial, "Legacy", "Standard"), Mover::new(trial, "Standard", "Legacy")];
    let doors: Vec<_> = movers.iter().flat_map(|mover| &mover.hosts).map(|host| Client::ingress(host)).collect();
    movers.iter().for_each(|mover| _ = mover.app.await_pods());
    settle(doors.iter().map(|door| door.wants("/", Served)));

    let clients: Vec<_> = doors.iter().flat_map(|door| [door.clone(), door.reconnecting()]).collect();
    let load = Load::start(&clients, "/", 4);
    thread::scope(|scope| {
        // Envoy keeps a connection on its old listener, whose routes must last as long as the connection does.
        let idlers: Vec<_> =
            doors.iter().map(|door| scope.spawn(|| door.patient().paced("2/m").get_all(&["/", "/"]))).collect();
        movers.iter().for_each(Mover::start);

        trial.check("a stalled move says so, and the gateway still takes updates", || {
            for mover in &movers {
                let says = |finding: &serde_json::Value| finding.to_string().contains(&mover.secret);
                mover.stalled.await_status("to name its Secret", |ready, rest| says(ready) || rest.iter().any(says));
            }
            movers[0].namespace.await_gateway(trial, "web");
            load.await_more();
        });
        trial.check("every move ends, once nothing is missing", || {
            movers.iter().for_each(|mover| mover.issue_secret(trial, mover.to));
            movers.iter().for_each(Mover::await_end);
            movers[0].namespace.await_gateway(trial, "web");
        });
        trial.check("a connection that idles through the move still works", || {
            for (door, idler) in doors.iter().zip(idlers) {
                let replies = idler.join().expect("curl runs");
                replies.iter().for_each(|reply| assert!(reply.is_served(), "{door}: {reply}"));
            }
        });
    });
    trial.check("no request fails, on an open connection or a new one", || {
        load.await_more();
        load.finish(Reply::is_served).expect_none(trial, "failed");
    });
}

impl Mover {
    fn new(trial: &Trial, from: &str, to: &'static str) -> Self {
        let name = format!("to-{}", to.to_lowercase());
        let (namespace, secret) = (trial.namespace(&name), trial.secret_name(&name));
        let hosts = ["app", "routing", "stalled"].map(|kind| trial.host(&format!("{kind}-{name}")));
        let routes = json!([{"pathPrefix": "/", "targetApp": "web"}]);
        let mover = Self {
            app: namespace.start("web", json!({"ingresses": [hosts[0]], "routingProvider": from})),
            routing: namespace.route("plain", from, &hosts[1], routes.clone()),
            stalled: namespace.route("stalled", from, &format!("{}+{secret}", hosts[2]), routes),
            namespace,
            to,
            secret,
            hosts,
        };
        mover.issue_secret(trial, from);
        mover
    }

    fn issue_secret(&self, trial: &Trial, provider: &str) {
        let namespace = if provider == "Legacy" { GATEWAYS } else { &self.namespace.name };
        trial.issue(namespace, &self.secret, &[&self.hosts[2]]);
    }

    fn resources(&self) -> [&Resource; 3] {
        [&self.app, &self.routing, &self.stalled]
    }

    fn start(&self) {
        for resource in self.resources() {
            resource.apply(json!({"routingProvider": self.to}));
        }
    }

    fn await_end(&self) {
        let old_kinds = match self.to {
            "Standard" => "gateways.networking.istio.io,virtualservices.networking.istio.io",
            _ => "listenersets.gateway.networking.k8s.io,httproutes.gateway.networking.k8s.io",
        };
        wait::long("the old provider's objects to go", || {
            let objects = kubectl::list(&self.namespace.name, old_kinds);
            let is_old = |object: &&serde_json::Value| self.hosts.iter().any(|host| object.to_string().contains(host));
            let left: Vec<_> = objects.iter().filter(is_old).map(kubectl::name_of).collect();
            wait::require(left.is_empty(), format!("{left:?} are left"))
        });
        for resource in self.resources() {
            resource.await_ready();
        }
    }
}
