//! A pod's two lists of containers.

use k8s_openapi::api::core::v1::Container;
use skiperator_crds::ContainerType;

pub struct Containers {
    /// The main one is the first.
    pub(super) standard: Vec<Container>,
    pub(super) init: Vec<Container>,
}

impl Containers {
    pub fn new(main: Container) -> Self {
        Self { standard: vec![main], init: Vec::new() }
    }

    /// Adds one that runs for as long as the main one does.
    pub fn add_sidecar(&mut self, kind: ContainerType, container: Container) {
        match kind {
            ContainerType::Standard => self.standard.push(container),
            ContainerType::Init => self.init.push(Container { restart_policy: Some("Always".into()), ..container }),
        }
    }

    /// Adds those that run to their end. They can use the sidecars of type `init` that were added before them.
    pub fn add_run_once(&mut self, containers: Vec<Container>) {
        self.init.extend(containers);
    }
}
