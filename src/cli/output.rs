//! Writing to a terminal or a pipe. Users' text never reaches a terminal as control characters.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use clap::{
    ValueEnum,
    builder::styling::{AnsiColor, Style},
};
use serde::Serialize;

pub use crate::syntax::text::{inert, inert_yaml as yaml};
use crate::{
    offline::input::{Diagnostic, Severity},
    syntax::text::inert_json,
};

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();

/// A format for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

/// A line on standard error.
pub fn note(label: &str, text: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", inert(text));
}

/// All but the severity and the place.
pub fn describe(diagnostic: &Diagnostic) -> String {
    let parts =
        [&diagnostic.resource, &diagnostic.field, &diagnostic.message].into_iter().filter(|part| !part.is_empty());
    parts.map(String::as_str).collect::<Vec<_>>().join(": ")
}

pub fn label(severity: Severity) -> (&'static str, Style) {
    if severity == Severity::Error { ("error", RED) } else { ("warning", YELLOW) }
}

/// Findings on standard error, beside a command's real output.
pub fn note_all(diagnostics: &[Diagnostic]) {
    for it in diagnostics {
        note(&inert(&format!("{}:{}: {}", it.file, it.line, label(it.severity).0)), &describe(it));
    }
}

pub struct Terminal {
    out: BufWriter<Stdout>,
    colour: bool,
}

impl Terminal {
    pub fn new() -> Self {
        let colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { out: BufWriter::new(io::stdout()), colour }
    }

    pub fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        let style = if self.colour { style } else { PLAIN };
        writeln!(self.out, "{style}{}{style:#}", inert(text))
    }

    pub fn data(&mut self, format: Format, value: &impl Serialize) -> anyhow::Result<()> {
        match format {
            Format::Yaml => write!(self.out, "{}", yaml(value)?)?,
            Format::Json => writeln!(self.out, "{}", inert_json(&serde_json::to_string_pretty(value)?))?,
        }
        Ok(())
    }
}

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
