//! Made-up gateway traffic, varied as real traffic is, and the same on every run.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

pub const PAYLOAD_BYTES: usize = 2048;
const CUSTOMERS: u64 = 50;
const ACTIONS: [&str; 6] = ["chat", "chat.stream", "embeddings", "rerank", "tool_call", "moderation"];

/// What each call has besides a name, a peer, a model, a status and two payloads that are not kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    Nothing,
    /// A random request id and a customer.
    Labels,
    /// The labels, a retry key, an agent and a session.
    Everything,
    /// A kept input of words.
    KeptText,
    /// A kept input of random letters and digits, which compresses least.
    KeptNoise,
}

/// Writes `count` lines for `record`. Calls differ between seeds.
pub fn write(path: &Path, count: u64, extra: Extra, seed: u64) -> Result<()> {
    let (mut file, mut dice) = (BufWriter::new(File::create(path)?), Rng::with_seed(seed));
    let word = |dice: &mut Rng| String::from_iter((0..dice.usize(2..10)).map(|_| dice.lowercase()));
    let words: Vec<_> = (0..5000).map(|_| word(&mut dice)).collect();
    for number in 0..count {
        let mut call = json!({
            "action": ACTIONS[dice.usize(..ACTIONS.len())],
            "peer": format!("{}.example.com", words[dice.usize(..200)]),
            "model": format!("{}-{}b-instruct", words[200 + dice.usize(..20)], 7 * dice.u8(1..3)),
            "status": if dice.u8(..50) == 0 { "failed" } else { "ok" },
            "input": dice.u64(..).to_string(),
            "output": dice.u64(..).to_string(),
        });
        let request = format!(
            "{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}",
            dice.u32(..),
            dice.u16(..),
            dice.u16(..4096),
            dice.u16(..),
            dice.u64(..1 << 48)
        );
        if matches!(extra, Extra::Labels | Extra::Everything) {
            call["labels"] = json!({"request": request, "customer": format!("customer-{}", dice.u64(..CUSTOMERS))});
        }
        let mut input = String::new();
        match extra {
            Extra::Nothing | Extra::Labels => {}
            Extra::Everything => {
                call["once"] = json!(request);
                call["agent"] = json!(words[300 + dice.usize(..10)]);
                call["session"] = json!(format!("session-{seed}-{}", number / 20));
            }
            Extra::KeptText => {
                while input.len() < PAYLOAD_BYTES {
                    // Some words are far more common than others.
                    let rank = dice.usize(1..words.len());
                    input += &words[dice.usize(..rank)];
                    input.push(' ');
                }
            }
            Extra::KeptNoise => input.extend((0..PAYLOAD_BYTES).map(|_| dice.alphanumeric())),
        }
        if !input.is_empty() {
            (call["input"], call["keep"]) = (json!(input[..PAYLOAD_BYTES]), json!(true));
        }
        writeln!(file, "{call}")?;
    }
    Ok(file.flush()?)
}
