//! Drives an operator as a black box on a real control plane, and measures a bare client in the same run.
//!
//! `cargo bench --bench load -- 1000`. `docs/performance.md` explains the figures.

mod edits;
mod failover;
#[path = "../fleet.rs"]
mod fleet;
mod floor;
mod report;
#[path = "../stage.rs"]
mod stage;
#[path = "../stopwatch.rs"]
mod stopwatch;
mod subject;

use std::path::PathBuf;

use clap::Parser;
use skiperator_testkit::Registry;

#[derive(Parser)]
pub struct Arguments {
    /// Applications in the fleet
    #[arg(default_value = "1000")]
    size: usize,
    /// Another operator to measure, as a command line. It is given KUBECONFIG, SSL_CERT_FILE and OTEL_* variables
    #[arg(long)]
    command: Option<String>,
    /// An operator to measure first, and to compare with. It is run as --command is
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// Applications that another tenant creates while edits are timed
    #[arg(long, default_value = "500")]
    backlog: usize,
    /// Also force a relist and then churn for this many seconds, and report memory after each
    #[arg(long, value_name = "SECONDS")]
    churn: Option<u64>,
    /// Leave out the edits during a restart and a change of leader, for an operator that lacks our settings for those
    #[arg(long)]
    no_failover: bool,
    /// Where to write load-SIZE.json and load-SIZE.svg
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/load"))]
    out: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let (arguments, registry) = (Arguments::parse(), Registry::start(false));
    let baseline = arguments.baseline.as_deref().map(|command| measure(Some(command), &arguments, &registry));
    let figures = measure(arguments.command.as_deref(), &arguments, &registry);
    figures.publish(&arguments.out)?;
    if let Some(baseline) = baseline {
        figures.print_beside(&baseline);
    }
    Ok(())
}

/// Without a command, this build is measured.
fn measure(command: Option<&str>, arguments: &Arguments, registry: &Registry) -> report::Figures {
    let command = command.map_or(vec![env!("CARGO_BIN_EXE_skiperator")], |line| line.split_whitespace().collect());
    let mut figures =
        report::Figures { applications: arguments.size, backlog: arguments.backlog, ..Default::default() };
    let written = subject::measure(&command, arguments, registry, &mut figures);
    floor::measure(arguments, registry, &written, &mut figures);
    figures
}
