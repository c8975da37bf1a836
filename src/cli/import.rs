//! `skiperator import`.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::ensure;
use clap::Args;

use super::{
    output::{self, Format, Terminal},
    sources::connect,
};
use crate::{
    cluster::connection::Connection,
    import::{
        self, Imported, Options,
        note::{Note, NoteKind},
    },
    offline::manifest,
    syntax::names,
};

#[derive(Args)]
pub struct Import {
    /// As -f
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A manifest, a folder of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Without files, the namespace of the cluster to read; with them, the namespace of whatever names none
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// With json, the resources and the notes are one document on standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    /// Fail if anything is left out
    #[arg(long)]
    strict: bool,
    /// The domain under which the cluster's DNS serves Services
    #[arg(long, env = "SKIPERATOR_CLUSTER_DOMAIN", value_name = "DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,
    #[command(flatten)]
    connection: Connection,
}

impl Import {
    pub async fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        let imported = self.import().await?;
        match self.output {
            Format::Json => out.data(Format::Json, &imported)?,
            Format::Yaml => {
                for resource in &imported.resources {
                    write!(out, "---\n{}", output::yaml(resource)?)?;
                }
                out.flush()?;
                print_notes(&imported)?;
            }
        }
        if imported.resources.is_empty() {
            output::note("warning", "found no Deployment, StatefulSet, CronJob or Job to import");
        }
        let fails = |note: &Note| note.kind == NoteKind::Invalid || (self.strict && note.kind == NoteKind::LeftOut);
        Ok(!imported.resources.is_empty() && !imported.notes.iter().any(fails))
    }

    async fn import(&self) -> anyhow::Result<Imported> {
        let options = Options { namespace: self.namespace.as_deref(), cluster_domain: &self.cluster_domain };
        let mut paths = [&self.files[..], &self.paths].concat();
        if let Some(namespace) = options.namespace {
            // An empty name would stand for every namespace.
            ensure!(names::is_dns_label(namespace), "{namespace:?} cannot be the name of a namespace");
            if paths.is_empty() {
                let (api, _) = connect(&self.connection).await?;
                let (objects, notes) = import::cluster::read(&api, namespace).await?;
                return Ok(import::from_objects(objects, notes, &options));
            }
        }
        if paths.is_empty() {
            ensure!(
                !io::stdin().is_terminal(),
                "name a file or folder, pipe manifests in, or name a namespace with -n"
            );
            paths.push("-".into());
        }
        let (documents, unreadable) = manifest::read(&paths)?;
        for file in &unreadable {
            output::note(&output::inert(&format!("{}:{}: error", file.name, file.line)), &file.cause);
        }
        // The rest would lack the rules and ports that such a file has a part in.
        ensure!(unreadable.is_empty(), "the input has errors");
        Ok(import::from_documents(documents, &options))
    }
}

/// Each message once, with the fields that it is about below it.
fn print_notes(Imported { resources, notes }: &Imported) -> io::Result<()> {
    let mut err = io::BufWriter::new(io::stderr().lock());
    for group in notes.chunk_by(|a, b| (a.kind, &a.message) == (b.kind, &b.message)) {
        writeln!(err, "{}: {}", group[0].kind.label(), output::inert(&group[0].message))?;
        for note in group {
            let place = note.place.as_ref().map(|place| format!("{}:{}", place.file, place.line)).unwrap_or_default();
            let parts: Vec<_> = [&*place, &note.object, &note.field].into_iter().filter(|it| !it.is_empty()).collect();
            writeln!(err, "  {}", output::inert(&parts.join(": ")))?;
        }
    }
    let [left_out, changed, review] = [NoteKind::LeftOut, NoteKind::Changed, NoteKind::Review]
        .map(|kind| notes.iter().filter(|note| note.kind == kind).count());
    writeln!(err, "Resources: {}. Left out: {left_out}. Changed: {changed}. To review: {review}.", resources.len())?;
    if !resources.is_empty() {
        writeln!(
            err,
            "The operator takes over no object that it did not make. Delete those that the result replaces."
        )?;
    }
    err.flush()
}
