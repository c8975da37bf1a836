//! The figures, as a table, as JSON and as a chart.

use std::{fmt, fs, path::Path};

use serde::Serialize;
use skiperator_testkit::Cluster;

use crate::{
    failover::{Failover, LEASE_SECONDS},
    stopwatch::Pair,
};

/// Counted at the API server. Opening a watch is none of these.
#[derive(Default, Serialize)]
pub struct Requests {
    pub lists: usize,
    pub reads: usize,
    pub writes: usize,
    pub events: usize,
}

impl Requests {
    pub fn since(cluster: &Cluster, mark: u64) -> Self {
        let mut counts = Self::default();
        for request in cluster.requests_since(mark) {
            match request.verb.as_str() {
                "watch" => {}
                "list" => counts.lists += 1,
                _ if !request.is_write() => counts.reads += 1,
                _ if request.is_event() => counts.events += 1,
                _ => counts.writes += 1,
            }
        }
        counts
    }
}

impl fmt::Display for Requests {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lists, reads, writes, events } = self;
        write!(formatter, "{lists} list pages, {reads} other reads, {writes} writes, {events} events")
    }
}

#[derive(Default, Serialize)]
pub struct Figures {
    pub applications: usize,
    pub children: usize,
    pub backlog: usize,
    /// Seconds.
    pub cold_start: Pair,
    pub cold_requests: Requests,
    pub cpu_seconds: f64,
    /// Seconds, in the cold start and in the floor.
    pub api_server_cpu: Pair,
    pub peak_mib: f64,
    pub reconciles: usize,
    pub root_spans: usize,
    /// Seconds.
    pub restart: Pair,
    pub restart_requests: Requests,
    pub restart_cpu_seconds: f64,
    pub restart_peak_mib: f64,
    /// Median milliseconds.
    pub edit: Pair,
    /// The part of that in which the API server stores the edit.
    pub edit_request_ms: f64,
    pub edit_behind_backlog: Pair,
    /// Reads and writes.
    pub requests_per_edit: [f64; 2],
    /// Median milliseconds, beside a bare change of a Service.
    pub repair: Pair,
    pub edit_beside_repair_ms: f64,
    pub failover: Option<Failover>,
    /// Seconds, edits, and MiB before, after a relist, and after the churn.
    pub churn: Option<(u64, usize, [f64; 3])>,
}

impl Figures {
    pub fn publish(&self, folder: &Path) -> anyhow::Result<()> {
        println!("\n| | {} Applications, {} children |\n|---|---|", self.applications, self.children);
        self.rows().iter().for_each(|(what, figure)| println!("| {what} | {figure} |"));
        fs::create_dir_all(folder)?;
        let path = folder.join(format!("load-{}", self.applications));
        fs::write(path.with_extension("json"), serde_json::to_string_pretty(self)? + "\n")?;
        fs::write(path.with_extension("svg"), self.chart())?;
        println!("\nWrote {}.json and .svg", path.display());
        Ok(())
    }

    /// Times are compared as ratios to what ran beside them, since the machine's speed drifts.
    pub fn print_beside(&self, baseline: &Self) {
        let measures = |it: &Self| {
            [
                ("Cold start, to the floor", it.cold_start.operator / it.cold_start.bare),
                ("Restart, to the bare lists", it.restart.operator / it.restart.bare),
                ("One edit, to a bare update", it.edit.operator / it.edit.bare),
                ("CPU, in % of the API server's", 100.0 * it.cpu_seconds / it.api_server_cpu.operator),
                ("Peak memory, MiB", it.peak_mib),
                ("Peak memory in a restart, MiB", it.restart_peak_mib),
            ]
        };
        println!("\n| | Baseline | Now | Ratio |\n|---|---|---|---|");
        for ((what, before), (_, now)) in measures(baseline).into_iter().zip(measures(self)) {
            println!("| {what} | {before:.2} | {now:.2} | {:.2} |", now / before);
        }
    }

