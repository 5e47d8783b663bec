//! Judgments as people and evaluators write them, with record ids and rulings still in text.

use std::str::FromStr;

use hindlog_history::{Bucket, Ruling, Subject};
use hindlog_wire::json::Value;
use serde::Deserialize;

use super::asking::ReadyJudgment;
use crate::input::{self, Typed};
use crate::{Error, Invalid, Name, Node, Result, lookup};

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
    /// `pass` means `corroborated`, and `fail` means `contradicted`.
    pub ruling: String,
    /// The model to count the verdict under, in place of the record's own.
    pub model: Option<Name>,
}

impl Judgment {
    /// Reads `{"peer", "record", "ruling"}`, with an optional `"model"`, and returns the names of any other members.
    pub fn from_json(line: Value) -> Result<Typed<Self>> {
        #[derive(Deserialize)]
        struct Line {
            peer: Name,
            record: String,
            ruling: String,
            model: Option<Name>,
        }
        let judgment =
            |Line { peer, record, ruling, model }| Ok(Self { about: vec![About { peer, record }], ruling, model });
        input::typed(&line)?.try_map(judgment)
    }

    /// The ruling, with an evaluator's word for it replaced by the verdict's own.
    fn ruling_in_full(&self) -> &str {
        match &*self.ruling.trim().to_ascii_lowercase() {
            "pass" => Bucket::Corroborated.as_str(),
            "fail" => Bucket::Contradicted.as_str(),
            _ => &self.ruling,
        }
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
        Ok(ReadyJudgment {
            ruling: Ruling::parse(judgment.ruling_in_full(), ask.subjects()).map_err(Error::invalid)?,
            ask,
        })
    }
}
