//! Which namespaces are managed, closed and in the mesh.

use super::scene::*;

#[test]
fn a_namespace_on_a_revision_that_is_not_installed() {
    Scene::healthy().label("namespaces/team", "istio.io/rev: gone").finds_only("NamespaceNotInjected", &["team"]);
}

#[test]
fn a_namespace_outside_the_mesh_unless_it_is_ambient() {
    let mut scene = Scene::healthy();
    scene.label("namespaces/team", "istio.io/rev: null").finds_only("NamespaceOutsideMesh", &["team"]);
    scene.label("namespaces/team", "istio.io/dataplane-mode: ambient").finds_nothing();
}

#[test]
fn the_gateways_namespace_among_the_managed() {
    Scene::healthy()
        .label("namespaces/istio-ingress", "managed: 'true', istio.io/rev: default")
        .finds_only("PlatformNamespaceManaged", &["istio-ingress", "exclusions.namespaces"]);
}

#[test]
fn a_namespace_that_would_be_closed_unless_it_is_excluded() {
    let mut scene = Scene::healthy();
    scene.label("namespaces/bystander", "managed: 'true', istio.io/rev: default");
    scene.finds_only("NamespacesWouldClose", &["by default in bystander\""]);
    scene.patch("platform/configmaps/namespace-exclusions", "data: {_patterns: 'by*'}").finds_nothing();
}

#[test]
fn a_namespace_that_has_left_and_is_still_closed() {
    Scene::healthy()
        .label("namespaces/team", "managed: null")
        .finds_only("Leftovers", &["NetworkPolicy default-deny", "skiperator cleanup team"]);
}
