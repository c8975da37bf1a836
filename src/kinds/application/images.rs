//! Pinning images to digests. A tag is resolved when the image's text changes, and at no other time.

use jiff::SignedDuration;
use skiperator_actors::Id;
use skiperator_crds::ApplicationSpec;

use super::mirrors::{self, Kept};
use crate::{
    builders::identity::gcp,
    cluster::{kinds::*, summaries::Workload},
    facts::{
        Facts,
        lookups::{Credential, LookupKey, LookupResult, covers},
        pins::Pins,
    },
    plan::{Reason, findings::Findings},
    settings::system_namespace,
    syntax::image::Image,
};

/// The images to write, by container.
#[derive(Default)]
pub(super) struct Images {
    /// Of every container, with a digest or as typed.
    pub all: Pins,
    /// Those that the workload will not show, so that its annotation must.
    pub hidden: Pins,
}

/// Each is read for every lookup, and a ServiceAccount can list any number.
const MAX_PULL_SECRETS: usize = 64;
/// An answer this much older than an edit still serves it, so that one `kubectl apply` of many resources shares one.
const SAME_APPLY: SignedDuration = SignedDuration::from_secs(5);

/// `None` while a digest is unknown.
pub(super) fn pin(
    facts: &Facts,
    findings: &mut Findings,
    spec: &ApplicationSpec,
    live: Option<(&Id, &Workload)>,
) -> Option<Images> {
    let mut images = vec![(facts.name.to_owned(), spec.image.clone(), "spec.image".to_owned())];
    if let Some(proxy) = gcp::cloud_sql(spec.gcp.as_ref()) {
        let image = gcp::proxy_image(&facts.settings.cloud_sql_proxy_image, proxy);
        images.push((gcp::PROXY_CONTAINER.into(), image, "spec.gcp.cloudSqlProxy.version".into()));
    }
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        images.push((extra.name.clone(), extra.image.clone(), format!("spec.extraContainers[{index}].image")));
    }
    let all = images.iter().map(|(container, image, _)| (container.clone(), image.clone())).collect();
    let (settings, mut planned) = (facts.settings, Images { all, ..Images::default() });
    if settings.config.enable_locally_built_images
        || images.iter().any(|(_, image, _)| settings.unpinned_images.contains(image))
    {
        return Some(planned);
    }

    let (hidden, mut complete) = (facts.hidden_pins(), true);
    for (container, image, field) in images.into_iter().filter(|(_, image, _)| !image.contains('@')) {
        let kept = live.map_or(Kept::Unknown, |live| mirrors::kept(facts, live, hidden.as_ref(), &container, &image));
        let is_hidden = matches!(kept, Kept::Hidden(_) | Kept::Superseded);
        let pin = match kept {
            Kept::Shown(pin) => pin,
            Kept::Hidden(pin) => {
                findings.kept_hidden_pins.insert(container.clone(), pin.clone());
                pin
            }
            Kept::Superseded | Kept::Unknown => match resolve(facts, findings, &image) {
                Some(LookupResult::Digest(Some(digest))) => format!("{image}@{digest}"),
                Some(LookupResult::Digest(None)) => continue,
                Some(LookupResult::Failed(cause)) => {
                    let message =
                        format!("cannot resolve {image}: {cause}. The workload stays as it is, and this is retried");
                    findings.fail(Reason::ContainerImageNotFound, field, message);
                    complete = false;
                    continue;
                }
                _ => {
                    findings.postpone_report();
                    complete = false;
                    continue;
                }
            },
        };
        if is_hidden {
            planned.hidden.insert(container.clone(), pin.clone());
        }
        findings.pins.insert(container.clone(), pin.clone());
        planned.all.insert(container, pin);
    }
    complete.then_some(planned)
}

fn resolve(facts: &Facts, findings: &mut Findings, image: &str) -> Option<LookupResult> {
    let credentials = credentials(facts, image);
    if credentials.len() > MAX_PULL_SECRETS {
        let cause = format!("the ServiceAccount's imagePullSecrets make more than {MAX_PULL_SECRETS} Secrets to try");
        return Some(LookupResult::Failed(cause));
    }
    let since = facts.resource.seen.saturating_sub(SAME_APPLY).unwrap_or_default();
    findings.look_up(facts, LookupKey::Digest { credentials, image: image.into() }, since)
}

/// The Secrets that the kubelet would try, in order.
fn credentials(facts: &Facts, image: &str) -> Vec<Credential> {
    let view = facts.view;
    let secret = |namespace: &str, name: &str| view.record(&ANY_SECRET.id(namespace, name));
    let mut names =
        facts.live(&SERVICE_ACCOUNT, facts.name).map(|account| account.summary::<Vec<String>>()).unwrap_or_default();
    let mut credentials = Vec::new();
    // Our own copy is the same in every namespace. Naming its source lets namespaces share a lookup.
    let is_ours = |name: &str| match view.record(&SECRET.id(facts.namespace, name)) {
        Some(copy) => copy.owner.is_some() && !copy.ignored,
        None => secret(facts.namespace, name).is_none(),
    };
    let pull_secret = facts.settings.workloads.pull_secret();
    if pull_secret.is_some_and(is_ours) && facts.is_namespace_managed() {
        let image = Image::parse(image).unwrap_or_default();
        let sources = facts.settings.config.registry_secret_refs.iter();
        for source in sources.filter(|source| covers(&source.registry, &image)) {
            credentials.extend(secret(system_namespace(), &source.secret_name).map(|record| Credential {
                secret: record.id.clone(),
                version: record.version,
                token_key: Some(source.secret_key.clone()),
            }));
        }
    } else if let Some(name) = pull_secret {
        names.insert(0, name.into());
    }
    let own = names.iter().filter_map(|name| secret(facts.namespace, name)).take(MAX_PULL_SECRETS + 1);
    credentials.extend(own.map(|record| Credential {
        secret: record.id.clone(),
        version: record.version,
        token_key: None,
    }));
    credentials
}
