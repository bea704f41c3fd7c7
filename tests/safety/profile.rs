//! Profiles and traces.

use std::thread;

use dynet_rs::Direction::{Backward, Forward};
use dynet_rs::{Graph, Model, Profile, Result};
use serde_json::{Value, json};

use crate::common::parameter;
use crate::{AWKWARD, layers};

/// Runs both passes, and returns the gradient.
fn train(profile: Option<&Profile>) -> Result<Vec<f32>> {
    let (w, g) = (parameter(&Model::new()?, "2,2", &[0.5, -1.0, 0.25, -0.75]), &mut Graph::new()?);
    g.set_profile(profile);
    layers(g, &w, 30, AWKWARD).and_then(|loss| g.backward(loss))?;
    w.gradient()
}

fn trace_of(profile: &Profile) -> Value {
    serde_json::from_str(&profile.trace().unwrap()).unwrap()
}

#[test]
fn a_profile_counts_the_batches_of_all_its_graphs_and_changes_no_bit() -> Result<()> {
    let (profile, plain) = (Profile::new(0), train(None)?);
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| assert_eq!(train(Some(&profile)).unwrap(), plain))));
    let totals = profile.totals();
    for (name, is_fused) in [("matmul", false), ("tanh", true)] {
        for direction in [Forward, Backward] {
            let (activity, total) = totals.iter().find(|(it, _)| (it.name, it.direction) == (name, direction)).unwrap();
            assert_eq!((activity.is_fused, total.nodes, total.batches), (is_fused, 60, 2), "{name}");
        }
    }
    let report = profile.report()?;
    let rows: Vec<Vec<_>> = report.lines().map(|line| line.split_whitespace().take(5).collect()).collect();
    assert!(rows.contains(&vec!["matmul", "forward", "60", "2", "30.0"]), "{report}");
    assert_eq!(trace_of(&profile)["traceEvents"], json!([]));
    Ok(())
}

#[test]
fn a_trace_is_json_whose_events_follow_each_other() -> Result<()> {
    let profile = Profile::new(100);
    train(Some(&profile))?;
    let trace = trace_of(&profile);
    let events = trace["traceEvents"].as_array().unwrap();
    let product = events.iter().find(|event| event["name"] == format!("matmul: {AWKWARD}")).unwrap();
    assert_eq!(product["args"], json!({ "nodes": 30, "shape": "{2}", "labels": [AWKWARD] }));
    let nanos = |event: &Value, field: &str| (event[field].as_f64().unwrap() * 1e3).round();
    assert!(events.windows(2).all(|pair| nanos(&pair[0], "ts") + nanos(&pair[0], "dur") <= nanos(&pair[1], "ts")));

    let short = Profile::new(3);
    train(Some(&short))?;
    let short = trace_of(&short);
    assert_eq!(short["traceEvents"].as_array().unwrap().len(), 3);
    assert_eq!(short["otherData"]["events_left_out"], events.len() - 3);
    Ok(())
}
