//! `peer grant`, `peer revoke`, `peer grants` and `promise`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use hindlog_evidence_request::Grant;
use hindlog_wire::Digest;
use serde_json::json;

use crate::destination::Destination;
use crate::failure::usage;
use crate::output::Output;
use crate::subjects::{Subjects, whole_id};
use crate::{Context, Exit, Outcome};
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

/// Sign a retention commitment: a promise that a record, a range or an exchange stays answerable until a time
///
/// It is sealed, cannot be taken back, and travels with every answer for exactly that subject. It grants nothing.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog promise --range 1..500 --until 2030-01-01T00:00:00Z -o promise.json")]
#[command(mut_arg("correlation", |flag| flag.hide(true)))]
pub struct Promise {
    /// The last instant at which it binds: RFC 3339, a day, or 30m, 12h or 7d from now
    #[arg(long, value_name = "TIME")]
    until: hindlog::Moment,
    /// Also write the signed commitment to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    subjects: Subjects,
}

impl Promise {
    pub fn run(self, context: &mut Context) -> Outcome {
        let output = self.output.map(Destination::new).transpose()?;
        let node = context.node()?;
        let [promised] = &*self.subjects.read(Some(&node))? else {
            return Err(usage("name one subject: --record, --range or --exchange"));
        };
        let (sealed, commitment) = node.promise(promised, self.until.looking_ahead(node.now()))?;
        if let Some(file) = output {
            file.write(commitment.members().to_string().as_bytes())?;
        }
        let members = hindlog_wire::json::Value::from(commitment.members().clone());
        context.results().result(&json!({ "id": sealed.id, "seq": sealed.seq, "commitment": members }), |out, _| {
            let until = commitment.promise().until;
            out.line(format_args!("Promised {} until {until} (record {:.12})", subject(promised), sealed.id));
        });
        Ok(Exit::Done)
    }
}
