//! TCP hosts without a fixed address. Every call goes to the mesh's own outside server.

use std::net::Ipv4Addr;

use serde_json::json;
use skiperator_traffic::{Trial, Want::*, mesh, settle};

use crate::external::{listing, port};

/// The range of four addresses that holds this one.
fn around(address: &str) -> String {
    let address: Ipv4Addr = address.parse().expect("an IPv4 address");
    format!("{}/30", Ipv4Addr::from_bits(address.to_bits() & !3))
}

pub fn a_tcp_host_is_reached_by_name_or_by_range(trial: &Trial) {
    let (team, other) = (trial.namespace("team"), trial.namespace("other"));
    let (app, neighbour) = (team.start("app", json!({})), team.start("neighbour", json!({})));
    let stranger = other.start("stranger", json!({}));
    for started in [&app, &neighbour, &stranger] {
        started.await_pods();
    }
    let (public, private) = (&mesh().outside, &mesh().private);
    // The server speaks TLS there, which a rule for TCP does not look into.
    let by_name = |host: &str| listing(json!([{"host": host, "resolution": "DNS", "ports": [port("TCP", 8443)]}]));

    trial.check("by name it opens that port, and leaves a neighbour's rules for the port working", || {
        let (host, theirs) = (trial.outside_host("named"), trial.outside_host("theirs"));
        let fixed = trial.outside_host("fixed");
        app.apply(by_name(&host)).await_ready();
        neighbour.apply(listing(json!([
            {"host": theirs, "ports": [port("TLS", 8443)]},
            {"host": fixed, "ip": private, "ports": [port("TCP", 8443)]},
        ])));
        settle([
            app.calling(&format!("https://{host}:8443")).wants("/", ServedOn(8443)),
            neighbour.calling(&format!("https://{theirs}:8443")).wants("/", ServedOn(8443)),
            neighbour.calling(&format!("https://{fixed}:8443")).at(private).wants("/", ServedOn(8443)),
            app.calling(&format!("https://{host}")).wants("/", Closed),
            stranger.calling(&format!("https://{host}:8443")).wants("/", Closed),
        ]);
    });

    let (first, second) = (trial.outside_host("first"), trial.outside_host("second"));
    let [to_first, to_second] = [&first, &second].map(|host| format!("https://{host}:8443"));
    if mesh().strict_access {
        trial.check("each workload has its own name on that port, which is closed to a neighbour without one", || {
            app.apply(by_name(&first)).await_ready();
            neighbour.apply(by_name(&second)).await_ready();
            settle([app.calling(&to_first).wants("/", Served), neighbour.calling(&to_second).wants("/", Served)]);
            app.apply(json!({}));
            settle([neighbour.calling(&to_second).wants("/", Served), app.calling(&to_second).wants("/", Closed)]);
        });
    } else {
        trial.check("a second name on that port is refused, until the first leaves", || {
            app.apply(by_name(&first)).await_ready();
            neighbour.apply(by_name(&second)).await_not_ready(&["external[0]", &first, "TCP 8443"]);
            settle([app.calling(&to_first).wants("/", Served)]);
            app.apply(json!({}));
            neighbour.await_ready();
            settle([neighbour.calling(&to_second).wants("/", Served)]);
        });
    }

    // Even under strict access, the wildcard shows the first name to the neighbour's sidecar.
    trial.check("a second name on that port is refused beside a wildcard over the first", || {
        let domain = format!("wild.{}", mesh().outside_domain);
        let first = format!("first.{domain}");
        neighbour.apply(json!({})).await_ready();
        app.apply(by_name(&first)).await_ready();
        let second = json!({"host": trial.outside_host("beside"), "resolution": "DNS", "ports": [port("TCP", 8443)]});
        neighbour.apply(listing(json!([{"host": format!("*.{domain}")}, second])));
        neighbour.await_not_ready(&["external[1]", &first, "TCP 8443"]);
        settle([
            app.calling(&format!("https://{first}:8443")).wants("/", ServedOn(8443)),
            neighbour.calling(&format!("https://other.{domain}")).wants("/", ServedOn(443)),
        ]);
    });

    trial.check("by range it opens those addresses and ports, also for two neighbours", || {
        let host = trial.outside_host("ranged");
        let rule = |ranges: &[&str]| {
            let ranges: Vec<_> = ranges.iter().map(|address| around(address)).collect();
            listing(json!([{"host": host, "ranges": ranges, "ports": [port("TCP", 8080)]}]))
        };
        app.apply(rule(&[private])).await_ready();
        neighbour.apply(rule(&[private])).await_ready();
        let [to_public, to_private] = [public, private].map(|address| format!("http://{address}:8080"));
        settle([
            app.calling(&to_private).wants("/", ServedOn(8080)),
            neighbour.calling(&to_private).wants("/", ServedOn(8080)),
            app.calling(&to_public).wants("/", Closed),
            app.calling(&format!("http://{private}")).wants("/", Closed),
            stranger.calling(&to_private).wants("/", Closed),
        ]);
        app.apply(rule(&[public]));
        settle([
            app.calling(&format!("http://{host}:8080")).wants("/", ServedOn(8080)),
            app.calling(&to_private).wants("/", Closed),
        ]);
    });
}
