//! Single events and the links of one channel, as the console shows them.

use hindlog_halo_analysis::sealed::Statement;
use hindlog_halo_analysis::{Channel, Event, EventId};
use hindlog_page::view::{EventView, Newest};
use hindlog_store::Reader;
use hindlog_wire::Digest;

use super::index::{Indexed, Located, Tag};
use super::stored;
use crate::{Node, Result};

/// The most events that are searched for one page of links. A channel may be rare in a long trace.
const MOST_SEARCHED: usize = 2000;

/// Returns the event that the record at `seq` holds, if that is one of this node's events.
pub(crate) fn event_at(log: &Reader<'_>, seq: u64) -> Result<Option<EventView>> {
    Statement::of(log.record(seq)?.own_header()).map(|statement| view(log, statement.id)).transpose()
}

pub(crate) fn record_of(log: &Reader<'_>, id: EventId) -> Result<Digest> {
    Ok(stored::find(log, id)?.0.record)
}

fn view(log: &Reader<'_>, id: EventId) -> Result<EventView> {
    let (Event { kind, session, summary, uses, .. }, _) = stored::open(log, &stored::find(log, id)?.1)?;
    Ok(EventView { id, kind, session, summary, uses })
}

impl Node {
    /// Returns about `most` of a channel's links, newest first. Retracted events are left out, as in a report.
    pub(crate) fn channel_links(
        &self,
        agent: &str,
        channel: Channel,
        before: Option<u64>,
        most: usize,
    ) -> Result<Newest<[EventView; 2]>> {
        let agent = Tag::from(self.agent_commitment(&self.known_agent(agent)?));
        let newest = before.map_or(u64::MAX, |before| before.saturating_sub(1));
        self.read(|log| {
            let mut links = Vec::new();
            for (searched, user) in Indexed::backwards(*log, Some((agent, None)), newest).enumerate() {
                let user = user?;
                if links.len() >= most || searched == MOST_SEARCHED {
                    return Ok(Newest { items: links, more_before: Some(user.id.number() + 1) });
                }
                let is_link = |used: Located| {
                    used.agent == agent && !used.retracted && Channel::between(used.kind, user.kind) == Some(channel)
                };
                for &used in user.uses.iter().filter(|_| user.retracted_at.is_none()) {
                    if Located::get(log, used)?.is_some_and(is_link) {
                        links.push([view(log, used)?, view(log, user.id)?]);
                    }
                }
            }
            Ok(Newest { items: links, more_before: None })
        })
    }
}