    fn rows(&self) -> Vec<(String, String)> {
        let (share, [reads, writes]) =
            (100.0 * self.cpu_seconds / self.api_server_cpu.operator, self.requests_per_edit);
        let repair = match self.repair.operator.is_finite() {
            true => format!("{}; an edit took {:.1} ms", self.repair.describe("ms"), self.edit_beside_repair_ms),
            false => "not repaired".into(),
        };
        let mut rows = vec![
            ("Cold start until all are Ready".into(), self.cold_start.describe("s")),
            ("Requests for that".into(), self.cold_requests.to_string()),
            ("The API server's CPU".into(), self.api_server_cpu.describe("s")),
            ("Operator CPU".into(), format!("{:.1} s, {share:.1}% of the API server's", self.cpu_seconds)),
            ("Peak memory".into(), format!("{:.0} MiB; {:.0} MiB in a restart", self.peak_mib, self.restart_peak_mib)),
            ("Restart".into(), format!("{}; {:.1} s of CPU", self.restart.describe("s"), self.restart_cpu_seconds)),
            ("Requests for that".into(), self.restart_requests.to_string()),
            ("One env edit".into(), format!("{}; {reads:.1} reads, {writes:.1} writes", self.edit.describe("ms"))),
            ("Of that, the tenant's own request".into(), format!("{:.1} ms", self.edit_request_ms)),
            (format!("That edit behind {} others", self.backlog), self.edit_behind_backlog.describe("ms")),
            ("An edited Service selector".into(), repair),
            ("Reconciles traced".into(), format!("{} root spans for {} reconciles", self.root_spans, self.reconciles)),
        ];
        if let Some(Failover { restart, lists, hand_over, kill }) = self.failover {
            rows.extend([
                ("An edit during a restart".into(), format!("{restart:.1} s; the lists took {lists:.1} s")),
                ("An edit during a hand-over".into(), format!("{hand_over:.1} s")),
                ("An edit after the leader's kill".into(), format!("{kill:.1} s, with a Lease of {LEASE_SECONDS} s")),
            ]);
        }
        rows.extend(self.churn.map(|(seconds, edits, [before, relisted, after])| {
            let figure =
                format!("{before:.0} MiB; {relisted:.0} after a relist; {after:.0} after {edits} edits in {seconds} s");
            ("Memory over time".into(), figure)
        }));
        rows
    }

    /// A pair of bars for each comparison, on a scale on which the bare client is 1.
    fn chart(&self) -> String {
        let pairs = [
            ("Cold start", &self.cold_start, "s"),
            ("Restart", &self.restart, "s"),
            ("One edit", &self.edit, "ms"),
            ("Edit behind a backlog", &self.edit_behind_backlog, "ms"),
        ];
        let unit = 360.0 / pairs.iter().map(|(_, pair, _)| pair.operator / pair.bare).fold(1.0, f64::max);
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='280' font-family='sans-serif' font-size='13'>\n\
             <rect width='720' height='280' fill='white'/>\n\
             <text x='16' y='26' font-weight='bold'>{} Applications: the operator beside a bare client</text>\n",
            self.applications
        );
        for (top, (name, pair, suffix)) in (48..).step_by(56).zip(pairs) {
            svg += &format!("<text x='16' y='{}'>{name}</text>\n", top + 25);
            for (y, who, value, colour) in
                [(top, "operator", pair.operator, "#2563eb"), (top + 22, "bare", pair.bare, "#9ca3af")]
            {
                let width = unit * value / pair.bare;
                svg += &format!("<rect x='180' y='{y}' width='{width:.0}' height='18' fill='{colour}'/>\n");
                svg += &format!("<text x='{:.0}' y='{}'>{who}, {value:.1} {suffix}</text>\n", width + 188.0, y + 14);
            }
        }
        svg + "</svg>\n"
    }
}
