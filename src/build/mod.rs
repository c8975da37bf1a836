//! The builders that kinds share. Each adds children to a [`Draft`], in the form in which the API server stores them.

pub mod access;
pub mod defaults;
mod draft;
pub mod gcp;
pub mod image;
pub mod ingress;
pub mod labels;
pub mod limits;
pub mod mesh;
pub mod names;
pub mod observability;
pub mod pod;
pub mod quantity;
pub mod revocation;

pub use draft::Draft;
pub use mesh::Mesh;

/// Where Istio objects are visible.
const EXPORT_TO: [&str; 3] = [".", "istio-system", crate::cluster::GATEWAYS];
