//! The labels of children and pods. Users' labels never override those that selectors and ownership rest on.

use std::collections::BTreeMap;

use skiperator_actors::{Child, Id, Labels};

use super::{Reason, findings::Findings};
use crate::{
    cluster::{
        labels::{self, IGNORE},
        ownership::identity,
    },
    syntax::names,
};

/// In `spec.labels`, and for one kind in `spec.resourceLabels`.
pub const MAX_LABELS: usize = 100;
/// In `spec.resourceLabels`.
pub const MAX_KINDS: usize = 50;
/// The user's labels, as JSON, times the children that get them.
const MAX_COPIED_BYTES: usize = 2 << 20;
/// Invalid labels that one refusal names.
const MAX_NAMED: usize = 20;

#[derive(Clone)]
pub struct Labelling {
    pub identity: Labels,
    /// `spec.labels`.
    pub common: Labels,
    /// `spec.resourceLabels`.
    pub by_kind: BTreeMap<String, Labels>,
}

impl Labelling {
    pub fn new(owner: &Id) -> Self {
        Self { identity: identity(owner), common: Labels::new(), by_kind: BTreeMap::new() }
    }

    /// With no more of the user's labels than are valid and within the limits. A policy that takes access away is
    /// written even for a refused spec.
    pub fn with_valid(owner: &Id, common: &Labels, by_kind: &BTreeMap<String, Labels>) -> Self {
        let valid = |labels: &Labels| {
            let valid = labels.iter().filter(|(key, value)| names::is_label(key, value)).take(MAX_LABELS);
            valid.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        let by_kind = by_kind.iter().take(MAX_KINDS).map(|(kind, labels)| (kind.clone(), valid(labels))).collect();
        Self { identity: identity(owner), common: valid(common), by_kind }
    }

    /// Refuses labels that would be too much once each child of these kinds has its copy. False if it did.
    pub fn check_copies<'k>(&self, findings: &mut Findings, kinds: impl ExactSizeIterator<Item = &'k str>) -> bool {
        let bytes = |(key, value): (&String, &String)| key.len() + value.len() + r#""":"","#.len();
        let children = kinds.len();
        let common = self.common.iter().map(bytes).sum::<usize>() * children;
        let by_kind: usize = kinds.flat_map(|kind| self.for_kind(kind)).map(bytes).sum();
        let total = common + by_kind;
        if total > MAX_COPIED_BYTES {
            let field = if common >= by_kind { "spec.labels" } else { "spec.resourceLabels" };
            let message = format!(
                "would take {total} bytes on {children} children, and the limit is {MAX_COPIED_BYTES}; use fewer labels"
            );
            findings.refuse(field, message);
        }
        total <= MAX_COPIED_BYTES
    }

    fn for_kind(&self, kind: &str) -> impl Iterator<Item = (&String, &String)> {
        self.by_kind.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(kind)).flat_map(|(_, labels)| labels)
    }

    /// A child's own `app` label stands, since monitors select by it.
    pub fn of_child(&self, kind: &str, own: Labels) -> Labels {
        self.layer(kind, own, &["app"])
    }

    /// `spec.labels` and the identity, as the resource itself gets them.
    pub fn of_resource(&self) -> Labels {
        let mut labels = self.layer("", Labels::new(), &[]);
        labels.retain(|key, value| names::is_label(key, value));
        labels
    }

    pub fn of_pod(&self, own: Labels) -> Labels {
        self.layer("Pod", own, &["app", "team"])
    }

    fn layer(&self, kind: &str, mut labels: Labels, reserved: &[&str]) -> Labels {
        let fixed: Vec<_> = reserved.iter().filter_map(|key| labels.remove_entry(*key)).collect();
        let users = self.common.iter().chain(self.for_kind(kind)).filter(|(key, _)| *key != IGNORE);
        labels.extend(users.chain(&self.identity).map(|(key, value)| (key.clone(), value.clone())).chain(fixed));
        labels
    }
}

/// The labels that a pod has before the user's.
pub fn own_pod_labels(app: &str, image: &str, team: Option<&str>) -> Labels {
    let mut labels = labels::of(&[("app", app), (labels::VERSION, &names::version(image))]);
    labels.extend(team.map(|team| ("team".into(), team.into())));
    labels
}

/// Checks the user's labels, and takes up the valid ones. `pod` holds the pods' own labels.
pub fn with_users_labels(
    findings: &mut Findings,
    owner: &Id,
    common: &Labels,
    by_kind: &BTreeMap<String, Labels>,
    pod: &Labels,
) -> Labelling {
    let identity = identity(owner);
    let by_field = by_kind.iter().map(|(kind, labels)| (field_of(kind), labels, kind.as_str()));
    let mut invalid = 0;
    for (field, labels, kind) in [("spec.labels".to_owned(), common, "Pod")].into_iter().chain(by_field) {
        for (key, value) in labels {
            let selects = key == "app" && ["Pod", "Service"].iter().any(|known| known.eq_ignore_ascii_case(kind));
            let own = pod.get(key).filter(|_| selects || (key == "team" && kind.eq_ignore_ascii_case("Pod")));
            if !names::is_label(key, value) {
                invalid += 1;
                if invalid <= MAX_NAMED {
                    let cure = "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
                    findings.refuse(&field, format!("{key:?}: {value:?} is not a valid label; {cure}"));
                }
            } else if key == IGNORE || identity.get(key).or(own).is_some_and(|ours| ours != value) {
                let message = format!("the label {key} is the operator's to set; remove it");
                findings.warn(Reason::ReservedLabel, &field, message);
            }
        }
    }
    if invalid > MAX_NAMED {
        findings.refuse("spec", format!("has {} more labels that are not valid", invalid - MAX_NAMED));
    }
    if let Some(team) = pod.get("team").filter(|team| !names::is_label_value(team)) {
        findings.refuse("spec.team", format!("{team:?} is not a valid label value"));
    }
    Labelling::with_valid(owner, common, by_kind)
}

/// Each finding has a copy of it, so it is cut off where no kind's name would go on.
fn field_of(kind: &str) -> String {
    format!("spec.resourceLabels.{}", &kind[..kind.floor_char_boundary(63)])
}

/// Warns of `resourceLabels` that reach none of the children.
pub fn check_kinds(findings: &mut Findings, labelling: &Labelling, children: &[Child]) {
    let is_planned = |kind: &str| children.iter().any(|child| child.id.kind.kind.eq_ignore_ascii_case(kind));
    for kind in labelling.by_kind.keys().filter(|kind| !kind.eq_ignore_ascii_case("Pod") && !is_planned(kind)) {
        let message = format!("this Application has no child of the kind {kind:?}; correct the kind or remove it");
        findings.warn(Reason::MistypedLabel, field_of(kind), message);
    }
}
