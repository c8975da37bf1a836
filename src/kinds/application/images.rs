//! Pinning images to digests. A tag is resolved when the image's text changes, and at no other time.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use skiperator_crds::ApplicationSpec;

use crate::{
    builders::{identity::gcp, pod::PULL_SECRET},
    cluster::{kinds::*, summaries::Workload},
    facts::{
        Facts,
        lookups::{Credential, LookupKey, LookupResult, covers},
    },
    plan::{Reason, findings::Findings},
    settings::SYSTEM,
    syntax::image::Image,
};

/// `<image as typed>@<digest>`, by container.
pub(super) type Pins = BTreeMap<String, String>;

/// An answer this much older than an edit still serves it, so that one `kubectl apply` of many resources shares one.
const SAME_APPLY: SignedDuration = SignedDuration::from_secs(5);

/// `None` while a digest is unknown.
pub(super) fn pin(
    facts: &Facts,
    findings: &mut Findings,
    spec: &ApplicationSpec,
    live: Option<&Workload>,
) -> Option<Pins> {
    let mut images = vec![(facts.name.to_owned(), spec.image.clone(), "spec.image".to_owned())];
    if let Some(proxy) = gcp::cloud_sql(spec.gcp.as_ref()) {
        let image = gcp::proxy_image(&facts.settings.cloud_sql_proxy_image, proxy);
        images.push((gcp::PROXY_CONTAINER.into(), image, "spec.gcp.cloudSqlProxy.version".into()));
    }
    for (index, extra) in spec.extra_containers.iter().enumerate() {
        images.push((extra.name.clone(), extra.image.clone(), format!("spec.extraContainers[{index}].image")));
    }
    let settings = facts.settings;
    if settings.config.enable_locally_built_images
        || images.iter().any(|(_, image, _)| settings.unpinned_images.contains(image))
    {
        return Some(Pins::new());
    }

    let (mut pins, mut complete) = (Pins::new(), true);
    for (container, image, field) in images.into_iter().filter(|(_, image, _)| !image.contains('@')) {
        let mut running = live.iter().flat_map(|live| &live.images).filter(|(name, _)| *name == container);
        if let Some((_, kept)) = running.find(|(_, live)| live.split_once('@').is_some_and(|(typed, _)| typed == image))
        {
            pins.insert(container, kept.clone());
            continue;
        }
        let question = LookupKey::Digest { credentials: credentials(facts, &image), image: image.clone() };
        match findings.look_up(facts, question, facts.resource.seen.saturating_sub(SAME_APPLY).unwrap_or_default()) {
            Some(LookupResult::Digest(digest)) => {
                pins.extend(digest.map(|digest| (container, format!("{image}@{digest}"))))
            }
            Some(LookupResult::Failed(cause)) => {
                let message =
                    format!("cannot resolve {image}: {cause}. The workload stays as it is, and this is retried");
                findings.fail(Reason::ContainerImageNotFound, field, message);
                complete = false;
            }
            _ => {
                findings.postpone_report();
                complete = false;
            }
        }
    }
    complete.then_some(pins)
}

/// The Secrets that the kubelet would try, in order.
fn credentials(facts: &Facts, image: &str) -> Vec<Credential> {
    let view = facts.view;
    let secret = |namespace: &str, name: &str| view.record(&ANY_SECRET.id(namespace, name));
    let mut names =
        facts.live(&SERVICE_ACCOUNT, facts.name).map(|account| account.summary::<Vec<String>>()).unwrap_or_default();
    let mut credentials = Vec::new();
    // Our own copy is the same in every namespace. Naming its source lets namespaces share a lookup.
    let is_ours = match view.record(&SECRET.id(facts.namespace, PULL_SECRET)) {
        Some(copy) => copy.owner.is_some() && !copy.ignored,
        None => secret(facts.namespace, PULL_SECRET).is_none(),
    };
    if is_ours && facts.is_namespace_managed() {
        let image = Image::parse(image).unwrap_or_default();
        let sources = facts.settings.config.registry_secret_refs.iter();
        for source in sources.filter(|source| covers(&source.registry, &image)) {
            credentials.extend(secret(SYSTEM, &source.secret_name).map(|record| Credential {
                secret: record.id.clone(),
                version: record.version,
                token_key: Some(source.secret_key.clone()),
            }));
        }
    } else {
        names.insert(0, PULL_SECRET.into());
    }
    let own = names.iter().filter_map(|name| secret(facts.namespace, name));
    credentials.extend(own.map(|record| Credential {
        secret: record.id.clone(),
        version: record.version,
        token_key: None,
    }));
    credentials
}
