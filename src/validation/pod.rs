//! A pod template, with the rules that only the pods made from it are held to.

use serde_json::Value;

use super::{
    container::{self, VolumeNames},
    metadata::{self, LABEL_KEY, LABEL_VALUE, is_label_key},
    node::{Node, faults_in, repeats},
};
use crate::syntax::names;

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";

pub fn containers<'a>(pod: &Node<'a>) -> Vec<Node<'a>> {
    [pod.list("containers"), pod.list("initContainers")].concat()
}

/// `claims` are the volumes that a StatefulSet adds, in place of any of the same name.
pub fn template(template: &Node, claims: &[&str]) {
    let pod = template.get("spec");
    let (containers, mut volumes) = (containers(&pod), pod.list("volumes"));
    volumes.retain(|volume| !claims.contains(&volume.get("name").text()));
    volumes.iter().for_each(volume);

    let empty_dirs = volumes.iter().filter(|volume| volume.get("emptyDir").is_set());
    let names = VolumeNames { empty_dirs: empty_dirs.map(|volume| volume.get("name").text()).collect() };
    containers.iter().for_each(|it| container::validate(it, &names));
    for twin in repeats(&containers, |container| container.get("name").text()) {
        twin.get("name").refuse("is the name of another container; choose another");
    }
    metadata::labels(&pod.get("nodeSelector"));
    pod.list("tolerations").iter().for_each(toleration);
    metadata::labels_and_annotations(&template.get("metadata"));
    for (key, value) in template.get("metadata").get("annotations").entries() {
        annotation(key, &value, &containers);
    }
}

fn volume(volume: &Node) {
    for item in ["configMap", "secret"].into_iter().flat_map(|source| volume.get(source).list("items")) {
        let path = item.get("path");
        item.get("key").required();
        path.required();
        container::relative_path(&path);
        if path.text().starts_with("..") {
            path.refuse("cannot start with `..`, which the kubelet keeps for itself");
        }
    }
}

fn toleration(toleration: &Node) {
    let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|field| toleration.get(field));
    key.may_be(is_label_key, LABEL_KEY);
    match operator.text() {
        "Exists" if value.text().is_empty() => {}
        "Exists" => value.refuse("has no meaning with the operator Exists; remove one of them"),
        "Equal" | "" if key.text().is_empty() => key.refuse("is required, unless the operator is Exists"),
        "Equal" | "" => value.may_be(names::is_label_value, LABEL_VALUE),
        _ => operator.one_of(&["Equal", "Exists"]),
    }
    if !effect.text().is_empty() {
        effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    }
    if let Some(seconds) = toleration.optional("tolerationSeconds").filter(|_| effect.text() != "NoExecute") {
        seconds.refuse("needs the effect NoExecute");
    }
}

/// The annotations that the API server reads.
fn annotation(key: &str, value: &Node, containers: &[Node]) {
    let text = value.text();
    let names_a_container =
        |prefix| containers.iter().any(|it| key.strip_prefix(prefix) == Some(it.get("name").text()));
    let is_default_seccomp = ["runtime/default", "docker/default"].contains(&text);
    match key {
        "kubernetes.io/config.mirror" => value.refuse("is the kubelet's to set; remove it"),
        "controller.kubernetes.io/pod-deletion-cost" => {
            let is_padded = text.starts_with('+') || (text.starts_with('0') && text != "0");
            if is_padded || text.parse::<i32>().is_err() {
                value.refuse("must be a whole number of 32 bits, in quotes");
            }
        }
        "scheduler.alpha.kubernetes.io/tolerations" => {
            value.may_be(are_tolerations, "a JSON list of valid tolerations; use spec.tolerations instead");
        }
        _ if (key == POD_SECCOMP || names_a_container(CONTAINER_SECCOMP)) && !is_default_seccomp => {
            value.refuse("contradicts the pod's seccomp profile, which is runtime/default; remove it");
        }
        _ if key.starts_with(CONTAINER_SECCOMP) => match text.strip_prefix("localhost/") {
            Some(path) if !path.starts_with('/') && !container::has_backstep(path) => {}
            None if is_default_seccomp || text == "unconfined" => {}
            _ => value.refuse("is not a seccomp profile, and names no container; remove it"),
        },
        _ if names_a_container(APP_ARMOR) => {
            let is_profile =
                |text: &str| ["runtime/default", "unconfined"].contains(&text) || text.starts_with("localhost/");
            value.may_be(is_profile, "runtime/default, unconfined or localhost/NAME");
        }
        _ if key.starts_with(APP_ARMOR) => value.refuse("names no container of the pod"),
        _ => {}
    }
}

fn are_tolerations(json: &str) -> bool {
    let Ok(list @ (Value::Array(_) | Value::Null)) = serde_json::from_str(json) else { return false };
    faults_in(&list, |list| list.items().iter().for_each(toleration)).is_empty()
}
