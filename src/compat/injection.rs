//! Skiperator 2.18 knows a sidecar namespace by `istio.io/rev` alone. Istio reads `istio-injection` first.

use skiperator_actors::Resource;

use crate::cluster::mesh::Mesh;

/// Whether a gateway could reach the namespace under either reading.
pub fn may_be_in_mesh(namespace: Option<&Resource>) -> bool {
    [Mesh::of(namespace), Mesh::by_revision_label(namespace)] != [Mesh::Outside; 2]
}
