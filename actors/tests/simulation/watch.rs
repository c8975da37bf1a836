//! One watch: the cluster's history from a version on, as a stream of lines.

use std::{future::pending, io, time::Duration};

use bytes::Bytes;
use fastrand::Rng;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::time::sleep;

use crate::{
    cluster::Change,
    faults::Fault,
    network::{Body, latency},
    object::ObjectKind,
    server::Selector,
    world::SharedWorld,
};

/// How long the operator bears with a watch that says nothing.
pub const WATCH_SILENCE: Duration = Duration::from_secs(600);

pub struct Watch {
    world: SharedWorld,
    kind: ObjectKind,
    selector: Selector,
    /// The version of the last event that was sent.
    position: u64,
    ending: Option<Ending>,
    rng: Rng,
}

enum Ending {
    Close,
    Break,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum EventType {
    Added,
    Modified,
    Deleted,
}

impl Watch {
    pub fn new(world: SharedWorld, kind: ObjectKind, selector: Selector, after_version: u64, rng: Rng) -> Self {
        Self { world, kind, selector, position: after_version, ending: None, rng }
    }

    pub fn into_body(self) -> Body {
        let chunks = futures::stream::unfold(self, |mut watch| async move {
            let chunk = match watch.ending {
                Some(Ending::Close) => return None,
                Some(Ending::Break) => Err(io::ErrorKind::ConnectionReset.into()),
                None => Ok(Frame::data(Bytes::from(watch.next_chunk().await))),
            };
            Some((chunk, watch))
        });
        StreamBody::new(chunks).boxed_unsync()
    }

    async fn next_chunk(&mut self) -> String {
        let (version, mut line) = self.next_event().await;
        sleep(latency(&mut self.rng)).await;
        if self.inject(Fault::WatchLags) {
            let lag = Duration::from_millis(self.rng.u64(100..3000));
            self.world.lock().trouble_lasts(lag);
            sleep(lag).await;
        }
        if self.inject(Fault::WatchStalls) {
            self.world.lock().trouble_lasts(WATCH_SILENCE);
            return pending().await;
        }
        if self.inject(Fault::WatchExpires) {
            self.ending = Some(Ending::Close);
            return event_line("ERROR", r#"{"code":410,"message":"too old resource version"}"#);
        }
        if self.inject(Fault::WatchBreaks) {
            self.ending = Some(Ending::Break);
            line.truncate(line.len() / 2);
            return line;
        }

        self.world.lock().note(format!("watch {:?} sends v{version}", self.kind));
        self.position = version;
        if self.inject(Fault::WatchCloses) {
            self.ending = Some(Ending::Close);
            line += &event_line("BOOKMARK", &format!(r#"{{"metadata":{{"resourceVersion":"{version}"}}}}"#));
        } else if self.inject(Fault::WatchRepeats) {
            self.rewind();
        }
        line
    }

    /// Waits for the first event after the position, and gives its version and its line.
    async fn next_event(&mut self) -> (u64, String) {
        loop {
            let changed = {
                let cluster = &self.world.lock().cluster;
                let mut unsent = cluster.history.iter().filter(|change| change.version > self.position);
                if let Some(event) = unsent.find_map(|change| Some((change.version, self.line_for(change)?))) {
                    return event;
                }
                cluster.changed.clone().notified_owned()
            };
            changed.await;
        }
    }

    /// Goes back by up to three events, but no further than to the last deletion. The runtime keeps nothing of a
    /// deleted object, and so relies on Kubernetes never to send a state of one after its deletion.
    fn rewind(&mut self) {
        let cluster = &self.world.lock().cluster;
        let position = self.position;
        let sent = cluster.history.iter().rev().filter(|change| change.version <= position);
        let mut events = self.rng.usize(1..=3);
        for change in sent {
            let Some(event_type) = self.event_type(change) else { continue };
            self.position = change.version - 1;
            events -= 1;
            if events == 0 || event_type == EventType::Deleted {
                return;
            }
        }
    }

    /// An object that comes to match the selector is added, and one that ceases to is deleted.
    fn event_type(&self, change: &Change) -> Option<EventType> {
        if change.kind != self.kind {
            return None;
        }
        let matched = change.before.as_ref().is_some_and(|stored| self.selector.matches(&stored.object));
        let matches = change.after.as_ref().is_some_and(|stored| self.selector.matches(&stored.object));
        match (matched, matches) {
            (false, false) => None,
            (false, true) => Some(EventType::Added),
            (true, true) => Some(EventType::Modified),
            (true, false) => Some(EventType::Deleted),
        }
    }

    fn line_for(&self, change: &Change) -> Option<String> {
        Some(match self.event_type(change)? {
            EventType::Added => event_line("ADDED", &change.after.as_ref()?.json),
            EventType::Modified => event_line("MODIFIED", &change.after.as_ref()?.json),
            EventType::Deleted => {
                // The last state that matched, with the version of the change.
                let mut last = change.before.as_ref()?.object.clone();
                last.metadata.resource_version = change.version.to_string();
                event_line("DELETED", &last.to_json())
            }
        })
    }

    fn inject(&mut self, fault: Fault) -> bool {
        self.world.lock().inject(fault, &format!("watch {:?}", self.kind), &mut self.rng)
    }
}

fn event_line(event_type: &str, object: &str) -> String {
    format!("{{\"type\":\"{event_type}\",\"object\":{object}}}\n")
}
