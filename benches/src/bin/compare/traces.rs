//! Made-up HALO traces, the same on every run.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each event uses a recent one, and often a memory from any time before.
    Realistic,
    /// Each event uses the one before it.
    Chain,
}

const KINDS: [&str; 10] =
    ["observe", "recall", "act", "outcome", "remember", "observe", "recall", "act", "remember", "revise"];

/// Writes `events` events as JSON Lines. The agents `agent-0` and up take turns of a thousand.
pub fn write(path: &Path, shape: Shape, events: u64, agents: u64) -> Result<()> {
    let (mut file, mut dice) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(events));
    for index in 0..events {
        let (turn, id) = (index / 1000, |index: u64| format!("e{}", index + 1));
        let own_turn = dice.u64(..=turn / agents) * agents + turn % agents;
        let memory = own_turn * 1000 + dice.u64(..100) * 10 + 4;
        let uses = match shape {
            Shape::Chain => vec![index.checked_sub(1)],
            Shape::Realistic => {
                vec![(index % 1000 >= 3).then(|| index - dice.u64(1..=3)), Some(memory).filter(|m| m + 3 < index)]
            }
        };
        let kind = KINDS[index as usize % KINDS.len()];
        let mut event = json!({
            "id": id(index), "ts": "2027-01-01T09:00:00+00:00", "agent": format!("agent-{}", turn % agents),
            "session": format!("day-{}", index / 50), "kind": kind, "summary": format!("größe {} 天気", dice.u32(..)),
            "uses": uses.into_iter().flatten().map(id).collect::<Vec<_>>(),
        });
        match kind {
            "act" => {
                (event["trigger"], event["form"]) =
                    (json!(if dice.bool() { "self" } else { "request" }), json!("execution"))
            }
            "outcome" => event["about"] = json!(id(index - 1)),
            "revise" => {
                (event["target"], event["made_by"], event["governance"]) =
                    (json!("plan"), json!("agent"), json!("bounded"))
            }
            _ => {}
        }
        writeln!(file, "{event}")?;
    }
    Ok(file.flush()?)
}
