//! A cluster and a registry of a test's own, with one Application.

use skiperator_testkit::Operator;

use super::*;

pub const APPLICATION: &str = "x/applications/a";
pub const DEPLOYMENT: &str = "x/deployments/a";

pub struct Scene {
    pub cluster: Cluster,
    pub registry: Registry,
}

impl Scene {
    /// The Application has the image `a/app:1`.
    pub fn new() -> Self {
        let scene = Self::empty();
        scene.cluster.apply("x", &app("a", &format!("image: '{}', replicas: 1", scene.typed("a/app:1"))));
        scene
    }

    /// With only the namespace `x`.
    pub fn empty() -> Self {
        let (cluster, registry) = (bare_cluster(), Registry::start(false));
        cluster.namespace("x");
        Self { cluster, registry }
    }

    pub fn start(&self, flags: &[&str]) -> Operator {
        launch(&self.cluster).env("SSL_CERT_FILE", self.registry.trust(self.cluster.folder())).args(flags).start()
    }

    /// An image such as `app:1`, with the registry's host.
    pub fn typed(&self, image: &str) -> String {
        format!("{}/{image}", self.registry.host)
    }

    /// Returns the Application once it is ready again.
    pub fn edit(&self, fields: &str) -> Value {
        self.cluster.patch(APPLICATION, spec(fields));
        self.cluster.wait_ready(APPLICATION)
    }

    pub fn edit_image(&self, image: &str) -> Value {
        self.edit(&format!("image: '{}'", self.typed(image)))
    }

    pub fn template(&self) -> Value {
        self.cluster.get(DEPLOYMENT)["spec"]["template"].take()
    }

    pub fn image(&self) -> Value {
        image_of(&self.cluster, DEPLOYMENT)
    }
}
