//! The hardened pod template that Applications and jobs share.

mod container;

use serde_json::{Value, json};
use skiperator_actors::{Id, Labels, strip_empty};
use skiperator_crds::{FilesFrom, PodSettings, Priority};

use crate::{
    cluster::{labels, mesh::Mesh, summaries::template_digest},
    compat::deferral,
    plan::{PlanBuilder, Reason},
    syntax::names,
};
pub use container::{Parts, allow_low_ports, hardened, ports};

pub const PULL_SECRET: &str = "github-auth";

/// Whose reading of a spec a template follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compat {
    Current,
    /// The same, but with the namespace's label `istio-injection` overlooked.
    RevisionLabelOnly,
    /// That of Skiperator 2.18, faults included.
    V2_18,
}

impl Compat {
    pub fn has_sidecar(self, draft: &PlanBuilder) -> bool {
        let mesh = if self == Self::Current {
            draft.facts.mesh
        } else {
            Mesh::by_revision_label(draft.facts.namespace_object())
        };
        mesh == Mesh::Sidecar
    }
}

/// Appends to a list in an object.
pub fn push(object: &mut Value, list: &str, item: Value) {
    match &mut object[list] {
        Value::Array(items) => items.push(item),
        absent => *absent = Value::Array(vec![item]),
    }
}

/// The labels that a pod has before the user's.
pub fn own_labels(app: &str, image: &str, team: Option<&str>, compat: Compat) -> Labels {
    let version = if compat == Compat::V2_18 { names::peer_version(image) } else { names::version(image) };
    let mut labels = labels::of(&[("app", app), (labels::VERSION, &version)]);
    labels.extend(team.map(|team| ("team".into(), team.into())));
    labels
}

/// The template to write. A correction of an earlier reading would restart pods, so it waits for the resource's next edit.
pub fn choose_template(
    draft: &mut PlanBuilder,
    workload: &Id,
    live: Option<u64>,
    build: impl Fn(&PlanBuilder, Compat) -> Value,
) -> Value {
    let current = build(draft, Compat::Current);
    if live.is_none_or(|live| live == template_digest(&current)) {
        return current;
    }
    let earlier = [
        (Compat::RevisionLabelOnly, "does not follow the namespace's label istio-injection"),
        (Compat::V2_18, "is kept as Skiperator 2.18 made it"),
    ];
    for (compat, state) in earlier {
        let template = build(draft, compat);
        if live == Some(template_digest(&template)) && deferral::is_unedited(draft.facts.resource, workload) {
            let message = format!("the pod template {state}; the next edit corrects it and replaces the pods");
            draft.findings.warn(Reason::CorrectionDeferred, "spec", message);
            return template;
        }
    }
    current
}

pub struct Pod {
    pub labels: Labels,
    pub annotations: Labels,
    pub containers: Vec<Value>,
    pub init_containers: Vec<Value>,
    volumes: Vec<Value>,
}

/// The settings of a pod as a whole.
pub struct Frame<'a> {
    pub service_account: &'a str,
    pub restart_policy: &'a str,
    pub priority: Priority,
    pub settings: Option<&'a PodSettings>,
    /// The `app` label of the pods to spread away from.
    pub spread_from: &'a str,
}

impl Pod {
    pub fn new(labels: Labels) -> Self {
        let volumes = vec![json!({"name": "tmp", "emptyDir": {}})];
        Self { labels, annotations: Labels::new(), containers: Vec::new(), init_containers: Vec::new(), volumes }
    }

    /// Adds a volume, unless one has that name.
    pub fn volume(&mut self, name: &str, source: &str, content: Value) {
        if !self.volumes.iter().any(|volume| volume["name"] == name) {
            self.volumes.push(json!({"name": name, source: content}));
        }
    }

    /// Adds the volume for some files, and returns its mount.
    fn mount(&mut self, files: &FilesFrom) -> Value {
        let mode = files.default_mode.filter(|mode| *mode != 0).unwrap_or(0o644);
        let (name, source, content) = if let Some(name) = &files.config_map {
            (names::volume("cm-", name), "configMap", json!({"name": name, "defaultMode": mode}))
        } else if let Some(name) = &files.secret {
            (names::volume("sec-", name), "secret", json!({"secretName": name, "defaultMode": mode}))
        } else if let Some(name) = &files.persistent_volume_claim {
            (names::volume("pvc-", name), "persistentVolumeClaim", json!({"claimName": name}))
        } else {
            let name = files.empty_dir.as_deref().filter(|name| *name != "tmp");
            (name.map_or("tmp".into(), |name| names::volume("ed-", name)), "emptyDir", json!({}))
        };
        self.volume(&name, source, content);
        json!({"name": name, "mountPath": files.mount_path, "subPath": names::given(&files.sub_path)})
    }

    pub fn template(self, draft: &PlanBuilder, frame: &Frame) -> Value {
        let spread = !frame.settings.is_some_and(|settings| settings.disable_pod_spread_topology_constraints);
        let constraints = draft.facts.settings.config.topology_keys.iter().filter(|_| spread).map(|key| {
            json!({
                "maxSkew": 1,
                "topologyKey": key,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": [frame.spread_from]}]},
                "matchLabelKeys": ["pod-template-hash"],
            })
        });
        let annotations = Some(self.annotations).filter(|annotations| !annotations.is_empty());
        let mut template = json!({
            "metadata": {"labels": self.labels, "annotations": annotations},
            "spec": {
                "serviceAccountName": frame.service_account,
                "serviceAccount": frame.service_account,
                "restartPolicy": frame.restart_policy,
                "dnsPolicy": "ClusterFirst",
                "schedulerName": "default-scheduler",
                "priorityClassName": format!("skip-{}", frame.priority.as_str()),
                "imagePullSecrets": [{"name": PULL_SECRET}],
                "terminationGracePeriodSeconds": frame.settings.map_or(30, |all| all.termination_grace_period_seconds),
                "securityContext": {"fsGroup": 150, "supplementalGroups": [150], "seccompProfile": {"type": "RuntimeDefault"}},
            },
        });
        let spec = &mut template["spec"];
        spec["topologySpreadConstraints"] = constraints.collect();
        spec["containers"] = self.containers.into();
        spec["initContainers"] = self.init_containers.into();
        spec["volumes"] = self.volumes.into();
        strip_empty(&mut template);
        template
    }
}
