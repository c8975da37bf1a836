//! Calls to hosts outside the cluster. Every one of them goes to the mesh's own outside server.

use serde_json::{Value, json};
use skiperator_traffic::{Trial, Want::*, mesh, settle};

pub fn listing(rules: Value) -> Value {
    json!({"accessPolicy": {"outbound": {"external": rules}}})
}

pub fn port(protocol: &str, number: u16) -> Value {
    json!({"name": format!("{}-{number}", protocol.to_lowercase()), "port": number, "protocol": protocol})
}

pub fn neighbours_can_list_the_same_host(trial: &Trial) {
    let team = trial.namespace("team");
    let host = trial.outside_host("ports");
    let first = team.start("first", listing(json!([{"host": host}])));
    let second = team.start("second", listing(json!([{"host": host, "ports": [port("HTTPS", 8443)]}])));
    first.await_pods();
    second.await_pods();

    trial.check("with another port, both work", || {
        settle([
            first.calling(&format!("https://{host}")).wants("/", ServedOn(443)),
            second.calling(&format!("https://{host}:8443")).wants("/", ServedOn(8443)),
        ]);
        first.await_ready();
        second.await_ready();
    });

    for (case, protocol, number) in [("on the same port", "HTTPS", 443), ("and TCP", "TCP", 8080)] {
        trial.check(&format!("with another ip {case}, both work"), || {
            let host = trial.outside_host(&format!("ip-{number}"));
            let origin = format!("{}://{host}:{number}", if protocol == "HTTPS" { "https" } else { "http" });
            let apps = [(&first, &mesh().outside), (&second, &mesh().private)];
            for (app, ip) in apps {
                app.apply(listing(json!([{"host": host, "ip": ip, "ports": [port(protocol, number)]}]))).await_ready();
            }
            // With two addresses behind one name, a call that is balanced between them fails only some of the time.
            let calls = apps.map(|(app, ip)| app.calling(&origin).at(ip));
            settle(calls.iter().map(|call| call.wants("/", ServedOn(number))));
            for call in calls {
                let replies = call.reconnecting().patient().get_all(&["/"; 8]);
                replies.iter().for_each(|reply| assert!(reply.is_served(), "{call}: {reply}"));
            }
        });
    }

    trial.check("two protocols on one port are named in the status, and the first keeps working", || {
        let host = trial.outside_host("protocols");
        let call = first.calling(&format!("http://{host}:8080"));
        first.apply(listing(json!([{"host": host, "ports": [port("HTTP", 8080)]}])));
        settle([call.wants("/", Served)]);
        second.apply(listing(json!([{"host": host, "ports": [port("TLS", 8080)]}])));
        let names = |finding: &Value| [&host, "8080"].iter().all(|word| finding.to_string().contains(word));
        second.await_status("to name the host and port", |ready, warnings| names(ready) || warnings.iter().any(names));
        settle([call.wants("/", Served)]);
    });
}

pub fn an_external_rule_opens_what_it_lists(trial: &Trial) {
    let (team, other) = (trial.namespace("team"), trial.namespace("other"));
    let (app, stranger) = (team.start("app", json!({})), other.start("stranger", json!({})));
    app.await_pods();
    stranger.await_pods();
    let call = |scheme: &str, host: &str, number: u16| app.calling(&format!("{scheme}://{host}:{number}"));

    trial.check("without ports it opens HTTPS on 443, for that host and namespace only", || {
        let host = trial.outside_host("plain");
        app.apply(listing(json!([{"host": host}])));
        settle([
            call("https", &host, 443).wants("/", Served),
            call("https", &host, 8443).wants("/", Closed),
            call("http", &host, 80).wants("/", Closed),
            call("https", &trial.outside_host("unlisted"), 443).wants("/", Closed),
            stranger.calling(&format!("https://{host}")).wants("/", Closed),
        ]);
    });

    trial.check("with ports it opens those, until it is removed", || {
        let (host, next) = (trial.outside_host("ports"), trial.outside_host("next"));
        app.apply(listing(json!([{"host": host, "ports": [port("HTTP", 80), port("TLS", 8443)]}])));
        let listed = [call("http", &host, 80), call("https", &host, 8443)];
        let unlisted = call("https", &host, 443).wants("/", Closed);
        settle(listed.iter().map(|call| call.wants("/", Served)).chain([unlisted]));
        app.apply(listing(json!([{"host": next}])));
        settle(listed.iter().map(|call| call.wants("/", Closed)).chain([call("https", &next, 443).wants("/", Served)]));
    });

    trial.check("a wildcard covers its subdomains", || {
        let domain = format!("wild.{}", mesh().outside_domain);
        app.apply(listing(json!([{"host": format!("*.{domain}")}])));
        settle([
            call("https", &format!("a.{domain}"), 443).wants("/", Served),
            call("https", &trial.outside_host("tame"), 443).wants("/", Closed),
        ]);
    });

    trial.check("with ip it opens a private address, whatever the protocol", || {
        let (host, ip) = (trial.outside_host("private"), &mesh().private);
        let ports = [port("TCP", 8080), port("HTTPS", 443), port("HTTP", 80)];
        app.apply(listing(json!([{"host": host, "ip": ip, "ports": ports}])));
        settle([
            call("http", ip, 8080).wants("/", ServedOn(8080)),
            call("https", &host, 443).at(ip).wants("/", ServedOn(443)),
            call("http", &host, 80).at(ip).wants("/", ServedOn(80)),
            call("https", &host, 8443).at(ip).wants("/", Closed),
            stranger.calling(&format!("http://{ip}:8080")).wants("/", Closed),
        ]);
    });

    let (host, address) = (trial.outside_host("bad"), &mesh().outside);
    let named = |name: &str, number: u16| json!({"name": name, "port": number, "protocol": "HTTPS"});
    let bad_rules = [
        ("an address as host", json!({"host": address, "ip": address})),
        ("a repeated port name", json!({"host": host, "ports": [named("p", 443), named("p", 8443)]})),
        ("a repeated port number", json!({"host": host, "ports": [named("p", 443), named("q", 443)]})),
        ("a port name that is no DNS label", json!({"host": host, "ports": [named("my_port", 443)]})),
        ("TCP without an ip", json!({"host": host, "ports": [port("TCP", 8080)]})),
    ];
    for (index, (flaw, rule)) in bad_rules.into_iter().enumerate() {
        trial.check(&format!("{flaw} is reported, and the other rules apply"), || {
            let good = trial.outside_host(&format!("good-{index}"));
            app.apply(listing(json!([rule, {"host": good}])));
            settle([call("https", &good, 443).wants("/", Served)]);
            app.await_not_ready(&["InvalidConfig", "external[0]"]);
        });
    }
}
