//! What is left out, and what behaves differently.

use super::*;

fn ingress(annotations: &str, host: &str, path: &str) -> String {
    let backend = "backend: {service: {name: a, port: {number: 80}}}";
    format!(
        "---\n{{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: in, annotations: {{{annotations}}}}}, \
         spec: {{rules: [{{host: '{host}', http: {{paths: [{{{path}, {backend}}}]}}}}]}}}}\n"
    )
}

#[test]
fn each_field_without_a_counterpart_is_listed_and_fails_strict() {
    let manifests = deployment(
        "a",
        "lifecycle: {preStop: {sleep: {seconds: 5}}}, securityContext: {privileged: true, runAsUser: 0}, \
         livenessProbe: {httpGet: {port: 443, scheme: HTTPS}}, envFrom: [{prefix: X_, configMapRef: {name: c}}], \
         volumeMounts: [{name: node, mountPath: /node}, {name: fast, mountPath: /fast}]",
        "hostNetwork: true, dnsPolicy: ClusterFirst, \
         volumes: [{name: node, hostPath: {path: /}}, {name: fast, emptyDir: {medium: Memory}}]",
    );
    let fields = [
        "containers[0].envFrom[0]",
        "containers[0].lifecycle",
        "containers[0].livenessProbe",
        "containers[0].securityContext.privileged",
        "containers[0].securityContext.runAsUser",
        "containers[0].volumeMounts[0]",
        "hostNetwork",
        "volumes[0]",
        "volumes[1].emptyDir",
    ];
    let imported = import(&manifests);
    assert_eq!(imported.noted("leftOut"), fields.map(|field| format!("Deployment a: spec.template.spec.{field}")));
    let expected = format!("{{image: '{IMAGE}', replicas: 1, filesFrom: [{{emptyDir: fast, mountPath: /fast}}]}}");
    assert_eq!(*imported.spec("a"), yaml(&expected));
    offline(&["import"], &manifests).expect(0, &["  <stdin>:2: Deployment a: spec.template.spec.hostNetwork\n"]);
    offline(&["import", "--strict"], &manifests).expect(1, &["Left out: 9."]);
}

#[test]
fn each_object_that_is_not_imported_is_listed() {
    let others = "---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}}\n\
                  ---\n{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: old}}\n\
                  ---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}}\n\
                  ---\njust text\n";
    let imported = import(&(server("a") + &deployment("a", "", "") + &service("stray", "nobody", "") + others));
    let left_out = ["DaemonSet agent: ", "Deployment a: ", "Ingress old: ", "Service stray: ", "document: "];
    assert_eq!(imported.noted("leftOut"), left_out);
    assert_eq!(imported.noted("keep"), ["PersistentVolumeClaim disk: "]);
}

#[test]
fn what_behaves_differently_is_said() {
    let workload = deployment("a", "", "serviceAccountName: shared").replace("{app: a}", "{app: a, tier: web}");
    let imported = import(&(workload + &service("front", "a", "type: LoadBalancer, ports: [{port: 80}]")));
    imported.assert_says("changed", "readOnlyRootFilesystem", "becomes read-only");
    imported.assert_says("changed", "runAsUser", "the platform's user");
    imported.assert_says("changed", "metadata.name", "the operator's Service is named a");
    imported.assert_says("changed", "spec.selector", "cannot be adopted in place");
    imported.assert_says("changed", "serviceAccountName", "run as the ServiceAccount a");
    imported.assert_says("leftOut", "spec.type", "only from within the cluster");
    imported.assert_says("review", "spec.ports[0]", "appProtocol is tcp");
}

#[test]
fn an_ingress_never_comes_to_serve_more_than_it_did() {
    let prefix = "path: /, pathType: Prefix";
    assert_eq!(
        import(&(server("a") + &ingress("", "a.example.com", prefix))).spec("a")["ingresses"][0],
        "a.example.com"
    );
    let admin =
        ingress("example.com/auth: basic", "a.example.com", "path: /admin").replace("name: in,", "name: admin,");
    let cases = [
        (ingress("nginx.ingress.kubernetes.io/auth-url: x", "a.example.com", prefix), "", "may limit who gets in"),
        (ingress("", "a.example.com", "path: /, pathType: Exact"), "paths[0]", "would serve more"),
        (ingress("", "a.example.com", "path: '/v[12]'"), "paths[0]", "would serve more"),
        (ingress("", "a.example.com", prefix) + &admin, "rules[0]", "another Ingress limits who gets in"),
        (ingress("", "*.example.com", prefix), "rules[0]", "without a wildcard"),
    ];
    for (ingress, field, text) in cases {
        let imported = import(&(server("a") + &ingress));
        imported.assert_says("leftOut", field, text);
        assert!(!imported.0["resources"].to_string().contains("example.com"), "{ingress}");
    }
}

#[test]
fn a_stateful_set_without_claims_becomes_a_deployment() {
    let imported = import(&deployment("a", "", "").replace("Deployment", "StatefulSet"));
    imported.assert_says("changed", "kind", "becomes a Deployment");
    assert!(imported.spec("a")["stateful"].is_null());
}
