//! The store as the journal of a run of acts, and as the host when no other is set.

use std::collections::BTreeMap;

use hindlog_history::{
    Applied, Block, Bucket, Choice, ChoiceKind, Due, Fact, Host, HostError, Index, Journal, JournalWrite, Placement,
    Rule, Salt, Standing, Triggers,
};
use hindlog_store::{Key, Lease, Reader, Space, random};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp, object};

use super::opened::bears_out;
use super::rows::{OPENING, Rows, damaged};
use crate::hosts::{TURN_WAIT, wait_for_turn};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::{Error, HostSetting, Node, Refused, Result};

/// Maps a peer to the [`Choice`] that the host was about to be asked for.
const INTENTS: Space = Space::state("intent");
/// Maps a host and a peer to the peer's name and its [`Placement`] on that host.
const PLACEMENTS: Space = Space::state("placement");

/// The node as the journal of one run on one host.
pub(super) struct Leased<'a> {
    node: &'a Node,
    /// The prefix of the host's placements.
    placements: Key,
    /// While the log's lease is held, nobody else who shares the log is acting on the host.
    _lease: &'a Lease,
}

impl<'a> Leased<'a> {
    pub fn new(node: &'a Node, lease: &'a Lease, host: &HostSetting) -> Self {
        Self { node, placements: PLACEMENTS.key().text(&host.to_string()), _lease: lease }
    }

    fn placement_key(&self, peer: &str) -> Key {
        self.placements.clone().text(peer)
    }
}

impl Node {
    pub(super) fn lease(&self) -> Result<Lease> {
        Ok(wait_for_turn(|| self.store.try_lease())?.ok_or(Refused::HostBusy(TURN_WAIT.as_secs()))?)
    }

    /// Counts the blocks that were lifted from the host as expired, and that hold by the clock as it is now.
    pub(super) fn blocks_off_host(&self, host: &HostSetting) -> Result<usize> {
        self.read(|log| {
            let mut blocks = 0;
            for row in log.scan_json::<(String, Placement)>(&PLACEMENTS.key().text(&host.to_string())) {
                blocks += usize::from(matches!(row?.1, Placement::Off { block } if block.holds_at(self.now())));
            }
            Ok(blocks)
        })
    }

    /// Fails unless both this node's record and the referee's signed verdict say that `peer` was contradicted.
    fn check_contradiction(&self, log: &Reader<'_>, peer: &str, verdict_id: &Digest) -> Result<()> {
        let rows = self.rows(log);
        if let Some(seq) = rows.cited_at(verdict_id)?
            && let Some(Fact::Citation(citation)) = rows.signed_fact(seq)?
            && citation.facts.verdict_id == *verdict_id
            && citation.facts.ruling.bucket(peer, &citation.facts.subjects) == Some(Bucket::Contradicted)
            && bears_out(&Private::load(log, seq)?, &citation)
        {
            return Ok(());
        }
        Err(damaged(&format!("the verdict {verdict_id:.12}")))
    }
}

