//! Brings the log in step with the host: finishes interrupted changes, and records the changes that others made.

use std::collections::{BTreeMap, BTreeSet};

use super::actor::{BATCH, UNCOMMITTED};
use super::placement::{OnHost, lacks};
use crate::{Act, Actor, Block, Change, Choice, Host, HostError, Journal, JournalWrite, Placement, Step};

/// What the host said about its blocks.
pub(super) struct Listing {
    /// The host's entries, expired or not.
    pub blocks: BTreeMap<String, Block>,
    /// See [`Host::lifted`].
    lifted: BTreeMap<String, Block>,
}

/// One peer's block, according to the log and according to the host. Either block may have expired.
struct Views {
    logged: Option<Block>,
    on_host: Option<OnHost>,
}

impl<J: Journal, H: Host + ?Sized> Actor<'_, J, H> {
    /// For every peer, restores a block that was lifted before its end, resolves the intent that an interrupted run
    /// left, and records changes that others made on the host. [`Actor::run_rule`], [`Actor::block`] and
    /// [`Actor::unblock`] do the same for their own peers first.
    ///
    /// The inner error means that the host's blocks could not be listed.
    pub fn catch_up(&mut self) -> Result<Result<(), HostError>, J::Error> {
        let mut listing = match self.list(None) {
            Ok(listing) => listing,
            Err(error) => return Ok(Err(error)),
        };
        let mut peers = BTreeSet::from_iter(self.journal.tracked_peers()?);
        peers.extend(listing.blocks.keys().chain(listing.lifted.keys()).cloned());
        for batch in Vec::from_iter(peers).chunks(BATCH) {
            self.settle(batch, &mut listing)?;
        }
        Ok(Ok(()))
    }

    /// Asks the host for its blocks. With `only`, the host may leave out every other peer.
    pub(super) fn list(&mut self, only: Option<&str>) -> Result<Listing, HostError> {
        let blocks = match (&self.list_error, only) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(peer)) => self.host.list_for(peer, self.now),
            (None, None) => self.host.list(self.now),
        };
        let listing = blocks.and_then(|blocks| Ok(Listing { blocks, lifted: self.host.lifted()? }));
        self.list_error = listing.as_ref().err().cloned();
        listing
    }

    /// Settles `peers`, and returns for each one the block that is active on the host.
    pub(super) fn settle(&mut self, peers: &[String], listing: &mut Listing) -> Result<Vec<Option<OnHost>>, J::Error> {
        let mut placements = self.placements(peers)?;
        let mut early = Vec::new();
        for (peer, placement) in peers.iter().zip(&placements) {
            if let Some(block) = listing.missing(peer, *placement)
                && block.holds_at(self.now)
                && !self.unrestored.contains(peer)
            {
                early.push((peer.clone(), block));
            }
        }
        if !early.is_empty() {
            self.restore(early, listing)?;
            placements = self.placements(peers)?;
        }
        let settled = peers.iter().zip(placements).map(|(peer, placement)| self.settle_peer(peer, placement, listing));
        let active = settled.collect::<Result<_, _>>()?;
        self.commit()?;
        Ok(active)
    }

    fn placements(&mut self, peers: &[String]) -> Result<Vec<Option<Placement>>, J::Error> {
        peers.iter().map(|peer| self.journal.placement(peer)).collect()
    }

    /// Puts back the blocks that were lifted before their end, and updates `listing` to match.
    fn restore(&mut self, early: Vec<(String, Block)>, listing: &mut Listing) -> Result<(), J::Error> {
        let results = self.put_on_host(&early)?;
        for ((peer, block), result) in early.into_iter().zip(results) {
            match result {
                Ok(listed) => {
                    self.report(&peer, Step::Restored { until: block.until });
                    listing.lifted.remove(&peer);
                    listing.blocks.insert(peer, listed);
                }
                Err(error) => {
                    self.report(&peer, error.into());
                    self.unrestored.insert(peer);
                }
            }
        }
        Ok(())
    }

    fn settle_peer(
        &mut self,
        peer: &str,
        placement: Option<Placement>,
        listing: &Listing,
    ) -> Result<Option<OnHost>, J::Error> {
        let missing = listing.missing(peer, placement);
        let mut views = Views {
            logged: self.journal.standing(peer)?.block.map(|(block, _)| block),
            on_host: listing.on_host(peer, placement),
        };
        self.lapsed.remove(peer);
        if missing.is_some_and(|block| block.holds_at(self.now)) {
            // The host did not take the block back. Nobody undid the block, so there is nothing to record.
            return Ok(views.on_host.filter(|on_host| on_host.block.holds_at(self.now)));
        }
        if let Some(intent) = self.journal.intent(peer)? {
            self.recover(intent, &mut views);
        }
        self.observe(peer, &mut views)?;

        let settled = match views.on_host {
            Some(on_host) if on_host.block.holds_at(self.now) || missing.is_none() => on_host.at_rest(),
            // A block that the log still has and the host does not has expired, whoever removed its entry.
            _ => missing.or(views.logged).map(|block| Placement::Off { block }),
        };
        if settled != placement {
            self.place(peer, settled);
        }
        match views.on_host {
            Some(on_host) if !on_host.block.holds_at(self.now) => {
                self.lapsed.insert(peer.into(), on_host);
                Ok(None)
            }
            active => Ok(active),
        }
    }

    /// Resolves the intent that an interrupted run left. The host agreed with the log when the intent was written, so
    /// a host that has since moved in the intended direction has applied the change.
    fn recover(&mut self, mut intent: Choice, views: &mut Views) {
        let Act::Block { until, .. } = &mut intent.act else {
            let took_effect = views.on_host.is_none();
            if took_effect {
                views.logged = None;
            }
            return self.conclude(intent, Change::Unblock, took_effect);
        };
        let intended = Block { until: *until };
        let changed = views.on_host.filter(|on_host| views.logged != Some(on_host.block.as_sealed()));
        // The intended block may have taken effect and then expired before this run.
        let made = changed.filter(|on_host| on_host.block.holds_at(self.now) || on_host.block == intended);
        if let Some(mut made) = made {
            if !self.host.keeps_ends() {
                made = OnHost::granted(intended, made.listed);
            }
            *until = made.block.until;
            *views = Views { logged: Some(made.block.as_sealed()), on_host: Some(made) };
        }
        self.conclude(intent, Change::Block, made.is_some());
    }

    fn conclude(&mut self, intent: Choice, change: Change, took_effect: bool) {
        if took_effect {
            self.seal(intent, Step::Recovered { position: UNCOMMITTED, change });
        } else {
            self.abandon(&intent.peer, Step::Unconfirmed { change });
        }
    }

    /// Removes the peer's intent in the next commit, which reports `step`.
    pub(super) fn abandon(&mut self, peer: &str, step: Step) {
        self.write(JournalWrite::Abandon(peer.into()));
        self.report(peer, step);
    }

    /// Records the change that someone else must have made, if the host differs from the log. An expiry is not such a
    /// change, so two blocks that have both expired do not differ.
    fn observe(&mut self, peer: &str, views: &mut Views) -> Result<(), J::Error> {
        let on_host = views.on_host.map(|on_host| on_host.block);
        let either_holds = on_host.iter().chain(&views.logged).any(|block| block.holds_at(self.now));
        if !either_holds || on_host.map(Block::as_sealed) == views.logged {
            return Ok(());
        }
        let (act, change) = match on_host {
            Some(Block { until }) => (Act::ObservedBlock { until }, Change::Block),
            None => (Act::ObservedUnblock, Change::Unblock),
        };
        let choice = self.choice(peer, act)?;
        self.seal(choice, Step::Observed { position: UNCOMMITTED, change });
        views.logged = on_host.map(Block::as_sealed);
        Ok(())
    }
}

impl Listing {
    pub fn on_host(&self, peer: &str, placement: Option<Placement>) -> Option<OnHost> {
        self.blocks.get(peer).map(|listed| OnHost::read(*listed, placement))
    }

    /// Returns the peer's block that the host lacks although nobody undid it. The block may have expired.
    fn missing(&self, peer: &str, placement: Option<Placement>) -> Option<Block> {
        let on_host = self.on_host(peer, placement);
        let lifted = self.lifted.get(peer).copied().filter(|_| on_host.is_none());
        lifted.or(placement.and_then(Placement::off_host)).filter(|block| lacks(on_host, *block))
    }
}
