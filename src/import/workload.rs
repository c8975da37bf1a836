//! A workload of the input, and the labels that tie other objects to it.

use serde_json::Value;
use skiperator_actors::{Id, Labels};

use super::{
    inventory::Kind,
    note::NoteKind,
    source::{Field, Source},
};
use crate::{
    cluster::{
        kinds::{APPLICATION, SKIPJOB},
        labels::IGNORE,
        ownership::identity,
    },
    kinds::skipjob::app_name,
};

/// The API server gives these to a Job and its pods.
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

pub struct Workload<'a> {
    pub source: &'a Source,
    pub kind: Kind,
    /// The resource that it becomes.
    pub id: Id,
    /// The `app` label of the operator's pods. It names their main container and ServiceAccount too.
    pub app: String,
    pub template: Field<'a>,
    pub pod: Field<'a>,
    pub main: Field<'a>,
}

impl<'a> Workload<'a> {
    /// Unset if it has no container to run.
    pub fn new(source: &'a Source, kind: Kind) -> Option<Self> {
        let (namespace, name) = (source.namespace(), source.name());
        let (id, app) = match kind {
            Kind::CronJob | Kind::Job => (SKIPJOB.id(namespace, name), app_name(name)),
            _ => (APPLICATION.id(namespace, name), name.to_owned()),
        };
        let template =
            source.at(if kind == Kind::CronJob { "spec.jobTemplate.spec.template" } else { "spec.template" });
        let pod = template.key("spec");
        let containers = pod.key("containers").items();
        let named = |name: &str| containers.iter().find(|container| container.value["name"] == name);
        let preferred = template.at("metadata.annotations").key(DEFAULT_CONTAINER);
        let main = preferred.text().and_then(named).or_else(|| named(name)).or(containers.first())?.clone();
        main.key("image").text()?;
        if preferred.value == main.key("name").value {
            // The main container comes first in the operator's pods, which makes it the default.
            preferred.settle();
        }
        Some(Self { source, kind, id, app, template, pod, main })
    }

    pub fn is_job(&self) -> bool {
        self.id.kind == &SKIPJOB
    }

    pub fn is_main(&self, container: &Field) -> bool {
        std::ptr::eq(container.value, self.main.value)
    }

    /// All of them, those that run first included.
    pub fn containers(&self) -> Vec<Field<'a>> {
        [self.pod.key("containers").items(), self.pod.key("initContainers").items()].concat()
    }

    /// Whether a map of labels selects its pods. An empty one selects none, as in a Service.
    pub fn is_selected_by(&self, selector: &Value) -> bool {
        let labels = &self.template.value["metadata"]["labels"];
        let selector = selector.as_object().filter(|selector| !selector.is_empty());
        selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels[key] == *value))
    }

    /// The pods' labels, for `spec.labels`. The team has a field of its own.
    pub fn take_pod_labels(&self) -> (Labels, Option<String>) {
        let given = self.template.at("metadata.labels");
        let team = given.key("team").take();
        if !given.key("app").same_as(self.app.as_str()) {
            let message = "the pods' app label becomes the name by which access rules call the workload";
            given.key("app").explain(NoteKind::Changed, message);
        }
        let mut labels = self.take_labels(&given);
        if self.shares_app_label() {
            labels.insert("app".into(), self.app.clone());
        }
        (labels, team)
    }

    /// The operator gives it only to the pods and the Service, unless `spec.labels` has it.
    fn shares_app_label(&self) -> bool {
        self.source.root().value["metadata"]["labels"]["app"] == self.app
    }

    /// Settles those labels of an object that the pods have too, since `spec.labels` reaches every child.
    pub fn settle_shared_labels(&self, labels: &Field) {
        let of_pods = &self.template.value["metadata"]["labels"];
        let reserved = identity(&self.id);
        for (key, label) in labels.entries() {
            let is_shared = match key {
                "app" => self.shares_app_label() && *label.value == self.app,
                "team" | IGNORE => false,
                _ => reserved.get(key).map_or(*label.value == of_pods[key], |ours| label.value == ours),
            };
            if is_shared {
                label.settle();
            }
        }
    }

    /// The labels that are not settled yet, and that a spec may set.
    pub fn take_labels(&self, labels: &Field) -> Labels {
        let (reserved, mut taken) = (identity(&self.id), Labels::new());
        for (key, label) in labels.entries().into_iter().filter(|(_, label)| !label.is_settled()) {
            if self.is_job() && JOB_LABELS.contains(&key) {
                label.settle();
            } else if reserved.contains_key(key) || key == IGNORE || key == "app" {
                if !label.same_as(reserved.get(key).unwrap_or(&self.app).as_str()) {
                    label.leave_out("the operator sets this label itself");
                }
            } else if let Some(value) = label.take() {
                taken.insert(key.into(), value);
            }
        }
        taken
    }
}
