//! What tenants put in the cluster. Each abuse lasts until the operator has given its answer to it.

use std::thread;

use serde_json::{Value, json};
use skiperator::cluster::{kinds::APPLICATION, ownership::identity};
use skiperator_testkit::{Cluster, HangingWebhook, Registry, items};

use crate::fleet;

/// Each has an Application that one rule selects by its namespace's label.
const CALLED_NAMESPACES: usize = 200;
const HUNG: [&str; 2] = ["hung-0", "hung-1"];
/// Two, so that both turns for large plans are in use.
const LARGE: [&str; 2] = ["large-0", "large-1"];
const LARGE_PER_NAMESPACE: usize = 2;
const MOST_LABELS: usize = 100;
const OTHERS: [&str; 6] = ["oversized", "hoarding", "calling", "slow-images", "bad-registry", "throttled"];

pub struct Tenants<'a> {
    cluster: &'a Cluster,
    registry: &'a Registry,
}

type Abuse<'a> = fn(&Tenants<'a>);

impl<'a> Tenants<'a> {
    /// Makes what is not abuse yet.
    pub fn move_in(cluster: &'a Cluster, registry: &'a Registry) -> Self {
        let tenants = Self { cluster, registry };
        HUNG.iter().chain(&LARGE).chain(&OTHERS).for_each(|name| cluster.namespace(name));
        (0..CALLED_NAMESPACES).for_each(|index| tenants.add_called_namespace(index));
        cluster.hang_disruption_budgets(&HUNG);
        tenants
    }

