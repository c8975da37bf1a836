//! The addresses that a workload is given: in variables, in arguments, and in the ConfigMaps that it reads.

use super::{
    addresses::{self, Address},
    inventory::{Inventory, Kind},
    note::NoteKind,
    source::Field,
    workload::Workload,
};

/// A database and its user are often named after their Service, so in a variable that ends so, a name is no address.
const NOT_ADDRESSES: [&str; 9] =
    ["USER", "USERNAME", "PASSWORD", "_NAME", "_DB", "DATABASE", "_TYPE", "DRIVER", "DIALECT"];
const ADDRESSES: [&str; 6] = ["HOST", "HOSTNAME", "ADDR", "ADDRESS", "SERVER", "ENDPOINT"];

pub struct Mention<'a> {
    pub address: Address,
    pub field: Field<'a>,
    pub context: Context,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// A variable whose name says that it is a host.
    HostVariable,
    /// Another variable, or an argument.
    Setting,
    /// A mounted file, where a URL is as often a link in a comment or the name of a schema.
    File,
}

struct Finder<'a, 'i> {
    inventory: &'i Inventory<'a>,
    found: Vec<Mention<'a>>,
}

pub fn of<'a>(workload: &Workload<'a>, inventory: &Inventory<'a>) -> Vec<Mention<'a>> {
    let mut finder = Finder { inventory, found: Vec::new() };
    // A container that was left out calls nobody.
    for container in workload.containers().iter().filter(|container| !container.is_settled()) {
        finder.search_container(container);
    }
    for volume in workload.pod.key("volumes").items() {
        for (_, file) in finder.config_map(&volume.at("configMap.name")) {
            finder.search(&file, Context::File, false);
        }
    }
    finder.found
}

impl<'a> Finder<'a, '_> {
    fn search_container(&mut self, container: &Field<'a>) {
        // The first word is the program.
        for word in container.key("command").items().iter().skip(1).chain(&container.key("args").items()) {
            self.search(word, Context::Setting, true);
        }
        for variable in container.key("env").items() {
            let name = variable.key("name").text().unwrap_or_default();
            self.search_variable(name, &variable.key("value"));
            let reference = variable.at("valueFrom.configMapKeyRef");
            for (_, value) in self.config_map(&reference.key("name")).iter().filter(|it| reference.value["key"] == it.0)
            {
                self.search_variable(name, value);
            }
            note_secret(&variable.at("valueFrom.secretKeyRef"));
        }
        for source in container.key("envFrom").items() {
            for (name, value) in self.config_map(&source.at("configMapRef.name")) {
                self.search_variable(name, &value);
            }
            note_secret(&source.key("secretRef"));
        }
    }

    fn search_variable(&mut self, name: &str, value: &Field<'a>) {
        let name = name.to_ascii_uppercase();
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        // These list the hosts that are exempt from a proxy, not those that are called.
        if name != "NO_PROXY" {
            let context = if ends_in(&ADDRESSES) { Context::HostVariable } else { Context::Setting };
            self.search(value, context, !ends_in(&NOT_ADDRESSES));
        }
    }

    fn search(&mut self, field: &Field<'a>, context: Context, takes_bare_names: bool) {
        let found = addresses::find(field.text().unwrap_or_default()).into_iter();
        let meant = found.filter(|it| takes_bare_names || !it.is_bare() || it.host.contains(".svc"));
        self.found.extend(meant.map(|address| Mention { address, field: field.clone(), context }));
    }

    /// The data of the ConfigMap that a field names.
    fn config_map(&self, name: &Field<'a>) -> Vec<(&'a str, Field<'a>)> {
        let Some(text) = name.text() else { return Vec::new() };
        let Some(config_map) = self.inventory.get(Kind::ConfigMap, name.source.namespace(), text) else {
            name.note(NoteKind::Review, "the ConfigMap is not in the input; add access rules for the addresses in it");
            return Vec::new();
        };
        config_map.at("data").entries()
    }
}

fn note_secret(reference: &Field) {
    if reference.exists() {
        reference.note(NoteKind::Review, "Secrets are never read; add access rules for the addresses in this one");
    }
}
