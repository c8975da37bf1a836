//! The log quotes specs, and is read in terminals. So it escapes what the commands escape.

use std::io::{self, Write};

use tracing_subscriber::{
    field::MakeExt,
    fmt::{FormatFields, format::debug_fn},
};

use crate::syntax::text::{inert, inert_json};

/// For a terminal. The line as a whole cannot be escaped, since it has colours of its own.
pub fn inert_fields() -> impl for<'a> FormatFields<'a> + Send + Sync + 'static {
    let fields = debug_fn(|writer, field, value| {
        let value = inert(&format!("{value:?}"));
        if field.name() == "message" { writer.write_str(&value) } else { write!(writer, "{field}={value}") }
    });
    fields.delimited(" ")
}

/// Standard output, for a formatter that writes each line of JSON in one call.
#[derive(Default)]
pub struct JsonLines;

impl Write for JsonLines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(inert_json(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, sync::Arc};

    use super::*;

    #[test]
    fn a_line_for_a_terminal_has_escapes_in_its_message_fields_and_spans() {
        let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "å\u{9b}\u{202e}\n");
        let log = tracing_subscriber::fmt().fmt_fields(inert_fields()).with_writer(Arc::new(file.reopen().unwrap()));
        tracing::subscriber::with_default(log.finish(), || {
            tracing::info_span!("span", outer = %text).in_scope(|| tracing::info!(inner = %text, "{text}"));
        });
        let line = fs::read_to_string(file.path()).unwrap();
        assert_eq!(line.matches(r"å\u{9b}\u{202e}\n").count(), 3, "{line}");
    }
}
