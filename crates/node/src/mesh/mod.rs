//! Reads a Mesh-LLM node's data folder, with no store. Nothing in the folder is written or locked, so the node may run.

mod folder;
mod keys;
mod shelf;
mod snapshot;

use std::path::Path;

use hindlog_history::{Bucket, Rule, RuleError, fold_name};
pub use hindlog_verify::mesh::{Fault, Half, HalfPlace, MeshHistory, MeshVerdict, RefereeKeys};
use hindlog_wire::Timestamp;
use serde::Serialize;

pub(crate) use self::folder::Folder;
pub use self::keys::referee_keys;
use crate::verify::{Options, VerifyReport};
use crate::{BriefBuckets, BriefCount, CountsReply, CountsRequest, Error, Invalid, Result, Trial, VerdictCounts};

/// The fewest digits that stand for a whole node id.
const MIN_PREFIX: usize = 4;

/// The plugin's "Verdicts about them", with what stands behind them.
#[derive(Clone, Debug, Serialize)]
pub struct MeshCounts {
    /// The counts, as the plugin gives them.
    #[serde(flatten)]
    pub counts: CountsReply,
    /// How many of each count's verdicts do not verify. A peer with none is left out.
    pub unverified: BriefBuckets,
    /// The verdicts behind the counts, in log order, unless the numbers alone were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<Vec<MeshVerdict>>,
    /// What was checked, and what could not be, over the whole folder.
    pub verification: VerifyReport,
}

/// What a rule would have done over a node's verdicts.
#[derive(Clone, Debug, Serialize)]
pub struct MeshTrial {
    /// The rule and its blocks.
    #[serde(flatten)]
    pub trial: Trial,
    /// What was checked, and what could not be. A verdict that does not verify was not replayed.
    pub verification: VerifyReport,
}

/// Checks and counts the node whose data folder, or `ledger` folder, is at `path`.
///
/// A check that fails is in the result's report. An error means that the folder could not be read.
pub fn read(path: &Path, options: &Options) -> Result<MeshHistory> {
    let demands = options.demands_of_log()?;
    let history = Folder::at(path)?.files()?.check(&demands, &options.referees)?;
    demands.all_applied(&history.report).map_err(Error::file(path))?;
    Ok(history)
}

/// Counts a node's verdicts. The request's peer is a node id, or the start of one. Times in the request are relative to
/// `now`. A log whose start was cut off is counted as far as it goes, and the report says so.
pub fn count(path: &Path, options: &Options, request: &CountsRequest, now: Timestamp) -> Result<MeshCounts> {
    let period = request.period(now)?;
    let history = read(path, options)?.allowing_excerpt();
    let peer = request.peer.as_ref().map(|peer| whole_node_id(peer, history.peers())).transpose()?;
    let counts = history.counts(peer.clone().map_or_else(|| history.peers(), |peer| vec![peer]), period);
    let is_wanted = |half: &&Half| peer.as_ref().is_none_or(|peer| half.peer == *peer);

    let mut verdicts = history.verdicts;
    verdicts.retain(|verdict| period.contains(verdict.time) && verdict.judged.iter().any(|half| is_wanted(&half)));
    let mut unverified = BriefBuckets::new();
    let failed = verdicts.iter().filter(|verdict| verdict.fault.is_some());
    for half in failed.flat_map(|verdict| &verdict.judged).filter(is_wanted) {
        let zeros = || Bucket::ALL.iter().map(|bucket| (*bucket, BriefCount::default())).collect();
        unverified.entry(half.peer.clone()).or_insert_with(zeros).entry(half.counted_as).or_default().count += 1;
    }
    Ok(MeshCounts {
        counts: CountsReply { verdicts: VerdictCounts::new(counts, request.no_ids), requests: Default::default() },
        unverified,
        verdicts: (!request.no_ids).then_some(verdicts),
        verification: history.report,
    })
}

/// Replays `rule` over those of a node's counted verdicts that verify.
pub fn try_rule(path: &Path, options: &Options, rule: &Rule) -> Result<MeshTrial> {
    let history = read(path, options)?.allowing_excerpt();
    let mut rule = rule.clone();
    rule.never_block =
        rule.never_block.iter().map(|peer| whole_node_id(peer, history.peers())).collect::<Result<_>>()?;
    match rule.check_within_reach(history.verdicts.iter().filter_map(|verdict| verdict.referee_key_id)) {
        Err(error @ RuleError::WindowTooShort { .. }) => return Err(Error::invalid(error)),
        Err(RuleError::OutOfReach { after, cap, referees, .. }) => {
            log::warn!(
                "the rule needs {after} contradictions, and counts at most {cap} from each of the {referees} referee(s) so far"
            );
        }
        _ => {}
    }
    let replayed = history.replay(&rule);
    Ok(MeshTrial { trial: Trial { rule, replayed }, verification: history.report })
}

/// Returns the one of `peers` that `given` is, or starts. If there is none, warns and returns `given`.
fn whole_node_id(given: &str, mut peers: Vec<String>) -> Result<String> {
    if peers.iter().any(|peer| peer == given) {
        return Ok(given.into());
    }
    let start = fold_name(given);
    peers.retain(|peer| fold_name(peer) == start || (start.len() >= MIN_PREFIX && fold_name(peer).starts_with(&start)));
    if peers.len() > 1 {
        return Err(Invalid::AmbiguousNode { prefix: given.into(), matches: peers.len() }.into());
    }
    Ok(peers.pop().unwrap_or_else(|| {
        log::warn!("no verdict in the folder is about {given:?}; check the spelling");
        given.into()
    }))
}
