//! What is kept of an object: all of a resource, and a small record of anything else.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, value::RawValue};

use crate::{ApiKind, Conventions, Id, Scope, model::content};

pub type Labels = BTreeMap<String, String>;

/// The metadata that the operator reads.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: Labels,
    pub annotations: Labels,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    managed_fields: Vec<ManagedFields>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ManagedFields {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: Fields,
}

#[derive(Debug, Default, Deserialize)]
struct Fields {
    #[serde(default, rename = "f:metadata")]
    metadata: OwnedKeys,
}

/// Each is `{"f:KEY":{},...}`. It stays text, since no key can hold a character that JSON escapes.
#[derive(Debug, Default, Deserialize)]
struct OwnedKeys {
    #[serde(rename = "f:labels")]
    labels: Option<Box<RawValue>>,
    #[serde(rename = "f:annotations")]
    annotations: Option<Box<RawValue>>,
}

impl Meta {
    /// Whether `manager` was the last to set this key of `labels` or `annotations`.
    pub(crate) fn set_by(&self, manager: &str, section: &str, key: &str) -> bool {
        let owned = self.managed_fields.iter().filter(|entry| entry.manager == manager).map(|it| &it.fields.metadata);
        let sets = owned.filter_map(|keys| if section == "labels" { &keys.labels } else { &keys.annotations }.as_ref());
        sets.flat_map(|set| set.get().split('"')).any(|token| token.strip_prefix("f:") == Some(key))
    }
}

/// An object split into its top-level fields, of which only the metadata is parsed yet.
pub(crate) struct Parts<'a> {
    fields: BTreeMap<&'a str, &'a RawValue>,
    meta: Meta,
    pub id: Id,
    /// The resourceVersion. Kubernetes makes those of one kind comparable as integers.
    pub version: u64,
}

impl<'a> Parts<'a> {
    pub fn split(kind: &'static ApiKind, json: &'a str) -> serde_json::Result<Self> {
        let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(json)?;
        let meta: Meta = serde_json::from_str(fields.get("metadata").map_or("{}", |raw| raw.get()))?;
        let (id, version) = (kind.id(&meta.namespace, &meta.name), meta.resource_version.parse().unwrap_or(0));
        Ok(Self { fields, meta, id, version })
    }

    fn body(&self, with_status: bool) -> serde_json::Result<Value> {
        let wanted = |name: &str| content::is_content(name) || (with_status && name == "status");
        let fields = self.fields.iter().filter(|(name, _)| wanted(name));
        let parsed = fields.map(|(name, raw)| Ok(((*name).to_owned(), serde_json::from_str(raw.get())?)));
        parsed.collect::<serde_json::Result<Map<_, _>>>().map(Value::Object)
    }

    fn text(&self, field: &str) -> Option<Arc<str>> {
        self.fields.get(field).map(|raw| raw.get().into())
    }
}

fn terms(kind: &ApiKind, meta: &Meta, body: &Value) -> Box<[u64]> {
    kind.terms.map(|terms| terms(meta, body).iter().map(content::hash).collect()).unwrap_or_default()
}

/// A resource that has an actor. Spec and status stay text until a plan needs them, which keeps them small and lets
/// one that cannot be decoded fail alone.
#[derive(Clone, Debug)]
pub struct Resource {
    pub id: Id,
    pub uid: Box<str>,
    pub version: u64,
    pub generation: i64,
    /// When this process first saw the generation.
    pub seen: Timestamp,
    pub deleting: bool,
    pub finalizers: Box<[String]>,
    pub ignored: bool,
    /// It is being deleted with `--cascade=orphan`.
    pub(crate) orphaning: bool,
    pub(crate) paused: bool,
    labels: Box<[(Box<str>, Box<str>)]>,
    spec: Option<Arc<str>>,
    pub(crate) status: Option<Arc<str>>,
    /// The version that `status` is from. It is ahead of `version` until the watch echoes our patch.
    pub(crate) status_version: u64,
    pub(crate) terms: Box<[u64]>,
}

impl Resource {
    pub(crate) fn parse(parts: &Parts, conventions: &Conventions) -> serde_json::Result<Self> {
        let (meta, kind) = (&parts.meta, parts.id.kind);
        let body = if kind.terms.is_some() { parts.body(false).unwrap_or_default() } else { Value::Null };
        let is_true = |labels: &Labels, key| labels.get(key).is_some_and(|value| value == "true");
        Ok(Self {
            terms: terms(kind, meta, &body),
            version: parts.version,
            generation: meta.generation,
            seen: Timestamp::now(),
            deleting: meta.deletion_timestamp.is_some(),
            ignored: is_true(&meta.labels, conventions.ignore_label),
            paused: is_true(&meta.annotations, conventions.pause_annotation),
            orphaning: meta.finalizers.iter().any(|finalizer| finalizer == "orphan"),
            uid: meta.uid.as_str().into(),
            finalizers: meta.finalizers.as_slice().into(),
            labels: meta.labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect(),
            spec: parts.text("spec"),
            status: parts.text("status"),
            status_version: parts.version,
            id: parts.id.clone(),
        })
    }

