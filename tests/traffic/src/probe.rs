//! Tables of requests and the answers that they must get.

use std::thread;

use crate::{Client, Reply, wait};

/// Requests in flight at once. A dropped one takes seconds, so a table would be slow one at a time.
const WIDTH: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Want<'a> {
    /// 200 from an echo server.
    Served,
    /// By a pod of this Application.
    ServedBy(&'a str),
    /// With this path, as the backend saw it.
    ServedAs(&'a str),
    /// On this port of the backend.
    ServedOn(u16),
    /// This status, from a proxy.
    Status(u16),
    /// It reaches no backend, whatever stops it.
    Closed,
}

pub struct Probe<'a> {
    client: Client,
    path: String,
    want: Want<'a>,
}

impl Client {
    pub fn wants<'a>(&self, path: &str, want: Want<'a>) -> Probe<'a> {
        Probe { client: self.clone(), path: path.into(), want }
    }
}

impl Want<'_> {
    fn is_met_by(self, reply: &Reply) -> bool {
        match self {
            Self::Served => reply.is_served(),
            Self::ServedBy(app) => reply.is_served() && reply.pod().starts_with(&format!("{app}-")),
            Self::ServedAs(path) => reply.is_served() && reply.echo["path"] == path,
            Self::ServedOn(port) => reply.is_served() && reply.echo["port"] == port,
            Self::Status(status) => reply.status == status && !reply.reached_backend(),
            Self::Closed => reply.status != 200 && !reply.reached_backend(),
        }
    }

    fn is_control(self) -> bool {
        !matches!(self, Self::Status(_) | Self::Closed)
    }
}

/// Waits until the whole table holds at once.
///
/// A configuration that has not arrived refuses too. So the rows that are served go first, as controls, and the
/// others are believed only after those. A table without a control must follow one that shows the same arrival.
#[track_caller]
pub fn settle<'a>(probes: impl IntoIterator<Item = Probe<'a>>) {
    let (controls, denials): (Vec<_>, Vec<_>) = probes.into_iter().partition(|probe| probe.want.is_control());
    wait::until("these answers", || send(&controls).and_then(|()| send(&denials)));
}

fn send(probes: &[Probe]) -> Result<(), String> {
    let mut wrong = Vec::new();
    for chunk in probes.chunks(WIDTH) {
        thread::scope(|scope| {
            let sent: Vec<_> = chunk.iter().map(|probe| scope.spawn(|| probe.client.get(&probe.path))).collect();
            for (Probe { client, path, want }, sent) in chunk.iter().zip(sent) {
                match sent.join() {
                    Ok(reply) if want.is_met_by(&reply) => {}
                    Ok(reply) => wrong.push(format!("{client}{path:.60}: wanted {want:?}, got {reply}")),
                    Err(panic) => wrong.push(crate::trial::message(&*panic)),
                }
            }
        });
    }
    wait::require(wrong.is_empty(), wrong.join("\n"))
}
