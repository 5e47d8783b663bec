//! One run through the rule's engine, with no store and no signatures, which is fast enough for thousands of runs.

use hindlog::history::{Decided, Replay, Rule, Work};
use hindlog::wire::{Digest, PublicKey, Timestamp};

use crate::traffic::{PROVIDERS, Request, Traffic, VERDICTS, pool};

/// The whole run lies within the rule's window in time.
const NOW: Timestamp = Timestamp::EPOCH;

/// What happened in one run.
#[derive(Default)]
pub struct Run {
    pub blocked_a_healthy_provider: bool,
    /// The number of the bad provider's verdicts from its turning to its block, if it was blocked after it turned.
    pub verdicts_to_catch: Option<usize>,
    /// Each blocked provider, with the numbers of the requests whose verdicts the block cites.
    pub blocks: Vec<(&'static str, Vec<usize>)>,
}

pub fn run(rule: &Rule, seed: u64) -> Run {
    run_observed(rule, seed, drop)
}

/// Like [`run`], and shows each request to `observe`.
pub fn run_observed(rule: &Rule, seed: u64, mut observe: impl FnMut(Request)) -> Run {
    let pools = [pool()];
    let mut replay = Replay::new(rule, &pools);
    let mut traffic = Traffic::new(seed);
    let mut open = [true; 3];
    let mut run = Run::default();
    let mut since_turning = 0;
    for number in 0..VERDICTS {
        let request = traffic.next(open);
        let provider = PROVIDERS[request.provider];
        observe(request);
        since_turning += usize::from(request.has_turned);
        replay.verdict(provider, &verdict(number, request.is_wrong));
        if request.is_wrong && replay.is_blocked(provider, NOW) {
            open[request.provider] = false;
            run.blocks.push((provider, Vec::new()));
            run.blocked_a_healthy_provider |= !request.has_turned;
            run.verdicts_to_catch = run.verdicts_to_catch.or(request.has_turned.then_some(since_turning));
        }
    }
    for ((_, cited), block) in run.blocks.iter_mut().zip(replay.finish().blocks) {
        cited.extend(block.verdict_capsule_ids.iter().map(number_of));
    }
    run
}

/// Returns the node's own verdict on request `number`. The verdict's id holds that number.
fn verdict(number: usize, is_wrong: bool) -> Decided {
    let position = number as u64 + 1;
    let mut id = [0; 32];
    id[..8].copy_from_slice(&(number as u64).to_le_bytes());
    Decided {
        position,
        time: Some(NOW),
        sealed: Some(NOW),
        referee_key: PublicKey::from_bytes([0; 32]),
        is_own: true,
        contradiction: is_wrong.then_some(Digest::from_bytes(id)),
        work: Work { position, time: Some(NOW) },
        is_repeat: false,
    }
}

fn number_of(id: &Digest) -> usize {
    id.as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes) as usize)
}
