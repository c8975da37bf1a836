//! The way to the collector: TLS, mutual TLS and compression, over both protocols.

use std::{fs, path::PathBuf};

use skiperator_testkit::{Authority, Cluster, Collector, Launch, Operator, until};
use tempfile::TempDir;

use crate::common::*;

const PROTOCOLS: [&str; 2] = ["grpc", "http/protobuf"];

/// Two authorities, and in a folder their certificates and a client's from each.
struct Pki {
    ours: Authority,
    other: Authority,
    folder: TempDir,
}

impl Pki {
    fn new() -> Self {
        let [ours, other] = ["ours", "other"].map(Authority::generate);
        let pki = Self { ours, other, folder: tempfile::tempdir().unwrap() };
        for (name, authority) in [("ours", &pki.ours), ("other", &pki.other)] {
            authority.issue().save(&pki.path(name));
            fs::write(pki.path(name).join("ca.crt"), authority.pem()).unwrap();
        }
        pki
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// It trusts our authority, and has the client certificate in `folder`.
    fn as_client<'a>(&self, launch: Launch<'a>, folder: &str) -> Launch<'a> {
        launch
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", self.path("ours/ca.crt"))
            .env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", self.path(folder).join("tls.crt"))
            .env("OTEL_EXPORTER_OTLP_CLIENT_KEY", self.path(folder).join("tls.key"))
    }
}

/// Its first spans are those of the cluster's own namespaces.
fn exporting<'a>(cluster: &'a Cluster, protocol: &str, endpoint: &str) -> Launch<'a> {
    launch(cluster)
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        .env("OTEL_BSP_SCHEDULE_DELAY", "50")
}

#[track_caller]
fn wait_delivered(launch: Launch, collector: &Collector) -> Operator {
    let mut operator = launch.spawn();
    operator.process.wait_for("spans to arrive", || collector.roots() > 0);
    operator
}

#[track_caller]
fn wait_refused(launch: Launch, collector: &Collector) -> Operator {
    let operator = launch.start();
    until("a handshake to fail", || collector.failed_handshakes() > 0);
    until("the lost spans to be counted", || operator.metric("skiperator_spans_dropped_total", "") > 0.0);
    assert!(collector.spans().is_empty());
    operator
}

#[test]
fn a_collector_is_trusted_by_the_systems_authorities_or_else_only_by_the_given_ones() {
    let (cluster, pki) = (bare_cluster(), Pki::new());
    let [ours, other] = ["ours/ca.crt", "other/ca.crt"].map(|name| pki.path(name));
    for protocol in PROTOCOLS {
        let start = |system: &PathBuf| {
            let collector = Collector::start_tls(&pki.ours, None);
            (exporting(&cluster, protocol, collector.endpoint(protocol)).env("SSL_CERT_FILE", system), collector)
        };
        let (launch, collector) = start(&ours);
        wait_delivered(launch, &collector);
        assert_eq!(collector.compressed_batches(), 0);

        let (launch, collector) = start(&other);
        wait_refused(launch, &collector);

        let (launch, collector) = start(&other);
        let launch = launch.env("OTEL_EXPORTER_OTLP_CERTIFICATE", &other);
        wait_delivered(launch.env("OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", &ours), &collector);

        let (launch, collector) = start(&ours);
        wait_refused(launch.env("OTEL_EXPORTER_OTLP_CERTIFICATE", &other), &collector);
    }
}