    /// A resource with nothing but a name, as a virtual kind has.
    pub fn bare(id: Id) -> Self {
        Self {
            id,
            uid: Box::default(),
            version: 0,
            generation: 0,
            seen: Timestamp::UNIX_EPOCH,
            deleting: false,
            finalizers: Box::default(),
            ignored: false,
            orphaning: false,
            paused: false,
            labels: Box::default(),
            spec: None,
            status: None,
            status_version: 0,
            terms: Box::default(),
        }
    }

    pub fn name(&self) -> &str {
        self.id.name()
    }

    pub fn namespace(&self) -> &str {
        self.id.namespace()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }

    pub fn spec<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.spec.as_deref().unwrap_or("{}"))
    }

    /// The size of the spec, as JSON.
    pub fn spec_len(&self) -> usize {
        self.spec.as_deref().map_or(0, str::len)
    }

    /// The status that the API server has stored, if it has one of this shape.
    pub fn status<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.status.as_deref()?).ok()
    }

    /// Whether anything but the status differs.
    pub(crate) fn edited_since(&self, old: &Self) -> bool {
        (&self.uid, self.generation, self.deleting, &self.labels, &self.finalizers, self.paused)
            != (&old.uid, old.generation, old.deleting, &old.labels, &old.finalizers, old.paused)
            || (self.version == 0 && self.spec != old.spec)
    }
}

/// What is known of a child, or of an object that plans read.
#[derive(Clone, Debug)]
pub struct Record {
    pub id: Id,
    pub uid: Box<str>,
    pub version: u64,
    pub created: Timestamp,
    /// The resource that its labels say it belongs to.
    pub owner: Option<Id>,
    pub ignored: bool,
    pub terminating: bool,
    /// It has the owner's labels, but something else made it, as a CronJob makes Jobs. It is never pruned.
    pub indirect: bool,
    /// Hash of the UID of its controlling owner.
    pub(crate) controller: Option<u64>,
    pub(crate) content: u64,
    /// A hash per label and annotation; see [`content::mark`].
    pub(crate) marks: Box<[u64]>,
    /// Fingerprints of what we last sent and of what the server made of it, where a webhook made them differ.
    pub(crate) accepted: Option<Box<(u64, u64)>>,
    pub(crate) summary: Box<str>,
    pub(crate) terms: Box<[u64]>,
}

impl Record {
    pub(crate) fn parse(parts: &Parts, conventions: &Conventions) -> serde_json::Result<Self> {
        let kind = parts.id.kind;
        let (meta, body) = (&parts.meta, parts.body(kind.summary.is_some())?);
        let owner = (conventions.owner_of)(&parts.id, meta);
        let controller = meta.owner_references.iter().find(|reference| reference.controller);
        let by_owner = controller.zip(owner.as_ref()).is_some_and(|(by, owner)| by.kind == owner.kind.kind);
        let sections = [("labels", &meta.labels), ("annotations", &meta.annotations)];
        let marks = sections.into_iter().filter(|_| owner.is_some()).flat_map(|(section, entries)| {
            let ours = move |key: &str| u64::from(meta.set_by(conventions.manager, section, key));
            entries.iter().map(move |(key, value)| content::mark(section, key, value) | ours(key))
        });
        Ok(Self {
            id: parts.id.clone(),
            uid: meta.uid.as_str().into(),
            version: parts.version,
            created: meta.creation_timestamp.unwrap_or(Timestamp::MAX),
            ignored: meta.labels.get(conventions.ignore_label).is_some_and(|value| value == "true"),
            terminating: meta.deletion_timestamp.is_some(),
            indirect: !meta.owner_references.is_empty() && !by_owner,
            controller: controller.map(|reference| content::hash(&reference.uid)),
            // With the content out of sight, any new version may have changed it.
            content: if kind.scope == Scope::Metadata { parts.version } else { content::content(kind, &body) },
            marks: marks.collect(),
            accepted: None,
            summary: kind
                .summary
                .map(|summary| crate::client::api::encode(&summary(meta, &body)).into())
                .unwrap_or_default(),
            terms: terms(kind, meta, &body),
            owner,
        })
    }

    /// The kind's summary of the object.
    pub fn summary<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(&self.summary).unwrap_or_default()
    }

    /// Whether its controlling owner is an object with another UID, such as a deleted namesake of `resource`.
    pub fn controlled_by_other_than(&self, resource: &Resource) -> bool {
        self.controller.is_some_and(|uid| uid != content::hash(&*resource.uid))
    }

    /// Whether it is deleted when its owner's plan no longer names it.
    pub fn is_prunable(&self) -> bool {
        !(self.ignored || self.terminating || self.indirect)
    }

    /// A hash of all that a write could put right.
    pub(crate) fn fingerprint(&self) -> u64 {
        content::hash((self.content, &self.marks, self.controller, &self.uid, self.terminating))
    }
}
