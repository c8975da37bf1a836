//! Requests that go on while something changes.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
};

use crate::{Client, Reply, wait};

/// How long one curl runs, and so how long its connection lasts and a stop takes.
const BATCH_SECONDS: usize = 3;

/// Sends from several clients at once, until it is finished or dropped.
pub struct Load {
    progress: Arc<Progress>,
    senders: Vec<(String, JoinHandle<Vec<Reply>>)>,
}

#[derive(Default)]
struct Progress {
    stopping: AtomicBool,
    batches: AtomicUsize,
}

impl Load {
    /// Returns once requests are flowing.
    pub fn start(clients: &[Client], path: &str, per_second: usize) -> Self {
        let progress = Arc::new(Progress::default());
        let start = |client: &Client| {
            let (client, progress) = (client.patient().paced(&format!("{per_second}/s")), Arc::clone(&progress));
            let batch = vec![path.to_owned(); per_second * BATCH_SECONDS];
            let name = client.to_string();
            let sender = thread::spawn(move || {
                let mut replies = Vec::new();
                while !progress.stopping.load(Relaxed) {
                    replies.extend(client.get_all(&batch));
                    progress.batches.fetch_add(1, Relaxed);
                }
                replies
            });
            (name, sender)
        };
        let load = Self { senders: clients.iter().map(start).collect(), progress };
        load.await_more();
        load
    }

    /// Waits for about one more batch from each client.
    pub fn await_more(&self) {
        let goal = self.progress.batches.load(Relaxed) + self.senders.len();
        wait::long("more requests", || wait::require(self.progress.batches.load(Relaxed) >= goal, "they are stuck"));
    }

    /// Stops, and counts the replies that are not `good`.
    pub fn finish(mut self, good: impl Fn(&Reply) -> bool) -> Tally {
        self.progress.stopping.store(true, Relaxed);
        let mut tally = Tally::default();
        for (name, sender) in self.senders.drain(..) {
            for reply in sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                tally.sent += 1;
                if !good(&reply) {
                    *tally.bad.entry(format!("{name}: {reply}")).or_default() += 1;
                }
            }
        }
        tally
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.progress.stopping.store(true, Relaxed);
    }
}

#[derive(Default)]
pub struct Tally {
    sent: usize,
    /// How often each wrong reply came.
    bad: BTreeMap<String, usize>,
}

impl Tally {
    /// Prints the figures, and fails if any reply was wrong.
    #[track_caller]
    pub fn expect_none(&self, trial: &crate::Trial, what: &str) {
        trial.figure(&format!("{} requests sent, {} {what}", self.sent, self.bad.values().sum::<usize>()));
        let lines: Vec<_> = self.bad.iter().map(|(reply, count)| format!("{count} × {reply}")).collect();
        assert!(lines.is_empty(), "{}", lines.join("\n"));
    }
}
