//! Ids, kinds, records and content: data, with no I/O.

pub(crate) mod child;
pub(crate) mod content;
pub(crate) mod conventions;
pub(crate) mod id;
pub(crate) mod json;
pub(crate) mod kind;
pub(crate) mod merge;
pub(crate) mod meta;
pub(crate) mod packed;
pub(crate) mod parts;
pub(crate) mod record;
pub(crate) mod reported;
pub(crate) mod resource;
pub(crate) mod wanted;
