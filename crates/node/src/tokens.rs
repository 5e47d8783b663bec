//! Tokens for the operator's API. The store keeps only their hashes.

use std::collections::BTreeSet;

use hindlog_history::fold_name;
use hindlog_store::{Key, Reader, Space, random};
use hindlog_wire::{Digest, Timestamp, hex, tokens};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::{Invalid, Name, Node, Refused, Result};

/// Maps a token's id to its [`Stored`] form.
const TOKENS: Space = Space::private("token");
/// A token is this prefix, by which secret scanners can know it, and then an id and a secret in hex.
const PREFIX: &str = "hindlog_";
const ID_DIGITS: usize = 16;

tokens! {
    /// What a token allows. No scope includes another.
    Scope {
        /// Seal actions, events and telemetry.
        Record = "record",
        /// Ask which peers are open, list the blocks, and declare pools.
        Route = "route",
        /// Seal verdicts.
        Judge = "judge",
        /// Read records with their kept payloads, counts, reports and metrics.
        Read = "read",
        /// Block and unblock.
        Operate = "operate",
    }
}

/// What is known of a token, which does not include the token itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiToken {
    /// What the operator calls the token.
    pub name: Name,
    /// What the token allows.
    pub scopes: BTreeSet<Scope>,
    /// When the token was made.
    pub created: Timestamp,
}

/// A token that was just made. This is the only time that its text is known.
#[derive(Clone, Serialize)]
pub struct NewToken {
    /// The text that a client sends.
    pub token: String,
    /// The token's name and scopes.
    #[serde(flatten)]
    pub about: ApiToken,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    id: String,
    /// A token has 192 secret bits, so a plain hash of it cannot be searched.
    hash: Digest,
    about: ApiToken,
}

/// A node's tokens. [`Node::tokens`] returns this.
#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    node: &'a Node,
}

impl Node {
    /// The tokens of the operator's API.
    pub fn tokens(&self) -> Tokens<'_> {
        Tokens { node: self }
    }
}

impl Tokens<'_> {
    /// Makes a token. Fails if one of this name exists.
    pub fn create(self, name: &Name, scopes: BTreeSet<Scope>) -> Result<NewToken> {
        let digits = hex::encode(random::<32>()?);
        let id = &digits[..ID_DIGITS];
        let token = format!("{PREFIX}{digits}");
        self.node.write(|log| {
            if named(log, name)?.is_some() {
                return Err(Refused::TokenExists(name.to_string()).into());
            }
            let about = ApiToken { name: name.clone(), scopes, created: log.now.floor_second() };
            log.put_json(&key(id), &Stored { id: id.into(), hash: Digest::of(&token), about: about.clone() })?;
            Ok(NewToken { token, about })
        })
    }

    /// Returns every token, in order of name.
    pub fn list(self) -> Result<Vec<ApiToken>> {
        let mut tokens = Vec::from_iter(self.node.read(all)?.into_iter().map(|stored| stored.about));
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    /// Deletes a token. Every server on this log refuses it from its next request on.
    pub fn revoke(self, name: &Name) -> Result<ApiToken> {
        self.node.write(|log| {
            let stored = named(log, name)?.ok_or_else(|| Invalid::UnknownToken(name.to_string()))?;
            log.remove(&key(&stored.id))?;
            Ok(stored.about)
        })
    }

    /// Returns what is known of the token that a client sent, or `None` if there is no such token.
    pub fn check(self, given: &str) -> Result<Option<ApiToken>> {
        let Some(id) = given.strip_prefix(PREFIX).and_then(|digits| digits.get(..ID_DIGITS)) else { return Ok(None) };
        let stored: Option<Stored> = self.node.read(|log| Ok(log.get_json(&key(id))?))?;
        let fits = |stored: &Stored| stored.hash.as_bytes().ct_eq(Digest::of(given).as_bytes()).into();
        Ok(stored.filter(fits).map(|stored| stored.about))
    }
}

fn key(id: &str) -> Key {
    TOKENS.key().text(id)
}

fn all(log: &Reader<'_>) -> Result<Vec<Stored>> {
    Ok(log.scan_json(&TOKENS.key()).collect::<Result<_, _>>()?)
}

fn named(log: &Reader<'_>, name: &str) -> Result<Option<Stored>> {
    Ok(all(log)?.into_iter().find(|stored| fold_name(&stored.about.name) == fold_name(name)))
}
