//! A StatefulSet's volume claim templates.

use super::{
    metadata::{self, DNS_LABEL, OBJECT_NAME},
    node::Node,
    resources,
};
use crate::syntax::names;

const ONE_POD: &str = "ReadWriteOncePod";

pub fn template(claim: &Node) {
    // It names a volume of each pod.
    claim.get("metadata").get("name").must_be(names::is_dns_label, DNS_LABEL);
    metadata::labels_and_annotations(&claim.get("metadata"));

    let spec = claim.get("spec");
    access_modes(&spec.get("accessModes"));
    let size = spec.get("resources").get("requests").get("storage");
    if !size.is_set() {
        size.refuse("is required; give a size such as 1Gi");
    }
    resources::positive(&size);
    for (_, amount) in ["requests", "limits"].into_iter().flat_map(|list| spec.get("resources").get(list).entries()) {
        resources::amount(&amount);
    }
    spec.get("volumeMode").one_of(&["Filesystem", "Block"]);
    for class in ["storageClassName", "volumeAttributesClassName"] {
        spec.get(class).may_be(names::is_object_name, OBJECT_NAME);
    }
    metadata::selector(&spec.get("selector"));
    data_sources(&spec);
}

fn access_modes(list: &Node) {
    let modes = list.items();
    if modes.is_empty() {
        list.refuse("is required; ReadWriteOnce is the usual one");
    }
    modes.iter().for_each(|mode| mode.one_of(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", ONE_POD]));
    if modes.iter().any(|mode| mode.text() == ONE_POD) && modes.iter().any(|mode| mode.text() != ONE_POD) {
        list.refuse(format!("cannot have {ONE_POD} beside another mode"));
    }
}

fn data_sources(spec: &Node) {
    let (local, reference) = (spec.optional("dataSource"), spec.optional("dataSourceRef"));
    for source in local.iter().chain(&reference) {
        let (group, kind) = (source.get("apiGroup"), source.get("kind"));
        source.get("name").required();
        kind.required();
        group.may_be(names::is_object_name, OBJECT_NAME);
        source.get("namespace").may_be(names::is_dns_label, DNS_LABEL);
        if group.text().is_empty() && kind.text() != "PersistentVolumeClaim" {
            group.refuse("is required for any other kind than PersistentVolumeClaim");
        }
    }
    let Some((local, reference)) = local.zip(reference) else { return };
    let is_same = ["apiGroup", "kind", "name"].iter().all(|field| local.value[field] == reference.value[field]);
    if !is_same || !reference.get("namespace").text().is_empty() {
        local.refuse("differs from dataSourceRef; keep one of them");
    }
}
