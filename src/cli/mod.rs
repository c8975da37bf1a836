//! The command line.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "skiperator", version)]
struct Cli {
    #[command(flatten)]
    operator: crate::operator::Flags,
}

pub fn main() -> ExitCode {
    crate::crypto();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(crate::operator::run(Cli::parse().operator)).unwrap();
    ExitCode::SUCCESS
}
