//! Where the time of forward and backward passes goes: totals for each operation, and a trace of each batch.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use super::Graph;
use crate::error::Result;
use crate::fallible::{TryGrow, try_format};
use crate::graph::Shape;
use crate::locks::lock;

/// Which pass some work belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// Values.
    Forward,
    /// Gradients.
    Backward,
}

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Activity {
    /// The pass.
    pub direction: Direction,
    /// The operation, such as `tanh`. The engine's own work is in brackets.
    pub name: &'static str,
    /// Whether it ends a chain of element-wise operations that ran as one.
    pub is_fused: bool,
}

/// All the work of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    /// Nodes run, with a fused chain counting as one.
    pub nodes: usize,
    /// The batches that they ran in.
    pub batches: usize,
    /// Elapsed time.
    pub time: Duration,
}

/// One batch, or a stretch of the engine's own work.
pub(super) struct Event {
    pub activity: Activity,
    pub nanos: Range<u64>,
    pub nodes: usize,
    pub shape: Option<Shape>,
    pub labels: Vec<Arc<str>>,
}

/// Collects the times of any number of graphs, on any threads. Clones share it.
#[derive(Clone)]
pub struct Profile {
    max_events: usize,
    records: Arc<Mutex<Records>>,
}

#[derive(Default)]
struct Records {
    totals: BTreeMap<Activity, Total>,
    /// Each with the number of its thread.
    events: Vec<(usize, Event)>,
    events_left_out: usize,
}

impl Graph {
    /// Times the graph's passes from now on, or with `None` stops.
    pub fn set_profile(&mut self, profile: Option<&Profile>) {
        self.engine.settings.profile = profile.cloned();
    }
}

impl Event {
    pub fn new(activity: Activity) -> Self {
        Self { activity, nanos: 0..0, nodes: 0, shape: None, labels: Vec::new() }
    }

    fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos.end.saturating_sub(self.nanos.start))
    }
}

impl Profile {
    /// Its trace keeps the first `max_events` batches. The totals count all of them.
    pub fn new(max_events: usize) -> Self {
        Self { max_events, records: Arc::default() }
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.max_events > 0
    }

    pub(super) fn record(&self, events: impl Iterator<Item = Event>) {
        static THREADS: AtomicUsize = AtomicUsize::new(1);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        let (mut records, thread) = (lock(&self.records), THREAD.with(|&number| number));
        for event in events {
            let total = records.totals.entry(event.activity).or_default();
            *total =
                Total { nodes: total.nodes + event.nodes, batches: total.batches + 1, time: total.time + event.time() };
            if records.events.len() >= self.max_events || records.events.try_push((thread, event)).is_err() {
                records.events_left_out += 1;
            }
        }
    }

    /// Each kind of work so far, the slowest first.
    pub fn totals(&self) -> Vec<(Activity, Total)> {
        let mut totals: Vec<_> = lock(&self.records).totals.clone().into_iter().collect();
        totals.sort_by_key(|(_, total)| std::cmp::Reverse(total.time));
        totals
    }

    /// The totals as a table.
    pub fn report(&self) -> Result<String> {
        let totals = self.totals();
        let whole: Duration = totals.iter().map(|(_, total)| total.time).sum();
        try_format(|text| {
            let mut row = |[name, pass, nodes, batches, ratio, time, share]: [&str; 7]| {
                writeln!(text, "{name:<32} {pass:<8} {nodes:>10} {batches:>9} {ratio:>11} {time:>10} {share:>6}")
            };
            row(["operation", "pass", "nodes", "batches", "nodes/batch", "ms", "share"])?;
            totals.iter().try_for_each(|(activity, Total { nodes, batches, time })| {
                let counts =
                    [nodes.to_string(), batches.to_string(), format!("{:.1}", *nodes as f64 / *batches as f64)];
                let [nodes, batches, ratio] = if *nodes == 0 { Default::default() } else { counts };
                let share = format!("{:.1}%", 100.0 * time.div_duration_f64(whole.max(Duration::from_nanos(1))));
                let time = format!("{:.3}", time.as_secs_f64() * 1e3);
                row([&activity.to_string(), activity.direction.name(), &nodes, &batches, &ratio, &time, &share])
            })
        })
    }

    /// The batches in the JSON trace format, which Perfetto opens.
    pub fn trace(&self) -> Result<String> {
        let records = lock(&self.records);
        try_format(|text| {
            write!(
                text,
                "{{\"otherData\":{},\"traceEvents\":[",
                json!({ "events_left_out": records.events_left_out })
            )?;
            for (position, (thread, event)) in records.events.iter().enumerate() {
                let labels: Vec<&str> = event.labels.iter().map(|label| &**label).collect();
                let name =
                    labels.first().map_or(event.activity.to_string(), |label| format!("{}: {label}", event.activity));
                let args = event.shape.map_or(
                    json!({}),
                    |shape| json!({ "nodes": event.nodes, "shape": shape.to_string(), "labels": labels }),
                );
                let [start, time] = [event.nanos.start, event.time().as_nanos() as u64].map(|nanos| nanos as f64 / 1e3);
                let pass = event.activity.direction.name();
                let event = json!({
                    "name": name, "cat": pass, "ph": "X", "ts": start, "dur": time, "pid": 1, "tid": thread, "args": args
                });
                write!(text, "{}\n{event}", if position == 0 { "" } else { "," })?;
            }
            text.write_str("\n]}\n")
        })
    }
}

impl Direction {
    fn name(self) -> &'static str {
        if self == Self::Forward { "forward" } else { "backward" }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.is_fused { " (fused)" } else { "" })
    }
}