    pub fn misbehave(&self) {
        let abuses: [(&str, Abuse<'a>); 7] = [
            ("specs past the limits", Self::exceed_the_limits),
            ("specs at the limits", Self::reach_the_limits),
            ("large ConfigMaps and Secrets", Self::hoard),
            ("a rule over many namespaces", Self::call_many_namespaces),
            ("a webhook that hangs", Self::need_the_hanging_kind),
            ("images that hang", Self::name_hanging_images),
            ("registries that flood, throttle and garble", Self::name_bad_registries),
        ];
        thread::scope(|scope| {
            for (name, abuse) in abuses {
                scope.spawn(move || {
                    abuse(self);
                    eprintln!("  answered: {name}");
                });
            }
        });
    }

    /// Edits the large resources, which shows that all were planned again.
    pub fn wait_for_large_plans(&self) {
        let paths: Vec<_> =
            large_applications().map(|(namespace, name)| format!("{namespace}/applications/{name}")).collect();
        paths.iter().for_each(|path| drop(self.cluster.patch(path, json!({"spec": {"command": ["edited"]}}))));
        paths.iter().for_each(|path| drop(self.cluster.wait_ready(path)));
    }

    /// Gives its path.
    fn create(&self, namespace: &str, name: &str, image: &str, mut spec: Value) -> String {
        (spec["image"], spec["port"]) = (format!("{}/{image}:1", self.registry.host).into(), 8080.into());
        let metadata = json!({"name": name, "namespace": namespace});
        let api_version = APPLICATION.api_version;
        self.cluster
            .create(&json!({"apiVersion": api_version, "kind": "Application", "metadata": metadata, "spec": spec}));
        format!("{namespace}/applications/{name}")
    }

    fn wait_status(&self, path: &str, text: &str) {
        // Seldom, since these objects are large and the API server shares the cores.
        self.cluster.wait(path, |resource| {
            let has_it = resource["status"].to_string().contains(text);
            if !has_it {
                thread::sleep(std::time::Duration::from_secs(1));
            }
            has_it
        });
    }

    fn exceed_the_limits(&self) {
        for count in [800, 8000, 20_000] {
            let path = self.create("oversized", &format!("labels-{count}"), "app", labelled_and_external(count, "a"));
            self.wait_status(&path, "spec.labels: has");
        }
    }

    fn reach_the_limits(&self) {
        let create = |(namespace, name): (&str, String)| {
            let mut spec = labelled_and_external(MOST_LABELS, &name);
            spec["ingresses"] = (0..100).map(|index| format!("h{index}.{name}.{namespace}.example")).collect();
            spec["env"] = (0..1000).map(|index| json!({"name": format!("V{index}"), "value": "x"})).collect();
            self.create(namespace, &name, "app", spec)
        };
        let paths: Vec<_> = large_applications().map(create).collect();
        paths.iter().for_each(|path| self.wait_status(path, "All subresources synced"));
    }

    fn hoard(&self) {
        let labels = identity(&APPLICATION.id("hoarding", "nobody"));
        let (data, annotations) = (json!({"a": "x".repeat(1_000_000)}), json!({"a": "x".repeat(250_000)}));
        for index in 0..250 {
            let metadata = json!({"name": format!("o{index}"), "namespace": "hoarding", "labels": labels});
            self.cluster.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
            let metadata = json!({"name": format!("o{index}"), "namespace": "hoarding", "annotations": annotations});
            self.cluster.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
        }
    }

    fn add_called_namespace(&self, index: usize) {
        let mut namespace = fleet::namespace(&format!("called-{index}"));
        namespace["metadata"]["labels"]["called"] = "true".into();
        self.cluster.create(&namespace);
        let metadata = json!({"name": "target", "namespace": format!("called-{index}")});
        let spec = json!({"clusterIP": "None", "ports": [{"port": 8080}]});
        self.cluster.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
    }

    fn call_many_namespaces(&self) {
        let rule = json!({"application": "target", "namespacesByLabel": {"called": "true"}});
        self.cluster.wait_ready(&self.create(
            "calling",
            "a",
            "app",
            json!({"accessPolicy": {"outbound": {"rules": [rule]}}}),
        ));
        (0..20).for_each(|index| self.add_called_namespace(CALLED_NAMESPACES + index));
        let policy = self.cluster.get("calling/networkpolicies/a");
        assert_eq!(policy["metadata"]["generation"], 1);
        assert!(items(&policy["spec"]["egress"]).all(|rule| items(&rule["ports"]).count() <= 2), "{policy}");
    }

    fn need_the_hanging_kind(&self) {
        let create = |index: usize| self.create(HUNG[index % 2], &format!("a{index}"), "app", json!({}));
        let paths: Vec<_> = (0..16).map(create).collect();
        paths.iter().for_each(|path| self.wait_status(path, HangingWebhook::NAME));
    }

    fn name_hanging_images(&self) {
        let create = |index| self.create("slow-images", &format!("a{index}"), &format!("slow/{index}"), json!({}));
        let paths: Vec<_> = (0..32).map(create).collect();
        self.cluster.wait_ready(&self.create("calling", "beside-slow-images", "not-seen-before", json!({})));
        paths.iter().for_each(|path| self.wait_status(path, "slow/"));
    }

    fn name_bad_registries(&self) {
        let metadata = json!({"name": "login", "namespace": "throttled"});
        let login = json!({".dockerconfigjson": self.registry.docker_config()});
        let kind = "kubernetes.io/dockerconfigjson";
        self.cluster.create(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": kind, "stringData": login}),
        );
        let throttled = self.create("throttled", "a", "limited/app", json!({}));
        self.cluster.wait("throttled/serviceaccounts/a", |_| true);
        self.cluster.patch("throttled/serviceaccounts/a", json!({"imagePullSecrets": [{"name": "login"}]}));
        let huge =
            (0..8).map(|index| self.create("bad-registry", &format!("a{index}"), &format!("huge/{index}"), json!({})));
        for path in huge.collect::<Vec<_>>() {
            self.wait_status(&path, "ContainerImageNotFound");
        }
        self.wait_status(&self.create("bad-registry", "newline", "newline/app", json!({})), "newline/app");
        skiperator_testkit::until("the registry to throttle", || self.registry.throttled() > 0);
        self.wait_status(&throttled, "ContainerImageNotFound");
    }
}

fn large_applications() -> impl Iterator<Item = (&'static str, String)> {
    LARGE.into_iter().flat_map(|namespace| (0..LARGE_PER_NAMESPACE).map(move |index| (namespace, format!("a{index}"))))
}

fn labelled_and_external(labels: usize, domain: &str) -> Value {
    let labels: Value = (0..labels).map(|index| (format!("label-{index}"), "x".repeat(16))).collect();
    let external: Value = (0..250).map(|index| json!({"host": format!("e{index}.{domain}.example")})).collect();
    json!({"labels": labels, "accessPolicy": {"outbound": {"external": external}}})
}
