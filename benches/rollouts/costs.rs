//! What the operator has used since a moment.

use skiperator_testkit::{Cluster, Operator, Request};

pub struct Meter<'a> {
    cluster: &'a Cluster,
    operator: &'a Operator,
    mark: u64,
    at_start: Totals,
}

pub struct Totals {
    pub cpu_seconds: f64,
    pub api_server_cpu_seconds: f64,
    pub reconciles: f64,
}

impl<'a> Meter<'a> {
    pub fn start(cluster: &'a Cluster, operator: &'a Operator) -> Self {
        Self { cluster, operator, mark: cluster.mark(), at_start: Totals::read(cluster, operator) }
    }

    pub fn totals(&self) -> Totals {
        let (now, then) = (Totals::read(self.cluster, self.operator), &self.at_start);
        Totals {
            cpu_seconds: now.cpu_seconds - then.cpu_seconds,
            api_server_cpu_seconds: now.api_server_cpu_seconds - then.api_server_cpu_seconds,
            reconciles: now.reconciles - then.reconciles,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.cluster.requests_since(self.mark)
    }
}

impl Totals {
    fn read(cluster: &Cluster, operator: &Operator) -> Self {
        Self {
            cpu_seconds: operator.process.cpu(),
            api_server_cpu_seconds: cluster.api_server().cpu(),
            reconciles: operator.metric("skiperator_reconciles_total", ""),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    StatusWrite,
    OtherWrite,
    Read,
    List,
    Watch,
}

impl Purpose {
    /// `None` for the Lease, which is renewed whatever happens.
    pub fn of(request: &Request) -> Option<Self> {
        match request.verb.as_str() {
            _ if request.uri.contains("/leases") => None,
            "get" => Some(Self::Read),
            "list" => Some(Self::List),
            "watch" => Some(Self::Watch),
            _ if request.uri.contains("/status") => Some(Self::StatusWrite),
            _ => Some(Self::OtherWrite),
        }
    }
}
