//! `skiperator graph`.

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::{
    output::{self, Format, Terminal},
    sources::Sources,
};
use crate::{
    cluster::connection::Connection,
    offline::network::{Edge, Name, Network, listed},
    syntax::names::distinct,
};

#[derive(Args)]
pub struct Graph {
    /// As -f
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Draw the whole cluster, not only what touches one namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[arg(short, long, value_name = "FORMAT", default_value = "mermaid")]
    output: Language,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Mermaid,
    Dot,
    Json,
    Yaml,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Open,
    OneSided,
    Dangling,
}

#[derive(Serialize)]
struct Arrow {
    from: Name,
    /// An external host has no namespace.
    to: Name,
    state: State,
    label: String,
}

/// Namespaces, their nodes, and each node's number.
type Nodes<'a> = BTreeMap<&'a str, BTreeMap<&'a str, usize>>;

impl Graph {
    pub async fn run(mut self, out: &mut Terminal) -> anyhow::Result<bool> {
        self.sources.files.extend(self.paths);
        let everything = self.all_namespaces || !self.sources.files.is_empty();
        let (loaded, namespace) = self.sources.either(&self.connection, &[]).await?;
        let network = Network::of(&loaded.simulation, &loaded.resources);
        let shown = |name: &Name| everything || name.0 == namespace;
        let mut arrows: Vec<_> = network.edges(&loaded.simulation).into_iter().map(arrow).collect();
        let mut by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (owner, spec) in network.entries.values().flatten() {
            by_owner.entry(owner).or_default().push(spec["hosts"][0].as_str().unwrap_or_default());
        }
        for workload in network.workloads.values() {
            // A host has an entry for each of its ranges.
            let hosts = distinct(by_owner.get(&workload.id).into_iter().flatten().copied());
            arrows.extend(hosts.into_iter().map(|host| Arrow {
                from: workload.name.clone(),
                to: (String::new(), host.into()),
                state: State::Open,
                label: "external".into(),
            }));
        }
        arrows.retain(|arrow| shown(&arrow.from) || shown(&arrow.to));

        let mut nodes = Nodes::new();
        let names =
            network.workloads.keys().filter(|name| shown(name)).chain(arrows.iter().flat_map(|it| [&it.from, &it.to]));
        for (namespace, app) in names {
            nodes.entry(namespace).or_default().insert(app, 0);
        }
        nodes.values_mut().flat_map(|apps| apps.values_mut()).zip(0..).for_each(|(slot, number)| *slot = number);
        match self.output {
            Language::Mermaid => mermaid(out, &nodes, &arrows)?,
            Language::Dot => dot(out, &nodes, &arrows)?,
            Language::Json => out.data(Format::Json, &arrows)?,
            Language::Yaml => out.data(Format::Yaml, &arrows)?,
        }
        Ok(true)
    }
}

fn arrow(Edge { from, to, call, .. }: Edge) -> Arrow {
    let (state, label) = match call {
        None => (State::Dangling, "dangling".into()),
        Some(call) if !call.open.is_empty() => {
            let dialled = call.renumbered.iter().map(|port| format!(", {} as {}", port.in_pod, port.in_service));
            (State::Open, listed(&call.open) + &dialled.collect::<String>())
        }
        Some(call) if call.inbound.is_empty() => (State::OneSided, "no inbound rule".into()),
        Some(call) if call.outbound.is_empty() => (State::OneSided, "no outbound rule".into()),
        Some(_) => (State::OneSided, "no common port".into()),
    };
    Arrow { from, to, state, label }
}

fn number(nodes: &Nodes, (namespace, app): &Name) -> usize {
    nodes[namespace.as_str()][app.as_str()]
}

/// Nodes are numbered, so that a name is only ever a label.
fn mermaid(out: &mut Terminal, nodes: &Nodes, arrows: &[Arrow]) -> std::io::Result<()> {
    let text = |text: &str| -> String {
        let escape = |c: char| {
            if c.is_ascii_alphanumeric() || " -.,=/".contains(c) { c.into() } else { format!("#{};", c as u32) }
        };
        if text.is_empty() { " ".into() } else { text.chars().map(escape).collect() }
    };
    writeln!(out, "flowchart LR")?;
    for (index, (namespace, apps)) in nodes.iter().enumerate() {
        if namespace.is_empty() {
            apps.iter().try_for_each(|(host, number)| writeln!(out, "  n{number}([\"{}\"])", text(host)))?;
            continue;
        }
        writeln!(out, "  subgraph s{index}[\"{}\"]", text(namespace))?;
        apps.iter().try_for_each(|(app, number)| writeln!(out, "    n{number}[\"{}\"]", text(app)))?;
        writeln!(out, "  end")?;
    }
    for Arrow { from, to, state, label } in arrows {
        let line = if *state == State::Open { "-->" } else { "-.-x" };
        writeln!(out, "  n{} {line}|\"{}\"| n{}", number(nodes, from), text(label), number(nodes, to))?;
    }
    Ok(())
}

fn dot(out: &mut Terminal, nodes: &Nodes, arrows: &[Arrow]) -> std::io::Result<()> {
    let text = |text: &str| output::inert(text).replace('\\', "\\\\").replace('"', "\\\"");
    writeln!(out, "digraph access {{\n  rankdir=LR;\n  node [shape=box];")?;
    for (index, (namespace, apps)) in nodes.iter().enumerate() {
        let (group, shape) = if namespace.is_empty() { ("external", ", shape=oval") } else { ("cluster", "") };
        writeln!(out, "  subgraph {group}_{index} {{\n    label=\"{}\";", text(namespace))?;
        apps.iter().try_for_each(|(app, number)| writeln!(out, "    n{number} [label=\"{}\"{shape}];", text(app)))?;
        writeln!(out, "  }}")?;
    }
    for Arrow { from, to, state, label } in arrows {
        let style = match state {
            State::Open => "",
            State::OneSided => ", style=dashed, color=red",
            State::Dangling => ", style=dotted, color=gray",
        };
        writeln!(out, "  n{} -> n{} [label=\"{}\"{style}];", number(nodes, from), number(nodes, to), text(label))?;
    }
    writeln!(out, "}}")
}
