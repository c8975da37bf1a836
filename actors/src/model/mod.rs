//! Ids, kinds, records and content: data, with no I/O.

pub(crate) mod content;
pub(crate) mod id;
pub(crate) mod object;
