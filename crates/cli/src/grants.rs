//! `peer grant`, `peer revoke` and `peer grants`.

use anyhow::Result;
use clap::{Args, Subcommand};
use hindlog_evidence_request::Grant;
use hindlog_wire::Digest;
use serde_json::json;

use crate::failure::usage;
use crate::output::Output;
use crate::subjects::{Subjects, whole_id};
use hindlog::verify::level_definition;
use hindlog::{HaloSource, Name, Node, Recorded};
use hindlog_verify::text::{count, subject};

#[derive(Subcommand)]
pub enum Grants {
    /// Let a peer ask for records, in requests that it signs; this is sealed
    ///
    /// The peer gets the records' capsules, never their payloads. Private records, such as verdicts, cannot be granted.
    #[command(after_help = "Example:\n  hindlog peer grant auditor --range 1..500 --correlation 6d443544e41e7d48")]
    Grant(Named),
    /// Take back grants, each exactly as it was given; with none named, all of the peer's. This is sealed
    #[command(after_help = "Example:\n  hindlog peer revoke auditor --range 1..500")]
    Revoke(Named),
    /// List the grants in force
    #[command(after_help = "Example:\n  hindlog peer grants auditor")]
    #[command(name = "grants")]
    List {
        /// Only this peer's grants
        name: Option<Name>,
    },
}

#[derive(Args)]
pub struct Named {
    /// The peer's name on file
    name: Name,
    #[command(flatten)]
    subjects: Subjects,
    /// A derivation, such as a shared personal History, by the digest of its definition
    #[arg(long, value_name = "DIGEST", value_parser = whole_id)]
    derivation: Vec<Digest>,
    /// The proof of this agent's HALO level, as it stands at any checkpoint
    #[arg(long, value_name = "AGENT")]
    level_of: Vec<String>,
}

impl Named {
    fn read(self, node: &Node) -> Result<(Name, Vec<Grant>)> {
        let subjects = self.subjects.read(Some(node))?.into_iter().map(Grant::Subject);
        let events = HaloSource::from(node.clone());
        let mut derivations = self.derivation;
        for agent in &self.level_of {
            derivations.push(level_definition(&events.agent(Some(agent))?));
        }
        Ok((self.name, subjects.chain(derivations.into_iter().map(Grant::Derivation)).collect()))
    }
}

impl Grants {
    pub fn run(self, node: &Node, out: &mut Output) -> Result<()> {
        let mut done = |sealed: Vec<Recorded>, name: Name, verb: &str| {
            let words = format!("{name} {verb} {}", count(sealed.len(), "grant"));
            out.result(&json!({ "records": sealed }), |out, _| out.line(words));
        };
        match self {
            Self::Grant(named) => match named.read(node)? {
                (_, grants) if grants.is_empty() => {
                    return Err(usage("name what to grant, such as --record ID or --range 1..20"));
                }
                (name, grants) => done(node.grants().give(&name, &grants)?, name, "is given"),
            },
            Self::Revoke(named) => {
                let (name, grants) = named.read(node)?;
                done(node.grants().revoke(&name, &grants)?, name, "loses");
            }
            Self::List { name } => {
                let grants = node.grants().list(name.as_ref())?;
                let peers = node.peers().list()?;
                let agents = HaloSource::from(node.clone()).agents()?;
                let rows = grants.iter().map(|granted| {
                    let peer = peers.iter().find(|peer| peer.key == granted.key_id);
                    let opens = match &granted.grant {
                        Grant::Subject(opened) => subject(opened),
                        Grant::Derivation(id) => match agents.iter().find(|agent| level_definition(&agent.name) == *id)
                        {
                            Some(agent) => format!("the level of {}", agent.name),
                            None => format!("derivation {id}"),
                        },
                        Grant::Everything => "everything".into(),
                    };
                    [peer.map_or(granted.key_id.to_string(), |peer| peer.name.to_string()), opens]
                });
                out.result(&json!({ "grants": grants }), |out, _| out.table(["PEER", "MAY ASK FOR"], rows));
            }
        }
        Ok(())
    }
}
