//! The kinds that are read here, and that the operator does not watch.

use skiperator_actors::ApiKind;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub static NODE: ApiKind = ApiKind::new("v1", "Node", "nodes");
pub static PRIORITY_CLASS: ApiKind = ApiKind::new("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
pub static MUTATING_WEBHOOKS: ApiKind =
    ApiKind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
pub static ROLE: ApiKind = ApiKind::new(RBAC, "Role", "roles");
pub static ROLE_BINDING: ApiKind = ApiKind::new(RBAC, "RoleBinding", "rolebindings");
pub static CLUSTER_ROLE: ApiKind = ApiKind::new(RBAC, "ClusterRole", "clusterroles");
pub static CLUSTER_ROLE_BINDING: ApiKind = ApiKind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub static CLUSTER_ISSUER: ApiKind = ApiKind::new("cert-manager.io/v1", "ClusterIssuer", "clusterissuers");
pub static PROMETHEUS: ApiKind = ApiKind::new("monitoring.coreos.com/v1", "Prometheus", "prometheuses");
/// As `PARENT_GATEWAY`, but in whichever namespace is asked for.
pub static ANY_PARENT_GATEWAY: ApiKind = ApiKind::new("gateway.networking.k8s.io/v1", "Gateway", "gateways");
