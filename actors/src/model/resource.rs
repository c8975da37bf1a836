//! What is kept of a resource: all that a plan may read.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::{
    id::Id,
    meta::Labels,
    packed::PackedText,
    parts::{Parts, index_keys},
    reported::Reported,
};

/// An object may take this many bytes in the store without being counted. Ordinary ones take a twentieth.
pub(crate) const FREE_BULK: usize = 16 << 10;
/// The most that the larger resources of one namespace may take together, and likewise its larger records.
pub(crate) const MAX_BULK: usize = 16 << 20;
/// Anyone who can write a resource can annotate it, so only this many annotations are kept, of this many bytes each.
const MAX_ANNOTATIONS: usize = 16;
const MAX_ANNOTATION_BYTES: usize = 2048;

type Pairs = Box<[(Box<str>, Box<str>)]>;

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
    /// It is applied server-side, and we own defaults that the next apply may want to set.
    pub(crate) obstructs_appliers: bool,
    labels: Pairs,
    annotations: Pairs,
    spec: Option<Arc<str>>,
    pub(crate) status: Option<PackedText>,
    /// The version that `status` is from. It is ahead of `version` until the watch echoes our patch.
    pub(crate) status_version: u64,
    /// A status of ours is on its way, so a change of status is no news.
    pub(crate) status_expected: bool,
    /// As of `version`.
    pub(crate) reported: Reported,
    pub(crate) index_keys: Box<[u64]>,
    /// The bulk that it would have, if its namespace had room for its spec and labels.
    pub(crate) shed_bulk: Option<usize>,
}

impl Resource {
    pub(super) fn parse(
        parts: &Parts,
        manager: &str,
        ignore_label: &str,
        pause_annotation: &str,
    ) -> serde_json::Result<Self> {
        let (meta, kind) = (&parts.meta, parts.id.kind);
        let body = if kind.terms.is_some() { parts.content().unwrap_or_default() } else { Value::Null };
        let is_true = |labels: &Labels, key| labels.get(key).is_some_and(|value| value == "true");
        Ok(Self {
            index_keys: index_keys(kind, meta, &body),
            version: parts.version,
            generation: meta.generation,
            seen: Timestamp::now(),
            deleting: meta.deletion_timestamp.is_some(),
            ignored: is_true(&meta.labels, ignore_label),
            paused: is_true(&meta.annotations, pause_annotation),
            obstructs_appliers: meta.obstructs_appliers(manager),
            orphaning: meta.finalizers.iter().any(|finalizer| finalizer == "orphan"),
            uid: meta.uid.as_str().into(),
            finalizers: meta.finalizers.as_slice().into(),
            labels: meta.labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect(),
            annotations: own_annotations(&meta.annotations, pause_annotation),
            spec: parts.text("spec").map(Into::into),
            status: parts.text("status").map(PackedText::new),
            status_version: parts.version,
            status_expected: false,
            reported: Reported::of(meta.generation, parts.text("status")),
            shed_bulk: None,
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
            obstructs_appliers: false,
            labels: Box::default(),
            annotations: Box::default(),
            spec: None,
            status: None,
            status_version: 0,
            status_expected: false,
            reported: Reported::Current,
            index_keys: Box::default(),
            shed_bulk: None,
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

    /// Only short annotations are kept, and only those with the prefix that the pause annotation has.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }

    pub fn spec<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        if self.shed_bulk.is_some() {
            return Err(serde::de::Error::custom(format_args!(
                "the resources in this namespace that are larger than {} KiB exceed {} MiB together; shrink some",
                FREE_BULK >> 10,
                MAX_BULK >> 20
            )));
        }
        serde_json::from_str(self.spec.as_deref().unwrap_or("{}"))
    }

    /// The size of the spec, as JSON.
    pub fn spec_len(&self) -> usize {
        self.spec.as_deref().map_or(0, str::len)
    }

    /// The status that the API server has stored, if it has one of this shape.
    pub fn status<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.status.as_ref()?.unpack()).ok()
    }

    /// The bytes of it that a tenant can make many of.
    pub(crate) fn bulk(&self) -> usize {
        let pairs = self.labels.iter().chain(&self.annotations);
        let labels: usize = pairs.map(|pair| size_of_val(pair) + pair.0.len() + pair.1.len()).sum();
        self.spec_len() + labels + size_of_val(&*self.index_keys)
    }

    pub(crate) fn shed_bulk(&mut self) {
        self.shed_bulk = Some(self.bulk());
        (self.spec, self.labels, self.annotations, self.index_keys) = Default::default();
    }

    /// The generation alone does not tell, since a restored cluster counts the same ones again.
    pub(crate) fn has_spec_of(&self, old: &Self) -> bool {
        (self.generation, &self.spec, self.shed_bulk) == (old.generation, &old.spec, old.shed_bulk)
    }

    /// Whether anything but the status differs.
    pub(crate) fn edited_since(&self, old: &Self) -> bool {
        !self.has_spec_of(old)
            || (self.obstructs_appliers && !old.obstructs_appliers)
            || self.annotations != old.annotations
            || (&self.uid, self.deleting, &self.labels, &self.finalizers, self.paused)
                != (&old.uid, old.deleting, &old.labels, &old.finalizers, old.paused)
    }
}

fn own_annotations(all: &Labels, pause_annotation: &str) -> Pairs {
    let Some((prefix, _)) = pause_annotation.split_once('/') else { return Pairs::default() };
    let is_own = |key: &str| key.split_once('/').is_some_and(|(theirs, _)| theirs == prefix);
    let kept = all.iter().filter(|(key, value)| is_own(key) && value.len() <= MAX_ANNOTATION_BYTES);
    kept.take(MAX_ANNOTATIONS).map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect()
}