#[test]
fn mutual_tls_needs_the_right_client_certificate_and_follows_its_renewal() {
    let (cluster, pki) = (bare_cluster(), Pki::new());
    for (protocol, namespace) in PROTOCOLS.into_iter().zip(["one", "two"]) {
        let start = || {
            let collector = Collector::start_tls(&pki.ours, Some(&pki.ours));
            (exporting(&cluster, protocol, collector.endpoint(protocol)), collector)
        };
        let (launch, collector) = start();
        wait_delivered(pki.as_client(launch, "ours").env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"), &collector);
        assert!(collector.compressed_batches() > 0, "{protocol}");

        let (launch, collector) = start();
        wait_refused(launch.env("OTEL_EXPORTER_OTLP_CERTIFICATE", pki.path("ours/ca.crt")), &collector);

        let (launch, collector) = start();
        pki.other.issue().save(&pki.path("renewed"));
        let operator = wait_refused(pki.as_client(launch, "renewed"), &collector);
        let wait_traced = |namespace: &str| {
            cluster.namespace(namespace);
            let is_of_it =
                |span: &skiperator_testkit::Span| span.attributes.get("name").is_some_and(|it| it == namespace);
            until("the namespace's trace", || collector.spans().iter().any(is_of_it));
        };
        pki.ours.issue().save(&pki.path("renewed"));
        wait_traced(namespace);
        assert!(collector.spans().iter().all(|span| span.service == "skiperator"));

        fs::write(pki.path("renewed/tls.key"), pki.ours.issue().key).unwrap();
        wait_traced(&format!("{namespace}-half-renewed"));
        assert!(operator.process.log().contains("keeping the old certificates for traces"));
    }
}

#[test]
fn insecure_applies_only_to_a_grpc_endpoint_without_a_scheme() {
    let (cluster, pki) = (bare_cluster(), Pki::new());
    let to = |endpoint: &str| pki.as_client(exporting(&cluster, "grpc", endpoint), "ours");

    let plain = Collector::start();
    let launch = to(plain.grpc.trim_start_matches("http://")).env("OTEL_EXPORTER_OTLP_INSECURE", "TRUE");
    let launch = launch.env("OTEL_EXPORTER_OTLP_TRACES_INSECURE", "").env("OTEL_EXPORTER_OTLP_COMPRESSION", "brotli");
    let log = wait_delivered(launch, &plain).process.log();
    assert!(log.contains("Ignoring value 'brotli' for OTEL_EXPORTER_OTLP_COMPRESSION"), "{log}");

    let secure = Collector::start_tls(&pki.ours, None);
    wait_delivered(to(secure.grpc.trim_start_matches("https://")), &secure);

    let secure = Collector::start_tls(&pki.ours, None);
    wait_delivered(to(&secure.grpc).env("OTEL_EXPORTER_OTLP_INSECURE", "true"), &secure);
}

#[test]
fn a_missing_or_bad_file_is_named_by_its_variable_and_no_key_is_shown() {
    let (pki, collector) = (Pki::new(), Collector::start());
    let key = fs::read_to_string(pki.path("ours/tls.key")).unwrap();
    fs::write(pki.path("empty"), "").unwrap();
    fs::write(pki.path("garbled"), "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n").unwrap();
    let refused = |variables: &[(&str, PathBuf)], message: &str| {
        for protocol in PROTOCOLS {
            let mut command = std::process::Command::new(BINARY);
            command.env_clear().env("KUBECONFIG", pki.path("absent")).env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
            command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint(protocol));
            command.envs(variables.iter().map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value)));
            let output = run(&mut command, b"").expect(2, &[message]);
            assert!(!(output.out + &output.err).contains(key.lines().nth(1).unwrap()));
        }
    };
    let authority = |file| [("TRACES_CERTIFICATE", pki.path(file))];
    refused(&authority("absent"), "cannot read the file that OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE names");
    for file in ["empty", "garbled", "ours/tls.key"] {
        refused(&authority(file), "OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE: ");
    }

    let client = |certificate, key| [("CLIENT_CERTIFICATE", pki.path(certificate)), ("CLIENT_KEY", pki.path(key))];
    let [certificate, key_file] = client("ours/tls.crt", "ours/tls.key");
    refused(&client("ours/tls.key", "ours/tls.key"), "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: ");
    refused(&client("ours/tls.crt", "ours/tls.crt"), "OTEL_EXPORTER_OTLP_CLIENT_KEY: ");
    refused(
        &client("ours/tls.crt", "other/tls.key"),
        "OTEL_EXPORTER_OTLP_CLIENT_KEY are not a certificate and its key",
    );
    refused(&[certificate.clone(), ("CLIENT_KEY", key.clone().into())], "CLIENT_KEY must be the path of a file");
    refused(&[certificate], "needs OTEL_EXPORTER_OTLP_CLIENT_KEY too");
    refused(&[key_file], "needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too");
}
