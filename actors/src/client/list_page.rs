//! One page of a list, read as it arrives. A page of large objects can be hundreds of MiB, so it is never held whole.

use bytes::{Buf, Bytes, BytesMut};
use futures::{Stream, TryStreamExt};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::client::error::ApiError;

/// It can come before the items or after them.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PageMeta {
    pub resource_version: String,
    /// Empty on the last page.
    #[serde(rename = "continue")]
    pub next: String,
}

/// Passes each item to `each`, as JSON.
pub(super) async fn read_page(
    chunks: impl Stream<Item = Result<Bytes, ApiError>> + Unpin,
    each: &mut impl FnMut(&str),
) -> Result<PageMeta, ApiError> {
    let mut reader = Reader { chunks, unread: BytesMut::new() };
    let mut meta = PageMeta::default();
    reader.expect(b'{').await?;
    while reader.has_more_before(b'}').await? {
        let field: String = reader.parse().await?;
        reader.expect(b':').await?;
        match field.as_str() {
            "metadata" => meta = reader.parse().await?,
            "items" if reader.peek().await? == b'[' => {
                reader.expect(b'[').await?;
                while reader.has_more_before(b']').await? {
                    reader.with_value(&mut *each).await?;
                }
            }
            _ => drop::<IgnoredAny>(reader.parse().await?),
        }
    }
    // To its end, or the connection could not be used again.
    while reader.chunks.try_next().await?.is_some() {}
    Ok(meta)
}

struct Reader<S> {
    chunks: S,
    unread: BytesMut,
}

impl<S: Stream<Item = Result<Bytes, ApiError>> + Unpin> Reader<S> {
    /// Reads until `unread` has this many bytes, or the page ends. Fails if there was nothing more.
    async fn fill(&mut self, wanted: usize) -> Result<(), ApiError> {
        let before = self.unread.len();
        while self.unread.len() < wanted {
            let Some(chunk) = self.chunks.try_next().await? else { break };
            self.unread.extend_from_slice(&chunk);
        }
        if self.unread.len() == before { Err(ApiError::Transport("a list was cut short".into())) } else { Ok(()) }
    }

    /// The next byte that is not white space.
    async fn peek(&mut self) -> Result<u8, ApiError> {
        loop {
            match self.unread.first() {
                Some(byte) if byte.is_ascii_whitespace() => self.unread.advance(1),
                Some(byte) => return Ok(*byte),
                None => self.fill(1).await?,
            }
        }
    }

    async fn expect(&mut self, byte: u8) -> Result<(), ApiError> {
        if self.peek().await? != byte {
            return Err(ApiError::Transport(format!("a list lacks a `{}`", char::from(byte))));
        }
        self.unread.advance(1);
        Ok(())
    }

    /// Steps over the comma before another member, or over the `end` of the object or array.
    async fn has_more_before(&mut self, end: u8) -> Result<bool, ApiError> {
        let next = self.peek().await?;
        if next == end || next == b',' {
            self.unread.advance(1);
        }
        Ok(next != end)
    }

    async fn with_value<T>(&mut self, use_text: impl FnOnce(&str) -> T) -> Result<T, ApiError> {
        loop {
            let mut deserializer = serde_json::Deserializer::from_slice(&self.unread);
            match <&RawValue>::deserialize(&mut deserializer) {
                // A value that reaches the end of what has arrived may go on, as a number can.
                Ok(value) if value.get().len() < self.unread.trim_ascii_start().len() => {
                    let blanks = self.unread.len() - self.unread.trim_ascii_start().len();
                    let (length, result) = (blanks + value.get().len(), use_text(value.get()));
                    self.unread.advance(length);
                    return Ok(result);
                }
                Err(error) if !error.is_eof() && !self.may_end_in_a_number() => return Err(ApiError::transport(error)),
                // Twice as much each time, since each attempt starts over.
                _ => self.fill(self.unread.len() * 2 + 1).await?,
            }
        }
    }

    /// serde_json calls a number that stops after its sign, point or `e` invalid, and not incomplete.
    fn may_end_in_a_number(&self) -> bool {
        matches!(self.unread.last(), Some(b'-' | b'+' | b'.' | b'e' | b'E'))
    }

    async fn parse<T: for<'a> Deserialize<'a>>(&mut self) -> Result<T, ApiError> {
        self.with_value(|text| serde_json::from_str(text)).await?.map_err(ApiError::transport)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::{FutureExt, StreamExt, stream};
    use serde_json::{Value, json};

    use super::*;

    fn read(text: &str, chunk_size: usize) -> Result<(PageMeta, Vec<Value>), ApiError> {
        let chunks = text.as_bytes().chunks(chunk_size).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
        let mut items = Vec::new();
        let mut each = |item: &str| items.push(serde_json::from_str(item).unwrap());
        let meta = read_page(stream::iter(chunks), &mut each).now_or_never().unwrap()?;
        Ok((meta, items))
    }

    fn page() -> Value {
        let items = json!([{"a": "}],\"\\ blåbær \u{1}", "b": [1, -1e-7, null]}, {}, {"items": [{"metadata": true}]}]);
        json!({"apiVersion": "v1", "count": -1.25, "items": items, "metadata": {"resourceVersion": "7", "continue": "x"}})
    }

    #[test]
    fn a_page_reads_the_same_wherever_it_is_cut() {
        for text in [page().to_string(), format!("{:#}\n", page())] {
            for chunk_size in 1..=text.len() {
                let (meta, items) = read(&text, chunk_size).unwrap();
                assert_eq!(meta, PageMeta { resource_version: "7".into(), next: "x".into() });
                assert_eq!(json!(items), page()["items"], "in chunks of {chunk_size}");
            }
        }
        assert_eq!(read(r#"{"metadata":{},"items":null}"#, 3).unwrap(), (PageMeta::default(), vec![]));
    }

    #[test]
    fn a_page_that_ends_early_is_an_error() {
        let text = page().to_string();
        for end in (0..text.len()).filter(|end| text.is_char_boundary(*end)) {
            assert!(read(&text[..end], 5).is_err(), "{}", &text[..end]);
        }
    }

    #[test]
    fn no_more_than_a_few_items_are_read_ahead() {
        let item = format!(r#"{{"data":"{}"}},"#, "x".repeat(1000));
        let chunks = [r#"{"items":["#].into_iter().chain([item.as_str(); 250]).chain(["{}]}"]);
        let (sent, mut seen) = (Cell::new(0), 0);
        let chunks = stream::iter(chunks).map(|chunk| Ok(Bytes::copy_from_slice(chunk.as_bytes())));
        let mut each = |_: &str| {
            seen += 1;
            assert!(sent.get() <= seen + 3);
        };
        read_page(chunks.inspect(|_| sent.set(sent.get() + 1)), &mut each).now_or_never().unwrap().unwrap();
        assert_eq!(seen, 251);
    }
}
