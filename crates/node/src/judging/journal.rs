//! The store as the journal of a run of acts, and as the host when no other is set.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hindlog_history::{
    Applied, Assessment, Block, Bucket, Choice, Fact, Host, HostError, Index, Journal, Rule, Salt, Standing,
};
use hindlog_store::{Lease, Reader, Space, random};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp, object};

use super::opened::bears_out;
use super::rows::{OPENING, Rows, damaged};
use crate::Node;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{Error, Refused, Result};

/// Maps a peer to the [`Choice`] that the host was about to be asked for.
const INTENTS: Space = Space::state("intent");
/// Longer than a run takes against a host that hangs.
const LEASE_WAIT: Duration = Duration::from_secs(60);
const LEASE_POLL: Duration = Duration::from_millis(5);

/// The node while it holds the log's lease, so that nobody else is acting on the host.
pub(super) struct Leased<'a> {
    node: &'a Node,
    _lease: Lease,
}

impl Node {
    pub(super) fn leased(&self) -> Result<Leased<'_>> {
        let start = Instant::now();
        while start.elapsed() < LEASE_WAIT {
            if let Some(lease) = self.store.try_lease()? {
                return Ok(Leased { node: self, _lease: lease });
            }
            std::thread::sleep(LEASE_POLL);
        }
        Err(Refused::HostBusy(LEASE_WAIT.as_secs()).into())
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

    fn assess(&mut self, rule: &Rule, peer: &str, now: Timestamp) -> Result<Assessment> {
        self.node.read(|log| {
            let assessment = rule.assess(&self.node.rows(log), peer, now)?;
            if assessment.fires {
                assessment.counted.iter().try_for_each(|id| self.node.check_contradiction(log, peer, id))?;
            }
            Ok(assessment)
        })
    }

    fn standing(&mut self, peer: &str) -> Result<Standing> {
        self.node.read(|log| self.node.rows(log).standing(peer))
    }

    fn intent(&mut self, peer: &str) -> Result<Option<Choice>> {
        self.node.read(|log| Ok(log.get_json(&INTENTS.key().text(peer))?))
    }

    fn peers_in_hand(&mut self) -> Result<Vec<String>> {
        self.node.read(|log| {
            let intended = log.scan_json::<Choice>(&INTENTS.key()).map(|intent| Ok(intent?.peer));
            self.node.rows(log).blocks()?.into_keys().map(Ok).chain(intended).collect()
        })
    }

    fn salt(&mut self) -> Result<Salt> {
        fresh_salt()
    }

    fn open(&mut self, intent: &Choice) -> Result<()> {
        self.node.write(|log| Ok(log.put_json(&INTENTS.key().text(&intent.peer), intent)?))
    }

    fn abandon(&mut self, peer: &str) -> Result<()> {
        self.node.write(|log| Ok(log.delete(&INTENTS.key().text(peer))?))
    }

    fn seal(&mut self, choice: &Choice, _: Timestamp) -> Result<u64> {
        self.node.write(|log| {
            log.delete(&INTENTS.key().text(&choice.peer))?;
            log.seal_choice(choice)
        })
    }
}

pub(super) fn fresh_salt() -> Result<Salt> {
    Ok(Salt::new(random()?))
}

impl Sealer<'_, '_> {
    /// Seals `choice`, keeps its opening, and returns its position.
    pub(super) fn seal_choice(&mut self, choice: &Choice) -> Result<u64> {
        let private = Private(object! { OPENING => choice.opening().members() });
        Ok(self.seal_draft(|occasion| choice.draft(occasion), &private)?.seq)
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
