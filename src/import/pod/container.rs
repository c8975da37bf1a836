//! What every container has: an image, a command, variables, mounts and resources.

use std::collections::BTreeMap;

use skiperator_crds::{EnvFrom, EnvVar, InitContainer, IntOrString, Quantity, Resources};

use super::volumes;
use crate::import::{note::NoteKind, source::Field, workload::Workload};

/// An init container has just these fields. Its name and users are left to the caller.
pub fn take(workload: &Workload, container: &Field) -> InitContainer {
    container.key("terminationMessagePath").same_as("/dev/termination-log");
    container.key("terminationMessagePolicy").same_as("File");
    ["stdin", "stdinOnce", "tty"].iter().for_each(|key| _ = container.key(key).same_as(false));
    let pull_policy = container.key("imagePullPolicy");
    if !pull_policy.same_as("Always") {
        pull_policy.explain(NoteKind::Changed, "the registry is asked each time a container starts");
    }
    InitContainer {
        image: container.key("image").take().unwrap_or_default(),
        command: take_words(&container.key("command")),
        args: take_words(&container.key("args")),
        env: container.key("env").items().iter().filter_map(|given| variable(workload, given)).collect(),
        env_from: container.key("envFrom").items().iter().filter_map(variables_from).collect(),
        files_from: volumes::take_mounts(workload, container),
        resources: resources(&container.key("resources")),
        ..InitContainer::default()
    }
}

/// All or nothing, since a command that lacks a word is another command.
fn take_words(words: &Field) -> Vec<String> {
    words.take().unwrap_or_else(|| {
        words.leave_out("it must be a list of text; put numbers, true and false in quotes");
        Vec::new()
    })
}

fn variable(workload: &Workload, given: &Field) -> Option<EnvVar> {
    if given.at("valueFrom.fileKeyRef").exists() {
        given.leave_out("it names a volume, and the operator names the volumes itself");
        return None;
    }
    if given.key("value").exists() && !given.value["value"].is_string() {
        given.leave_out("its value must be text; put it in quotes");
        return None;
    }
    let mut variable: EnvVar = given.take()?;
    let reference = variable.value_from.as_mut().and_then(|source| source.resource_field_ref.as_mut());
    if let Some(name) = reference.and_then(|reference| reference.container_name.as_mut())
        && workload.main.value["name"] == **name
    {
        name.clone_from(&workload.app);
    }
    Some(variable)
}

fn variables_from(given: &Field) -> Option<EnvFrom> {
    if given.key("prefix").text().is_some() {
        given.leave_out("envFrom has no prefix; list the variables in env");
        return None;
    }
    let name = |key: &str| {
        let name = given.key(key).key("name").take()?;
        given.key(key).key("optional").same_as(false);
        Some(name)
    };
    match name("configMapRef") {
        Some(name) => Some(EnvFrom { config_map: Some(name), secret: None }),
        None => Some(EnvFrom { config_map: None, secret: Some(name("secretRef")?) }),
    }
}

fn resources(given: &Field) -> Option<Resources> {
    let resources =
        Resources { limits: quantities(&given.key("limits")), requests: quantities(&given.key("requests")) };
    (resources != Resources::default()).then_some(resources)
}

fn quantities(given: &Field) -> BTreeMap<String, Quantity> {
    // Kubernetes's own kinds take `cpu: 0.5`, where a custom resource needs it in quotes.
    let fraction = |field: &Field| Some(Quantity(IntOrString::String(field.take::<f64>()?.to_string())));
    let quantity = |field: Field| field.take().or_else(|| fraction(&field));
    given.entries().into_iter().filter_map(|(name, field)| Some((name.into(), quantity(field)?))).collect()
}
