//! The conversion webhook. The reply is made a batch at a time while it is sent, mostly of slices of the request.
//!
//! None of it is sent before the request has been read and checked: one bad object fails the whole list.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Context, ensure};
use axum::body::Body;
use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::{Map, Value, json};
use skiperator_crds::convert_skipjob;

use super::{
    Refusal,
    budget::Share,
    lacks,
    raw::{Raw, Values},
    request_of,
};

/// The fields that conversion looks into, each inside the one before.
const OPENED: [&str; 2] = ["spec", "container"];
/// Of a SKIPJob and of those fields. The API server prunes them to the schema's, which has 21 with short names.
const MAX_FIELDS: usize = 64;
const MAX_NAME: usize = 64;
/// Shorter values are copied into the reply, which is cheaper than a frame for each.
const MIN_SLICE: usize = 256;
/// A list is sent in about this many batches, since each is a trip to another thread.
const BATCHES: usize = 256;
const MIN_BATCH: usize = 16 << 10;

pub async fn answer(body: Bytes, share: Arc<Share>) -> Result<Body, Refusal> {
    let reply = share.work(move || Reply::new(&body)).await?;
    let batches = stream::unfold((reply, share), async |(mut reply, share)| {
        if reply.is_done {
            return None;
        }
        let covering = share.clone();
        let (batch, reply) = share.work(move || (reply.next_batch(|text| covering.cover(text)), reply)).await;
        Some((stream::iter(batch), (reply, share)))
    });
    Ok(Body::from_stream(batches.flatten().map(Ok::<_, Infallible>)))
}

/// The whole reply at once.
pub fn review(body: &Bytes) -> Result<Vec<u8>, Refusal> {
    let (mut reply, mut parts) = (Reply::new(body)?, Vec::new());
    while !reply.is_done {
        parts.extend(reply.next_batch(Bytes::from));
    }
    Ok(parts.concat())
}

struct Reply {
    /// All that comes before the first object, until that is sent.
    opening: Option<String>,
    version: String,
    /// Those that are not sent yet.
    objects: Bytes,
    batch_size: usize,
    is_done: bool,
}

impl Reply {
    fn new(body: &Bytes) -> Result<Self, Refusal> {
        let [uid, version, objects] = request_of(body)?.pick(["uid", "desiredAPIVersion", "objects"]);
        let uid = uid.and_then(Raw::short_string).ok_or_else(|| lacks("request.uid"))?;
        let version = version.and_then(Raw::short_string).ok_or_else(|| lacks("request.desiredAPIVersion"))?;
        let objects = objects.and_then(Raw::items).ok_or_else(|| lacks("request.objects"))?;
        let (result, objects) = match objects.clone().try_for_each(|job| Outline::converted(job, &version).map(drop)) {
            Ok(()) => (json!({"status": "Success"}), body.slice_ref(objects.rest())),
            Err(error) => (json!({"status": "Failure", "message": error.to_string()}), Bytes::new()),
        };
        let opening = format!(
            r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{{"uid":{},"result":{result},"convertedObjects":["#,
            Value::from(uid)
        );
        let batch_size = (objects.len() / BATCHES).max(MIN_BATCH);
        Ok(Self { opening: Some(opening), version, objects, batch_size, is_done: false })
    }

    /// `own` turns the text that had to be written anew into a part.
    fn next_batch(&mut self, own: impl Fn(Vec<u8>) -> Bytes) -> Vec<Bytes> {
        let mut batch = Batch::default();
        let mut is_first = self.opening.is_some();
        batch.text.extend(self.opening.take().unwrap_or_default().bytes());
        let mut objects = Values::resume(&self.objects);
        while self.objects.len() - objects.rest().len() < self.batch_size {
            let Some(job) = objects.next() else {
                batch.text.extend(b"]}}");
                self.is_done = true;
                break;
            };
            if !is_first {
                batch.text.push(b',');
            }
            is_first = false;
            let outline = Outline::converted(job, &self.version).expect("all were converted once before");
            batch.write(&outline.tree, &outline.values);
        }
        let parts = batch.into_parts(&self.objects, own);
        self.objects = self.objects.slice_ref(objects.rest());
        parts
    }
}

/// A SKIPJob as a small tree, in which a number stands for each value that conversion only moves.
struct Outline<'a> {
    tree: Value,
    values: Vec<Raw<'a>>,
}

impl<'a> Outline<'a> {
    fn converted(job: Raw<'a>, version: &str) -> anyhow::Result<Self> {
        let mut values = Vec::new();
        let mut tree = Self::open(job, &OPENED, &mut values)?;
        if let Some(index) = tree["apiVersion"].as_u64() {
            tree["apiVersion"] = values[index as usize].short_string().into();
        }
        Ok(Self { tree: convert_skipjob(tree, version)?, values })
    }

    fn open(object: Raw<'a>, opened: &[&str], values: &mut Vec<Raw<'a>>) -> anyhow::Result<Value> {
        let mut fields = Map::new();
        for (count, (key, value)) in object.fields().enumerate() {
            ensure!(count < MAX_FIELDS, "a SKIPJob, its spec or its container has more than {MAX_FIELDS} fields");
            let name = key.short_string().filter(|name| name.len() <= MAX_NAME);
            let name = name.with_context(|| format!("a field's name is longer than {MAX_NAME} bytes"))?;
            let node = match opened {
                [next, inner @ ..] if *next == name && value.is_object() => Self::open(value, inner, values)?,
                _ => {
                    values.push(value);
                    (values.len() - 1).into()
                }
            };
            fields.insert(name, node);
        }
        Ok(fields.into())
    }
}

#[derive(Default)]
struct Batch<'a> {
    text: Vec<u8>,
    /// Long values of the request, and where in `text` each belongs.
    slices: Vec<(usize, &'a [u8])>,
}

impl<'a> Batch<'a> {
    fn write(&mut self, node: &Value, values: &[Raw<'a>]) {
        if let Some(index) = node.as_u64() {
            match values[index as usize].text() {
                long if long.len() >= MIN_SLICE => self.slices.push((self.text.len(), long)),
                short => self.text.extend(short),
            }
        } else if let Some(fields) = node.as_object() {
            self.text.push(b'{');
            for (index, (name, field)) in fields.iter().enumerate() {
                if index > 0 {
                    self.text.push(b',');
                }
                serde_json::to_writer(&mut self.text, name).expect("a Vec takes all");
                self.text.push(b':');
                self.write(field, values);
            }
            self.text.push(b'}');
        } else {
            serde_json::to_writer(&mut self.text, node).expect("a Vec takes all");
        }
    }

    fn into_parts(self, request: &Bytes, own: impl Fn(Vec<u8>) -> Bytes) -> Vec<Bytes> {
        let (text, mut sent, mut parts) = (own(self.text), 0, Vec::new());
        for (position, slice) in self.slices {
            parts.extend([text.slice(sent..position), request.slice_ref(slice)]);
            sent = position;
        }
        parts.push(text.slice(sent..));
        parts
    }
}
