//! Token checks for any OIDC issuer. `paths.rs` holds them against the path rules.

use serde_json::{Value, json};
use skiperator_traffic::evaluator::{Request, Token, admits};

use crate::common::*;

const ISSUER: &str = "https://login.example";

fn checking(fields: Value) -> String {
    let mut issuer = json!({"issuer": ISSUER, "audiences": ["shop", "admin"]});
    issuer.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    app("a", &format!("ingresses: [a.example.com], oidc: [{issuer}]"))
}

fn is_served(manifest: &str, audience: Option<&str>) -> bool {
    let token = audience.map(|audience| Token { issuer: ISSUER.into(), audience: audience.into() });
    let principal = "cluster.local/ns/istio-gateways/sa/gateway".into();
    admits(&of_kind("AuthorizationPolicy", manifest), &Request { path: "/".into(), port: 8080, principal, token })
}

#[test]
fn an_issuer_needs_no_secret_and_any_of_its_audiences_will_do() {
    let manifest = checking(json!({}));
    check(&manifest).expect(0, &["Warnings: 0"]);
    let expected = json!({
        "issuer": ISSUER,
        "audiences": ["shop", "admin"],
        "forwardOriginalToken": true,
        "fromHeaders": [{"name": "Authorization", "prefix": "Bearer "}],
    });
    assert_eq!(render(&manifest)["RequestAuthentication/a-jwt-authn"]["spec"]["jwtRules"], json!([expected]));
    let verdicts = [Some("shop"), Some("admin"), Some("other"), None].map(|audience| is_served(&manifest, audience));
    assert_eq!(verdicts, [true, true, false, false]);
}

#[test]
fn a_bad_entry_is_named_without_its_text_and_closes_every_path() {
    let addresses = [
        "keys.json",
        "file:///keys.json",
        "https:///keys.example",
        "https://user:hunter2@keys.example/",
        "https://keys.example\\@other.example/",
        "https://keys.example/#part",
        "https://keys.example/%zz",
        "https://keys.example:99999/",
        "http://localhost:8080/keys",
        "http://0x7f.1/keys",
        "http://[::ffff:127.0.0.1]/keys",
        "http://169.254.1.1/keys",
    ];
    let mut cases = Vec::from(addresses.map(|address| ("jwksUri", json!(address))));
    cases.extend(["login", "https://login.example/*", "https://login.example?a"].map(|it| ("issuer", json!(it))));
    cases.extend(["*", "shop*", ""].map(|audience| ("audiences", json!([audience]))));
    for (field, value) in cases {
        let manifest = checking(json!({field: value}));
        let output = check(&manifest).expect(1, &[&format!("spec.oidc[0].{field}: "), "ingress requests are refused"]);
        assert!(!output.out.contains("hunter2"));
        assert!(!is_served(&manifest, Some("shop")) && !is_served(&manifest, None), "{value}");
    }
}

#[test]
fn with_a_key_set_the_issuer_need_be_no_url_and_plain_http_is_warned_of() {
    check(&checking(json!({"issuer": "robot@example.org", "jwksUri": "https://10.1.2.3/keys?a=b"})))
        .expect(0, &["Warnings: 0"]);
    check(&checking(json!({"jwksUri": "http://keys.example/"}))).expect(0, &["spec.oidc[0].jwksUri: is plain HTTP"]);
}

#[test]
fn without_a_sidecar_or_on_a_tcp_port_it_is_an_error() {
    let manifest = checking(json!({}));
    offline(&["check", "--complete", "--mesh", "none"], &manifest)
        .expect(1, &["spec.oidc[0]: tokens are checked only"]);
    assert!(!render_with(&["--mesh", "none"], &manifest).contains_key("VirtualService/a-ingress"));
    let over_tcp = manifest.replace(r#""port":8080"#, r#""port":8080,"appProtocol":"tcp","servicePort":80"#);
    check(&over_tcp).expect(1, &["spec.appProtocol", "tokens cannot be checked"]);
}
