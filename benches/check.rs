//! How long `skiperator check` takes for a fleet, beside kubeconform with our schemas.
//!
//! `cargo bench --bench check [-- SIZE... --runs COUNT --baseline BINARY]` needs `kubeconform` on the `PATH`.

#[expect(dead_code, reason = "`check` makes up the namespaces")]
mod fleet;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::Instant,
};

use anyhow::{Context, ensure};
use clap::Parser;
use serde_json::Value;

const OURS: &str = env!("CARGO_BIN_EXE_skiperator");
const INSTALL: &str = "go install github.com/yannh/kubeconform/cmd/kubeconform@v0.7.0";
/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Parser)]
struct Flags {
    /// How many Applications. `check` refuses a file that holds many more than 100,000
    #[arg(default_value = "10000")]
    sizes: Vec<usize>,
    /// The programs take this many turns, and the medians are printed
    #[arg(long, value_name = "COUNT", default_value = "3")]
    runs: std::num::NonZeroUsize,
    /// Another build of ours, to time in the same run
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    /// In blocks, as people write it.
    Yaml,
    /// A document on each line.
    Json,
}

impl Form {
    fn document(self, object: &Value) -> anyhow::Result<String> {
        Ok(match self {
            Self::Yaml => format!("---\n{}", serde_saphyr::to_string(object)?),
            Self::Json => format!("---\n{object}\n"),
        })
    }
}

struct Subject {
    name: &'static str,
    command: Command,
    /// What it prints if it has read all Applications and found nothing wrong.
    summary: String,
    /// Seconds, by the clock and of CPU.
    wall: Vec<f64>,
    cpu: Vec<f64>,
}

impl Subject {
    fn check(name: &'static str, binary: &Path, file: &Path, size: usize) -> Self {
        let mut command = Command::new(binary);
        command.args(["check", "--strict"]).arg(file);
        let summary = format!("Resources: {size}. Errors: 0. Warnings: 0.");
        Self { name, command, summary, wall: Vec::new(), cpu: Vec::new() }
    }

    fn kubeconform(schemas: &Path, file: &Path, size: usize) -> Self {
        let mut command = Command::new("kubeconform");
        command.args(["-strict", "-summary", "-schema-location"]);
        command.arg(schemas.join("{{.ResourceKind}}_{{.ResourceAPIVersion}}.json")).arg(file);
        let summary = format!("Valid: {size}, Invalid: 0, Errors: 0, Skipped: 0");
        Self { name: "kubeconform", command, summary, wall: Vec::new(), cpu: Vec::new() }
    }

    fn run(&mut self) -> anyhow::Result<()> {
        let (cpu_before, started) = (cpu_of_children()?, Instant::now());
        let output = self.command.output().with_context(|| format!("cannot run {:?}", self.command))?;
        self.wall.push(started.elapsed().as_secs_f64());
        self.cpu.push(cpu_of_children()? - cpu_before);
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success() && out.contains(&self.summary), "{:?} failed: {out}{errors}", self.command);
        Ok(())
    }
}

/// Seconds, of the child processes that have ended.
fn cpu_of_children() -> anyhow::Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: Result<f64, _> = after_name.skip(13).take(2).map(str::parse::<f64>).sum();
    Ok(ticks? / TICKS_PER_SECOND)
}

fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

fn measure(flags: &Flags, folder: &Path, size: usize, form: Form) -> anyhow::Result<()> {
    let file = folder.join("fleet.yaml");
    let applications = (0..size).map(|index| fleet::application(index, &fleet::home(index), "registry.example"));
    fs::write(&file, applications.map(|it| form.document(&it)).collect::<anyhow::Result<String>>()?)?;
    let mut subjects =
        vec![Subject::check("`check`", Path::new(OURS), &file, size), Subject::kubeconform(folder, &file, size)];
    subjects.extend(flags.baseline.as_ref().map(|binary| Subject::check("The baseline", binary, &file, size)));
    for _ in 0..flags.runs.get() {
        subjects.iter_mut().try_for_each(Subject::run)?;
    }
    let ours = median(&subjects[0].wall);
    for Subject { name, wall, cpu, .. } in &subjects {
        let (form, wall, cpu) = (format!("{form:?}").to_uppercase(), median(wall), median(cpu));
        println!("| {size} | {form} | {name} | {wall:.2} s | {cpu:.2} s | {:.2} × |", ours / wall);
    }
    Ok(())
}

fn run(flags: &Flags) -> anyhow::Result<()> {
    let version = Command::new("kubeconform").arg("-v").output();
    version.with_context(|| format!("cannot run kubeconform; put it on the PATH, for example with `{INSTALL}`"))?;
    let folder = tempfile::tempdir()?;
    let written = Command::new(OURS).arg("schema").arg(folder.path()).output()?;
    ensure!(written.status.success(), "cannot write the schemas: {}", String::from_utf8_lossy(&written.stderr));
    println!("| Applications | Form | Program | Time | CPU | `check`'s time over that |\n|---|---|---|---|---|---|");
    for &size in &flags.sizes {
        [Form::Yaml, Form::Json].into_iter().try_for_each(|form| measure(flags, folder.path(), size, form))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Flags::parse())
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
