//! Several events under one retry key. The key covers the whole call, so a batch is a repeat whole or not at all.

use hindlog_store::Reader;
use hindlog_wire::Digest;

use super::draft::HaloDraft;
use super::local_ids::{LocalIds, StagedIds};
use super::logging::Logged;
use super::{Halo, index};
use crate::{Error, Node, OpaqueKey, Result};

impl Halo<'_> {
    /// Seals these events in order with one sync: all of them, or none. If `once` was used for the same events, nothing
    /// is sealed. If it was used for others, all of these are new. An event with a key of its own goes by that key.
    pub fn log_batch(self, drafts: &[HaloDraft], once: Option<&OpaqueKey>) -> Result<Vec<Logged>> {
        let Some(key) = once else { return self.log(drafts, &mut LocalIds::default()) };
        let node = self.node;
        let as_first_use = with_keys(drafts, key.as_str())?;
        node.write(|log| {
            let mut names = StagedIds::default();
            if !node.has_other_batch(log, &as_first_use, key.as_str())? {
                return node.log_events(log, &as_first_use, &mut names);
            }
            let key_with_content = Digest::of(format!("{key}{}", content_digest(drafts)?));
            let mut logged = node.log_events(log, &with_keys(drafts, &key_with_content.to_string())?, &mut names)?;
            for event in logged.iter_mut().filter(|event| !event.repeated) {
                event.note_reused_key();
            }
            Ok(logged)
        })
    }
}

impl Node {
    /// Whether the first batch with this key had other events than these.
    fn has_other_batch(&self, log: &Reader<'_>, drafts: &[HaloDraft], key: &str) -> Result<bool> {
        let is_used = |draft: &HaloDraft, number| {
            let key = self.retry_key(&draft.known_agent(log)?, &event_key(key, number));
            Ok::<_, Error>(index::first_with_key(log, key)?.is_some())
        };
        if let Some(last) = drafts.last()
            && is_used(last, drafts.len() + 1)?
        {
            return Ok(true);
        }
        let mut names = StagedIds::default();
        let mut any_is_used = false;
        let mut all_repeat = true;
        for (number, draft) in (1..).zip(drafts) {
            any_is_used |= is_used(draft, number)?;
            // The events after a new one may link to it, so they cannot be checked before it is sealed.
            if all_repeat {
                match self.repeated_event(log, draft, &names).map_err(|error| draft.blame(error))? {
                    Some(id) => names.name(draft, id).map_err(|error| draft.blame(error))?,
                    None => all_repeat = false,
                }
            }
        }
        Ok(any_is_used && !all_repeat)
    }
}

/// Gives each event without a key one that is made of the batch's key and the event's place.
fn with_keys(drafts: &[HaloDraft], key: &str) -> Result<Vec<HaloDraft>> {
    let mut drafts = drafts.to_vec();
    for (number, draft) in (1..).zip(&mut drafts) {
        if draft.once.is_none() {
            draft.once = Some(event_key(key, number).parse()?);
        }
    }
    Ok(drafts)
}

/// Stores hold hashes of these keys, so the text must not change.
fn event_key(batch_key: &str, number: usize) -> String {
    format!("{batch_key}\0{number}")
}

/// Stores hold hashes of this digest, so the hashed text must not change.
fn content_digest(drafts: &[HaloDraft]) -> Result<Digest> {
    let members = |HaloDraft { event, local_id, ts, cites, once, .. }: &HaloDraft| {
        serde_json::json!([
            [event.kind, event.agent, event.session, event.summary, event.uses, event.trigger, event.form],
            [event.about, event.target, event.made_by, event.governance, local_id, ts, cites, once],
        ])
    };
    let mut text = serde_json::to_string(&Vec::from_iter(drafts.iter().map(members))).map_err(Error::invalid)?;
    for (number, draft) in drafts.iter().enumerate() {
        text.extend(draft.key.as_ref().map(|key| format!("\0{number} {key}")));
    }
    Ok(Digest::of(text))
}
