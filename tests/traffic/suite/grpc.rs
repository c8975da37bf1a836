//! gRPC and HTTP/2, to a server that speaks nothing else.

use serde_json::json;
use skiperator_traffic::{Client, Login, Trial, Want::*, settle, wait};

use crate::PROVIDERS;

const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";
/// The end of the reply's message: the field `status`, with the value `SERVING`.
const SERVING: &str = "\x08\x01";
const OK: u8 = 0;
const PERMISSION_DENIED: u8 = 7;

/// Waits until a health check ends with this gRPC status. The request has no message, since an argument cannot hold
/// the zeros of one.
#[track_caller]
fn await_status(client: &Client, status: u8) {
    let call = client.http2().option("--header", "Content-Type: application/grpc").option("--header", "TE: trailers");
    let call = call.option("--data-binary", "").option("--dump-header", "-").option("--output", "-");
    wait::until(&format!("the gRPC status {status}"), || {
        let reply = call.get(HEALTH_CHECK);
        let has_status = reply.remark.contains(&format!("grpc-status: {status}"));
        wait::require(has_status && reply.remark.contains(SERVING) == (status == OK), format!("{call}: {reply}"))
    });
}

pub fn a_grpc_service_answers_callers_and_ingresses(trial: &Trial) {
    let image = std::env::var("MESH_GRPC_IMAGE").expect("MESH_GRPC_IMAGE is set; see tests/traffic/README.md");
    let team = trial.namespace("team");
    let hosts = PROVIDERS.map(|provider| trial.host(&provider.to_lowercase()));
    let rule = json!({"application": "caller", "ports": [{"port": 8080}, {"port": 9090}]});
    let servers = [0, 1].map(|index| {
        let spec = json!({
            "image": image,
            "servicePort": 50051,
            "appProtocol": "grpc",
            "additionalPorts": [{"name": "web", "port": 9090, "protocol": "TCP", "servicePort": 80, "appProtocol": "http2"}],
            "readiness": {"grpc": {"port": 8080}, "period": 2, "timeout": 5},
            "ingresses": [hosts[index]],
            "routingProvider": PROVIDERS[index],
            "accessPolicy": {"inbound": {"rules": [rule]}},
        });
        team.start(&PROVIDERS[index].to_lowercase(), spec)
    });
    let caller = team.start("caller", json!({"accessPolicy": {"outbound": {"rules": [{"application": "legacy"}]}}}));
    let mut doors = Vec::from(hosts.map(|host| Client::ingress(&host)));
    let mut to_web = Vec::new();
    for provider in PROVIDERS {
        let name = format!("routed-{}", provider.to_lowercase());
        let routes = json!([
            {"pathPrefix": "/web", "targetApp": "legacy", "port": 80},
            {"pathPrefix": "/", "targetApp": "legacy"},
        ]);
        team.route(&name, provider, &trial.host(&name), routes);
        to_web.push(Client::ingress(&trial.host(&name)));
    }
    doors.extend(to_web.clone());

    trial.check("its pods become ready by a gRPC probe", || {
        for app in servers.iter().chain([&caller]) {
            app.await_pods();
        }
    });

    trial.check("a caller reaches both ports by the Service's numbers", || {
        await_status(&caller.calling("http://legacy:50051"), OK);
        settle([caller.calling("http://legacy").http2().wants("/", ServedOn(9090))]);
    });

    trial.check("ingresses and Routings serve it under both providers, apart from /actuator", || {
        doors.iter().for_each(|door| await_status(door, OK));
        settle(to_web.iter().map(|door| door.wants("/web", ServedOn(9090))));
        settle(doors.iter().flat_map(|door| [door.wants("/a", ServedOn(8080)), door.wants("/actuator", Status(403))]));
    });

    trial.check("tokens are checked on both ports", || {
        let login = Login::without_secret();
        let token = Login::mint("staff", &login.client_id, "1h");
        for server in &servers {
            server.apply(json!({"oidc": [login.oidc("staff", json!({}))]}));
        }
        for door in &doors {
            await_status(door, PERMISSION_DENIED);
            await_status(&door.bearer(&token), OK);
        }
        settle(
            to_web
                .iter()
                .flat_map(|door| [door.bearer(&token).wants("/web", ServedOn(9090)), door.wants("/web", Status(403))]),
        );
    });
}
