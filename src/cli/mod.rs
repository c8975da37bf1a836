//! The command line.

mod check;
mod cleanup;
mod crash_log;
mod diff;
mod doctor;
mod fleet;
mod graph;
mod import;
mod losses;
mod output;
mod pods;
mod release;
mod render;
mod run;
mod schema;
mod sources;
mod status;
mod why;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use self::output::Terminal;
use crate::{operator, settings::Places};

/// Turns Application, SKIPJob and Routing resources into hardened workloads. Without a command, runs the operator.
#[derive(Parser)]
#[command(name = "skiperator", version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Commands exit with 0 for yes, 1 for no (findings, differences, a refused call, a failed rollout) and 2 for trouble."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    operator: operator::Flags,
    #[command(flatten)]
    places: Places,
}

#[derive(Subcommand)]
enum Command {
    /// Print what manifests would become, offline
    Render(render::Render),
    /// Find all that is wrong with manifests, offline
    Check(check::Check),
    /// Compare with a cluster: preview an edit or, without files, a takeover or upgrade
    Diff(diff::Diff),
    /// Say whether one workload may call another, or an external host
    Why(why::Why),
    /// Draw who may call whom
    Graph(graph::Graph),
    /// Show a resource and its children, or wait for its rollout
    Status(status::Status),
    /// Follow, promote, abort or take back an Application's release
    Release(release::Release),
    /// Start a SKIPJob now
    Run(run::Run),
    /// See and steer the restarts that a platform change causes
    Fleet(fleet::Fleet),
    /// Check a cluster before or after installing, and give the cure for each finding
    Doctor(doctor::Doctor),
    /// Remove what the operator left in a namespace that it no longer manages
    Cleanup(cleanup::Cleanup),
    /// Turn Deployments, StatefulSets, CronJobs and their Services into resources of ours
    Import(import::Import),
    /// Write JSON Schemas for editors and kubeconform
    Schema(schema::Schema),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a completion script for a shell
    Completion { shell: clap_complete::Shell },
}

/// The API server is the limit long before this many threads are. Each costs memory, and CPU in waking the others.
const MAX_THREADS: usize = 4;

/// Runs the `skiperator` binary.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let is_plugin = std::env::args_os().next().is_some_and(|name| name.to_string_lossy().contains("kubectl-"));
    // As a kubectl plugin it must never turn into an operator on somebody's laptop.
    if is_plugin && cli.command.is_none() {
        let _ = Cli::command().bin_name("kubectl skiperator").print_help();
        return ExitCode::from(2);
    }
    crate::crypto::provider();
    let threads = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MAX_THREADS));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(dispatch(cli));
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(yes) => ExitCode::from(u8::from(!yes)),
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::note("error", &format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

async fn dispatch(cli: Cli) -> anyhow::Result<bool> {
    // These two learn the namespaces from the installed operator.
    if !matches!(cli.command, Some(Command::Doctor(_) | Command::Cleanup(_))) {
        cli.places.fix();
    }
    let Some(command) = cli.command else { return operator::run(cli.operator).await.map(|()| true) };
    let out = &mut Terminal::new();
    let yes = match command {
        Command::Render(command) => command.run(out).await?,
        Command::Check(command) => command.run(out)?,
        Command::Diff(command) => command.run(out).await?,
        Command::Why(command) => command.run(out).await?,
        Command::Graph(command) => command.run(out).await?,
        Command::Status(command) => command.run(out).await?,
        Command::Release(command) => command.run(out).await?,
        Command::Run(command) => command.run(out).await?,
        Command::Fleet(command) => command.run(out).await?,
        Command::Doctor(command) => command.run(out).await?,
        Command::Cleanup(command) => command.run(out).await?,
        Command::Import(command) => command.run(out).await?,
        Command::Schema(command) => command.run(out)?,
        Command::Crds => {
            skiperator_crds::manifests().iter().try_for_each(|(_, yaml)| write!(out, "---\n{yaml}")).map(|()| true)?
        }
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skiperator", &mut script);
            out.write_all(&script).map(|()| true)?
        }
    };
    out.flush()?;
    Ok(yes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_and_variable_of_the_operator_is_documented() {
        Cli::command().debug_assert();
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md")).unwrap();
        for flag in Cli::command().get_arguments() {
            let names = flag.get_long().map(|name| format!("`--{name}`")).into_iter();
            for name in names.chain(flag.get_env().map(|name| format!("`{}`", name.display()))) {
                assert!(manual.contains(&name), "docs/settings.md lacks {name}");
            }
        }
    }
}
