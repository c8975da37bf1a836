//! The cluster under test, as the `MESH_*` variables and `SKIPERATOR_STRICT_ACCESS` describe it.

use std::sync::LazyLock;

/// The namespace of the gateways, and of Legacy routing's TLS Secrets.
pub const GATEWAYS: &str = "istio-gateways";

/// One field for each variable. The README says what the cluster must provide behind them.
pub struct Mesh {
    pub image: String,
    pub external: String,
    pub internal: String,
    pub ca: String,
    pub outside: String,
    pub private: String,
    pub issuer: String,
    pub domain: String,
    pub internal_domain: String,
    pub outside_domain: String,
    pub revision: String,
    pub cluster_issuer: String,
    /// Whether the operator has strict access on in every namespace. It reads the same variable.
    pub strict_access: bool,
}

pub fn mesh() -> &'static Mesh {
    static MESH: LazyLock<Mesh> = LazyLock::new(|| Mesh::from_env().unwrap_or_else(|error| panic!("{error}")));
    &MESH
}

impl Mesh {
    /// The error names every variable that is missing.
    pub fn from_env() -> Result<Self, String> {
        let read = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let optional = |name, default: &str| read(name).unwrap_or_else(|| default.into());
        let mut missing = Vec::new();
        let mut required = |name| {
            read(name).unwrap_or_else(|| {
                missing.push(name);
                String::new()
            })
        };
        let mesh = Self {
            image: required("MESH_IMAGE"),
            external: required("MESH_EXTERNAL"),
            internal: required("MESH_INTERNAL"),
            ca: required("MESH_CA"),
            outside: required("MESH_OUTSIDE"),
            private: required("MESH_PRIVATE"),
            issuer: required("MESH_ISSUER"),
            domain: optional("MESH_DOMAIN", "traffic.test"),
            internal_domain: optional("MESH_INTERNAL_DOMAIN", "skip.statkart.no"),
            outside_domain: optional("MESH_OUTSIDE_DOMAIN", "outside.test"),
            revision: optional("MESH_REVISION", "default"),
            cluster_issuer: optional("MESH_CLUSTER_ISSUER", "cluster-issuer"),
            strict_access: optional("SKIPERATOR_STRICT_ACCESS", "false")
                .parse()
                .map_err(|_| "SKIPERATOR_STRICT_ACCESS must be true or false")?,
        };
        if !missing.is_empty() {
            return Err(format!("no mesh is described: set {}; see tests/traffic/README.md", missing.join(", ")));
        }
        Ok(mesh)
    }
}
