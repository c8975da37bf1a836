//! `skiperator check`.

use std::{io::Write, mem::ManuallyDrop, path::PathBuf};

use clap::{Args, ValueEnum};
use skiperator_actors::{Child, Id, Store};

use super::{
    output::{self, Format, PLAIN, Terminal},
    sources::{Loaded, Sources},
};
use crate::{
    cluster::kinds::NAMESPACE,
    compat::hand_back,
    offline::{
        input::{Diagnostic, Severity},
        network::{Edge, Network, listed},
        network_part::NetworkPart,
        parallel, rejections, rounds,
    },
    plan::{Reason, findings::Finding},
    syntax::names,
};

#[derive(Args)]
pub struct Check {
    /// As -f
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Style,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Also fail on what this version of Skiperator lacks, and so prevents handing back to it
    #[arg(long, value_name = "VERSION")]
    compat: Option<Peer>,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Peer {
    #[value(name = "2.18")]
    V2_18,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Style {
    Text,
    /// Annotations for GitHub Actions
    Github,
    Json,
    Yaml,
}

impl Check {
    pub fn run(self, out: &mut Terminal) -> anyhow::Result<bool> {
        // The process is about to end, which frees it far sooner than dropping it would.
        let mut loaded = ManuallyDrop::new(self.sources.unplanned(self.paths)?);
        examine(&mut loaded);
        loaded.print_releases_ahead();
        if self.compat == Some(Peer::V2_18) {
            for id in loaded.input.resources() {
                for finding in hand_back::obstacles(id.kind, &loaded.input.objects[&id].object["spec"]) {
                    loaded.input.report(&id, Severity::Error, &finding);
                }
            }
        }
        let checked = loaded.input.resources().len() + loaded.input.policies().len() + loaded.input.malformed.len();
        let found = &mut loaded.input.diagnostics;
        found.sort();
        found.dedup();
        let errors = found.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
        match self.output {
            Style::Json => out.data(Format::Json, found)?,
            Style::Yaml => out.data(Format::Yaml, found)?,
            style => {
                for it in found.iter() {
                    let (label, colour) = output::label(it.severity);
                    match style {
                        Style::Github => writeln!(out, "{}", annotation(label, it))?,
                        _ => {
                            out.line(colour, &format!("{}:{}: {label}: {}", it.file, it.line, output::describe(it)))?
                        }
                    }
                }
                out.line(
                    PLAIN,
                    &format!("Resources: {checked}. Errors: {errors}. Warnings: {}.", found.len() - errors),
                )?;
            }
        }
        Ok(errors == 0 && (found.is_empty() || !self.strict))
    }
}

fn examine(loaded: &mut Loaded) {
    let Loaded { input, simulation, resources, .. } = loaded;
    let review = |store: &Store, id: &Id, children: &[Child]| {
        (rejections::all(input, id, children), NetworkPart::of(store, id, children))
    };
    let mut known = rounds::run(simulation, resources, review);
    let homes = resources.iter().map(|id| NAMESPACE.id("", id.tenant()));
    let ids = names::distinct(resources.iter().cloned().chain(homes));
    // The namespaces that were made up come last, and took no part in the rounds.
    known.resize_with(ids.len(), || None);
    let plan_if_unknown = |(id, known): (&Id, Option<_>)| {
        known.unwrap_or_else(|| {
            let plan = simulation.plan(id);
            (plan.findings, review(simulation.store(), id, &plan.children))
        })
    };
    let mut reviews = Vec::with_capacity(ids.len());
    parallel::for_each(ids.iter().zip(known), plan_if_unknown, |review| reviews.push(review));

    let mut network = ManuallyDrop::new(Network::default());
    for (id, (findings, (rejections, part))) in ids.iter().zip(reviews) {
        loaded.report(id, &findings);
        rejections.iter().for_each(|(severity, finding)| loaded.input.report(id, *severity, finding));
        network.add(part);
    }
    for Edge { from, to, rule: (owner, field), call } in network.edges(&loaded.simulation) {
        let Some(call) = call.filter(|call| call.open.is_empty()) else { continue };
        let (from, to) = (format!("{}/{}", from.0, from.1), format!("{}/{}", to.0, to.1));
        let cause = match (&call.outbound[..], &call.inbound[..]) {
            (_, []) => format!("{to} has no inbound rule for it"),
            ([], _) => "it has no outbound rule that works".into(),
            (outbound, inbound) => {
                format!("it may send to {}, but is admitted on {}", listed(outbound), listed(inbound))
            }
        };
        let message = format!("{from} cannot call {to}, since {cause}; see `skiperator why {from} {to}`");
        loaded.input.report(&owner, Severity::Warning, &Finding { reason: Reason::OneSidedRule, field, message });
    }
}

/// A workflow command. Its escapes keep users' text from ending it and starting another.
fn annotation(label: &str, diagnostic: &Diagnostic) -> String {
    let data = |text: &str| output::inert(text).replace('%', "%25");
    let file = data(&diagnostic.file).replace(':', "%3A").replace(',', "%2C");
    format!(
        "::{label} file={file},line={},title={}::{}",
        diagnostic.line,
        diagnostic.reason,
        data(&output::describe(diagnostic))
    )
}