impl Journal for Leased<'_> {
    type Error = Error;

    fn due(&mut self, rule: &Rule, triggers: &Triggers, now: Timestamp) -> Result<Vec<Due>> {
        self.node.read(|log| {
            let all_due = rule.due(&self.node.rows(log), triggers, now)?;
            for due in &all_due {
                // Later firings block nobody, so only the first one's verdicts are verified again.
                if let Due::Fires(firings) = due {
                    let check = |id| self.node.check_contradiction(log, &firings.peer, id);
                    firings.first.verdicts.iter().try_for_each(check)?;
                }
            }
            Ok(all_due)
        })
    }

    fn standing(&mut self, peer: &str) -> Result<Standing> {
        self.node.read(|log| self.node.rows(log).standing(peer))
    }

    fn intent(&mut self, peer: &str) -> Result<Option<Choice>> {
        self.node.read(|log| Ok(log.get_json(&INTENTS.key().text(peer))?))
    }

    fn made_block(&mut self, peer: &str) -> Result<bool> {
        self.node.read(|log| {
            let rows = self.node.rows(log);
            let Some((_, seq)) = rows.block_of(peer)? else { return Ok(false) };
            Ok(matches!(rows.signed_fact(seq)?, Some(Fact::Choice(choice)) if choice.kind == ChoiceKind::Made))
        })
    }

    fn placement(&mut self, peer: &str) -> Result<Option<Placement>> {
        let row = self.node.read(|log| Ok(log.get_json::<(String, Placement)>(&self.placement_key(peer))?))?;
        Ok(row.map(|(_, placement)| placement))
    }

    fn tracked_peers(&mut self) -> Result<Vec<String>> {
        self.node.read(|log| {
            let intended = log.scan_json::<Choice>(&INTENTS.key()).map(|intent| Ok(intent?.peer));
            let placed = log.scan_json::<(String, Placement)>(&self.placements).map(|row| Ok(row?.0));
            self.node.rows(log).blocks()?.into_keys().map(Ok).chain(intended).chain(placed).collect()
        })
    }

    fn salt(&mut self) -> Result<Salt> {
        fresh_salt()
    }

    fn commit(&mut self, writes: &[JournalWrite], _: Timestamp) -> Result<Vec<u64>> {
        self.node.write(|log| {
            let mut positions = Vec::new();
            for write in writes {
                match write {
                    JournalWrite::Open(intent) => log.put_json(&INTENTS.key().text(&intent.peer), intent)?,
                    JournalWrite::Abandon(peer) => log.delete(&INTENTS.key().text(peer))?,
                    JournalWrite::Seal(choice) => {
                        log.delete(&INTENTS.key().text(&choice.peer))?;
                        positions.push(log.seal_choice(choice)?);
                    }
                    JournalWrite::Place(peer, Some(placement)) => {
                        log.put_json(&self.placement_key(peer), &(peer, placement))?;
                    }
                    JournalWrite::Place(peer, None) => log.delete(&self.placement_key(peer))?,
                }
            }
            Ok(positions)
        })
    }
}

pub(super) fn fresh_salt() -> Result<Salt> {
    Ok(Salt::new(random()?))
}

impl Sealer<'_, '_> {
    /// Seals `choice`, keeps its opening, and returns its position.
    pub(super) fn seal_choice(&mut self, choice: &Choice) -> Result<u64> {
        Namespace::Peer.note(self, &choice.peer)?;
        let private = Private(object! { OPENING => choice.opening().members() });
        Ok(self.seal_with_reason(|occasion| choice.draft(occasion), private, choice.reason.as_deref())?.seq)
    }
}

/// The log as its own host: a block takes effect when its record is sealed.
pub(super) struct OwnLog<'a>(pub &'a Node);

impl OwnLog<'_> {
    fn in_force(
        &self,
        now: Timestamp,
        blocks: impl FnOnce(Rows<'_, '_>) -> Result<BTreeMap<String, (Block, u64)>>,
    ) -> Result<BTreeMap<String, Block>, HostError> {
        let blocks = self.0.read(|log| blocks(self.0.rows(log))).map_err(|e| HostError::Refused(e.to_string()))?;
        Ok(blocks.into_iter().map(|(peer, (block, _))| (peer, block)).filter(|(_, b)| b.holds_at(now)).collect())
    }
}

impl Host for OwnLog<'_> {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.in_force(now, |rows| rows.blocks())
    }

    fn list_for(&mut self, peer: &str, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.in_force(now, |rows| Ok(rows.block_of(peer)?.map(|block| (peer.into(), block)).into_iter().collect()))
    }

    fn block(&mut self, _: &str, block: Block, _: &Value, _: Timestamp) -> Result<Applied, HostError> {
        Ok(Applied { until: block.until, not_saved: None })
    }

    fn unblock(&mut self, _: &str, _: Timestamp) -> Result<Applied, HostError> {
        Ok(Applied::default())
    }
}
