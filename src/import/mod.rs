//! Turning Kubernetes's own workloads into Applications, SKIPJobs and Routings.
//!
//! Each module takes the fields that it carries over out of a [`source::Source`], and what remains is reported.

mod access;
mod addresses;
mod application;
pub mod cluster;
mod draft;
mod ingresses;
mod inventory;
mod job;
mod mentions;
pub mod note;
mod pod;
mod ports;
mod scaling;
mod services;
mod source;
mod stateful;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use self::{
    draft::{Draft, Resource, Spec},
    inventory::{Inventory, Kind},
    note::{Note, NoteKind},
    source::Source,
    workload::Workload,
};
use crate::{
    offline::{manifest::Document, schema::Admission},
    syntax::names,
};

#[derive(Serialize)]
pub struct Imported {
    pub resources: Vec<Value>,
    /// By kind, then by message.
    pub notes: Vec<Note>,
}

pub struct Options<'a> {
    /// That of the objects that name none. Without it, their resources name none either.
    pub namespace: Option<&'a str>,
    pub cluster_domain: &'a str,
}

pub fn from_documents(documents: Vec<Document>, options: &Options) -> Imported {
    let source = |mut document: Document| Source::new(document.object.take(), Some(document), options.namespace);
    import(documents.into_iter().map(source), Vec::new(), options)
}

/// `notes` are those of reading the objects.
pub fn from_objects(objects: Vec<Value>, notes: Vec<Note>, options: &Options) -> Imported {
    import(objects.into_iter().map(|object| Source::new(object, None, options.namespace)), notes, options)
}

fn import(sources: impl Iterator<Item = Source>, mut notes: Vec<Note>, options: &Options) -> Imported {
    let sources: Vec<_> = sources.collect();
    let (resources, admission) = (convert(&sources, options.cluster_domain), Admission::default());
    resources.iter().for_each(|resource| resource.validate(&admission));
    notes.extend(sources.iter().flat_map(Source::finish));
    notes.sort();
    notes.dedup();
    Imported { resources: resources.into_iter().map(|resource| resource.manifest).collect(), notes }
}

fn convert<'a>(sources: &'a [Source], cluster_domain: &str) -> Vec<Resource<'a>> {
    let inventory = Inventory::new(sources);
    let mut drafts = drafts(&inventory);
    let routings = ingresses::take(&inventory, &mut drafts);
    access::propose(&inventory, &mut drafts, cluster_domain);
    inventory.report_unused();
    drafts.into_iter().map(Resource::from).chain(routings).collect()
}

fn drafts<'a>(inventory: &Inventory<'a>) -> Vec<Draft<'a>> {
    let (mut drafts, mut ids) = (Vec::new(), HashSet::new());
    for kind in [Kind::Deployment, Kind::StatefulSet, Kind::CronJob, Kind::Job] {
        for source in inventory.all(kind) {
            match Workload::new(source, kind) {
                None => source.root().leave_out("it has no main container with an image; render any patches first"),
                Some(workload) if !ids.insert(workload.id.clone()) => {
                    source.root().leave_out("a workload of another kind has its name; rename one of them")
                }
                Some(workload) => drafts.push(draft(workload, inventory)),
            }
        }
    }
    drafts
}

fn draft<'a>(workload: Workload<'a>, inventory: &Inventory<'a>) -> Draft<'a> {
    inventory::mark_used(workload.source);
    if !names::is_dns_label(&workload.app) {
        let message = "the resource's name must be a DNS label, since it names a container; choose another";
        workload.source.at("metadata.name").note(NoteKind::Invalid, message);
    }
    let (spec, endpoints) = if workload.is_job() {
        (Spec::Job(job::take(&workload, inventory).into()), Vec::new())
    } else {
        let (spec, endpoints) = application::take(&workload, inventory);
        (Spec::Application(spec.into()), endpoints)
    };
    Draft { workload, spec, endpoints }
}
