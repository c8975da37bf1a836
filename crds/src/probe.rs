//! Health checks of a container.

use crate::{
    IntOrString,
    scalars::{int, is_default},
};

api_structs! {
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "has(self.grpc) || has(self.tcpSocket) || has(self.exec) ? [has(self.path) || has(self.port) || has(self.httpHeaders), has(self.grpc), has(self.tcpSocket), has(self.exec)].exists_one(set, set) : has(self.path) && has(self.port)",
        "message": "a probe needs either path and port, or exactly one of grpc, tcpSocket and exec",
    }]))]
    pub struct Probe {
        /// Path to send an HTTP GET to.
        #[serde(default, skip_serializing_if = "is_default")]
        pub path: String,
        /// Number or name of the port for that request; `main` is `spec.port`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub port: IntOrString,
        /// Headers of that request.
        #[schemars(length(max = 20))]
        pub http_headers: Vec<HttpHeader>,
        /// Ask the gRPC health service instead.
        pub grpc: Option<GrpcProbe>,
        /// Open a connection instead.
        pub tcp_socket: Option<TcpProbe>,
        /// Run a command in the container instead.
        pub exec: Option<ExecProbe>,
        /// Seconds between the container's start and the first probe.
        #[serde(default)]
        pub initial_delay: i32,
        /// Seconds to wait for an answer.
        #[serde(default = "int::<1>")]
        pub timeout: i32,
        /// Seconds between probes.
        #[serde(default = "int::<10>")]
        pub period: i32,
        /// Successes in a row that end a failure.
        #[serde(default = "int::<1>")]
        pub success_threshold: i32,
        /// Failures in a row that fail the probe.
        #[serde(default = "int::<3>")]
        pub failure_threshold: i32,
    }

    #[derive(Default)]
    pub struct HttpHeader {
        /// Name of the header.
        pub name: String,
        /// Its value.
        pub value: String,
    }

    #[derive(Default)]
    pub struct GrpcProbe {
        /// Number of the port.
        #[schemars(range(min = 1, max = 65535))]
        pub port: i32,
        /// The service to ask about; the server as a whole when unset.
        pub service: Option<String>,
    }

    #[derive(Default)]
    pub struct TcpProbe {
        /// Number or name of the port; `main` is `spec.port`.
        pub port: IntOrString,
    }

    #[derive(Default)]
    pub struct ExecProbe {
        /// The program and its arguments, without a shell. The exit code 0 is a success.
        #[schemars(length(min = 1))]
        #[serde_with(skip_apply)]
        pub command: Vec<String>,
    }
}

impl Default for Probe {
    fn default() -> Self {
        Self {
            path: String::new(),
            port: IntOrString::default(),
            http_headers: Vec::new(),
            grpc: None,
            tcp_socket: None,
            exec: None,
            initial_delay: 0,
            timeout: 1,
            period: 10,
            success_threshold: 1,
            failure_threshold: 3,
        }
    }
}
