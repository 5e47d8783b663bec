//! Changes to the host that seal nothing: lifting expired blocks, and putting existing blocks on a host.

use std::collections::BTreeSet;

use super::actor::BATCH;
use super::placement::{OnHost, lacks};
use crate::{Actor, Block, Change, Host, HostError, HostRequest, Journal, Placement, Step};

impl<J: Journal, H: Host + ?Sized> Actor<'_, J, H> {
    /// Removes the expired blocks that the host still listed when this run settled them. This serves a host that does
    /// not enforce a block's end. If the clock turns out to have been ahead, a later run puts the blocks back.
    pub fn lift_lapsed(&mut self) -> Result<(), J::Error> {
        for batch in Vec::from_iter(std::mem::take(&mut self.lapsed)).chunks(BATCH) {
            let mut requests = Vec::new();
            for (peer, on_host) in batch {
                self.place(peer, on_host.moving());
                requests.push(HostRequest::new(peer, None));
            }
            let mut answers = self.commit_and_ask(&requests)?;
            for (peer, on_host) in batch {
                match answers.take() {
                    Ok(_) => {
                        self.place(peer, Some(Placement::Off { block: on_host.block }));
                        self.report(peer, Step::Lapsed);
                    }
                    Err(error) => self.report(peer, Step::Refused { reason: error.to_string() }),
                }
            }
            self.commit()?;
        }
        Ok(())
    }

    /// Prepares this run's host to replace another, by copying to it every block that is active in the log. The next
    /// [`Actor::catch_up`] then finds no block missing. Pending intents were meant for the old host, so they are
    /// removed and reported as unconfirmed.
    ///
    /// After an inner error, the caller must keep using the old host.
    pub fn take_over(&mut self) -> Result<Result<(), HostError>, J::Error> {
        let peers = BTreeSet::from_iter(self.journal.tracked_peers()?);
        let listing = self.list(None);
        let mut to_carry = Vec::new();
        for peer in &peers {
            let placement = self.journal.placement(peer)?;
            let on_host = listing.as_ref().ok().and_then(|listing| listing.on_host(peer, placement));
            // A placement from an earlier time on this host is out of date, unless it explains the host's entry.
            match self.journal.standing(peer)?.block.filter(|(block, _)| lacks(on_host, *block)) {
                Some((block, _)) if block.holds_at(self.now) => to_carry.push((peer.clone(), block)),
                Some((block, _)) => self.place(peer, Some(Placement::Off { block })),
                None => self.place(peer, on_host.and_then(OnHost::at_rest)),
            }
        }
        if let Err(error) = listing
            && !to_carry.is_empty()
        {
            return self.commit().map(|()| Err(error));
        }
        for batch in to_carry.chunks(BATCH) {
            let mut first_error = None;
            for ((peer, _), result) in batch.iter().zip(self.put_on_host(batch)?) {
                match result {
                    Ok(_) => self.report(peer, Step::CarriedOver),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            if let Some(error) = first_error {
                return self.commit().map(|()| Err(error));
            }
        }
        for peer in &peers {
            if let Some(intent) = self.journal.intent(peer)? {
                self.abandon(peer, Step::Unconfirmed { change: intent.sealed().change.unwrap_or(Change::Block) });
            }
        }
        self.commit().map(Ok)
    }

    /// Puts blocks that exist already on the host, and returns the host's entry for each.
    pub(super) fn put_on_host(
        &mut self,
        blocks: &[(String, Block)],
    ) -> Result<Vec<Result<Block, HostError>>, J::Error> {
        let mut requests = Vec::new();
        for (peer, block) in blocks {
            let covering = self.host.covering(*block, self.now);
            let listed = if self.host.keeps_ends() { covering } else { Block { until: None } };
            self.place(peer, OnHost { block: *block, listed }.moving());
            requests.push(HostRequest::new(peer, Some(covering)));
        }
        let mut answers = self.commit_and_ask(&requests)?;
        let mut entries = Vec::new();
        for (peer, block) in blocks {
            let entry = answers.take().map(|applied| Block { until: applied.until });
            match entry {
                Ok(listed) if listed.outlasts(*block) => self.place(peer, OnHost { block: *block, listed }.at_rest()),
                Ok(_) => self.place(peer, None),
                Err(HostError::Unclear(_)) => {}
                Err(_) => self.place(peer, Some(Placement::Off { block: *block })),
            }
            entries.push(entry);
        }
        self.commit()?;
        Ok(entries)
    }
}
