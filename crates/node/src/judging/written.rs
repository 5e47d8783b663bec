//! Judgments as people and evaluators write them, with record ids and rulings still in text.

use std::str::FromStr;

use hindlog_history::{Ruling, Subject};
use hindlog_wire::json::Value;
use serde::Deserialize;

use super::asking::ReadyJudgment;
use crate::{Error, Invalid, Name, Node, Result, input, lookup};

/// A record, and the peer whose work it shows. As text it is `PEER=RECORD`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct About {
    /// The peer.
    pub peer: Name,
    /// The record's id, or a unique prefix of it.
    pub record: String,
}

impl FromStr for About {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A name may hold an equals sign, and an id may not.
        let (peer, record) = text.rsplit_once('=').ok_or(Invalid::NotPeerAndRecord)?;
        Ok(Self { peer: Name::captured(peer)?, record: record.into() })
    }
}

/// A ruling on one record or on two, as it was written. A program that has the ids calls [`Node::prepare_judgment`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgment {
    /// The records that are judged.
    pub about: Vec<About>,
    /// `corroborated`, `inconclusive`, `not_comparable`, or `contradicted:PEER`. With one record, `contradicted` will do.
    pub ruling: String,
    /// The model to count the verdict under, in place of the record's own.
    pub model: Option<Name>,
}

impl Judgment {
    /// Reads `{"peer", "record", "ruling"}`, with an optional `"model"`.
    pub fn from_json(line: Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            peer: Name,
            record: String,
            ruling: String,
            model: Option<Name>,
        }
        let Line { peer, record, ruling, model } = input::typed(&line)?.strict()?;
        Ok(Self { about: vec![About { peer, record }], ruling, model })
    }
}

impl Node {
    /// Finds the whole id of each record that is named.
    pub fn resolve_subjects(&self, about: &[About]) -> Result<Vec<Subject>> {
        self.read(|log| {
            let resolve = |about: &About| {
                Ok(Subject { peer: about.peer.to_string(), record: lookup::find(log, &about.record.parse()?)?.id })
            };
            about.iter().map(resolve).collect()
        })
    }

    /// Resolves a written judgment and checks it against its records, for [`Node::record_verdicts`].
    pub fn check_judgment(&self, judgment: &Judgment) -> Result<ReadyJudgment> {
        let ask = self.own_ask(&self.resolve_subjects(&judgment.about)?, judgment.model.as_ref())?;
        Ok(ReadyJudgment { ruling: Ruling::parse(&judgment.ruling, ask.subjects()).map_err(Error::invalid)?, ask })
    }
}
