//! Comparing a planned child with its record.

use serde_json::Value;

use crate::model::{
    content::{SECTIONS, UidHash, WRITTEN_BY_US, content_hash, hash, mark},
    kind::ApiKind,
    record::Record,
};

/// A planned child, reduced to what is compared with its record.
pub(crate) struct Wanted {
    content: u64,
    /// Sorted, as a record's are.
    marks: Vec<u64>,
    controller: Option<UidHash>,
}

impl Wanted {
    pub fn new(kind: &ApiKind, body: &Value) -> Self {
        let metadata = &body["metadata"];
        let marks = SECTIONS.into_iter().flat_map(|section| {
            let entries = metadata[section].as_object().into_iter().flatten();
            entries.map(move |(key, value)| mark(section, key, value.as_str().unwrap_or_default()))
        });
        let mut marks: Vec<u64> = marks.collect();
        marks.sort_unstable();
        let controller = metadata["ownerReferences"][0]["uid"].as_str().map(UidHash::of);
        Self { content: content_hash(kind, body), marks, controller }
    }

    pub fn fingerprint(&self) -> u64 {
        hash((self.content, &self.marks, self.controller))
    }

    pub fn is_met_by(&self, record: &Record) -> bool {
        self.equals(record) || record.accepted.as_deref() == Some(&(self.fingerprint(), record.fingerprint()))
    }

    /// Whether writing it gives a controlling owner to an object that has none.
    pub fn adopts(&self, record: &Record) -> bool {
        self.controller.is_some() && record.controller.is_none()
    }

    fn equals(&self, record: &Record) -> bool {
        self.content == record.content && self.has_metadata_of(record)
    }

    /// Labels and annotations that others have added do not count.
    pub fn has_metadata_of(&self, record: &Record) -> bool {
        let is_live = |mark: &u64| record.marks.binary_search_by_key(mark, |live| live & !WRITTEN_BY_US).is_ok();
        let is_wanted = |live: &u64| self.marks.binary_search(&(live & !WRITTEN_BY_US)).is_ok();
        let is_our_leftover = |live: &u64| live & WRITTEN_BY_US != 0 && !is_wanted(live);
        self.controller.is_none_or(|uid| record.controller == Some(uid))
            && self.marks.iter().all(is_live)
            && !record.marks.iter().any(is_our_leftover)
    }
}
