//! Who would lose access when strict access is switched on, for `skiperator diff`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use skiperator_actors::{Api, Id};

use crate::{
    builders::access::STRICT_SUFFIX,
    cluster::{kinds::*, mesh::Mesh, summaries::items},
    offline::{
        network::{Name, Network, Workload},
        simulation::Simulation,
    },
};

/// `created` holds the objects that the change would make.
pub async fn of_strict_access(
    simulation: &Simulation,
    api: &Api,
    created: &BTreeSet<Id>,
) -> anyhow::Result<Vec<String>> {
    let policies = created.iter().filter(|id| id.kind == &AUTHORIZATION_POLICY);
    let name = |id: &Id| Some((id.namespace().to_owned(), id.name().strip_suffix(STRICT_SUFFIX)?.to_owned()));
    let mut switched: BTreeSet<Name> = policies.filter_map(name).collect();
    // A workload that is new has nothing to lose.
    switched.retain(|(namespace, app)| !created.contains(&SERVICE_ACCOUNT.id(namespace, app)));
    if switched.is_empty() {
        return Ok(Vec::new());
    }
    let resources = [&APPLICATION, &SKIPJOB].into_iter().flat_map(|kind| simulation.store().resources(kind));
    let network = Network::of(simulation, &resources.map(|resource| resource.id.clone()).collect::<Vec<_>>());

    let listers = listers(&network);
    let workloads = switched.iter().filter_map(|name| network.workloads.get(name));
    let mut losses: Vec<_> = workloads.flat_map(|workload| borrowed_hosts(&listers, workload)).collect();
    for edge in network.edges(simulation).iter().filter(|edge| switched.contains(&edge.to)) {
        let ((namespace, caller), (target_namespace, target)) = (&edge.from, &edge.to);
        let condition = match network.workloads.get(&edge.from) {
            Some(caller) if caller.mesh == Mesh::Outside => "since it is outside the mesh".to_owned(),
            Some(_) => continue,
            None => format!("unless its pods are in the mesh and run as the ServiceAccount {caller}"),
        };
        losses.push(format!("{namespace}/{caller} to {target_namespace}/{target}, {condition}"));
    }
    for namespace in switched.iter().map(|(namespace, _)| namespace).collect::<BTreeSet<_>>() {
        for name in foreign_admissions(api, namespace).await? {
            losses
                .push(format!("callers that only the NetworkPolicy {namespace}/{name} admits, to our workloads there"));
        }
    }
    Ok(losses)
}

/// By namespace and host, the workloads that list it.
type Listers<'a> = HashMap<&'a str, BTreeMap<String, BTreeSet<&'a Id>>>;

fn listers(network: &Network) -> Listers<'_> {
    let mut listers = Listers::new();
    for (namespace, entries) in &network.entries {
        let by_host = listers.entry(namespace).or_default();
        for (owner, spec) in entries {
            by_host.entry(spec["hosts"][0].as_str().unwrap_or_default().to_lowercase()).or_default().insert(owner);
        }
    }
    listers
}

/// The hosts that the workload reaches only because a neighbour lists them.
fn borrowed_hosts(listers: &Listers, workload: &Workload) -> Vec<String> {
    let (namespace, name) = &workload.name;
    let hosts = listers.get(namespace.as_str()).filter(|_| workload.mesh == Mesh::Sidecar).into_iter().flatten();
    let borrowed = hosts.filter(|(_, owners)| !owners.contains(&workload.id));
    let lent = borrowed.filter_map(|(host, owners)| Some((host, owners.first()?)));
    lent.map(|(host, lender)| format!("{namespace}/{name} to {host}, which {lender} lists")).collect()
}

/// The NetworkPolicies of other makers that let something in.
async fn foreign_admissions(api: &Api, namespace: &str) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    let note = |text: &str| {
        let policy: Value = serde_json::from_str(text).unwrap_or_default();
        if items(&policy["spec"]["ingress"]).next().is_some() {
            names.extend(policy["metadata"]["name"].as_str().map(str::to_owned));
        }
    };
    api.list(&NETWORK_POLICY, "app.kubernetes.io/managed-by!=skiperator", namespace, note).await?;
    Ok(names)
}
