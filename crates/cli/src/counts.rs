//! `counts`.

use std::collections::BTreeMap;

use clap::Args;
use hindlog_history::{Bucket, Buckets};

use crate::output::{Output, Tone, message};
use crate::{Context, Exit, Outcome};
use hindlog::{CountsRequest, Invalid, Moment, Name, RequestCount, VerdictCounts};

/// How many verdicts that were left out are printed without `--verdicts`.
const LEFT_OUT_SHOWN: usize = 20;

/// Count what the referees that you asked said of each peer
///
/// A count is not a rate and not a score: the busiest peer collects the most verdicts of every kind. What came of
/// this node's requests for evidence is counted apart, in requests.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog counts provider-a --from 2027-01-01T00:00:00Z --verdicts")]
pub struct Counts {
    /// Only this peer
    #[arg(value_parser = Name::captured)]
    peer: Option<Name>,
    /// Only verdicts issued or received at this time or later: RFC 3339, a day, or 30m, 12h or 7d ago
    #[arg(long, value_name = "TIME", visible_alias = "since")]
    from: Option<Moment>,
    /// Only verdicts at this time or earlier
    #[arg(long, value_name = "TIME", visible_alias = "until")]
    to: Option<Moment>,
    /// List the verdicts behind each count; `hindlog show ID` opens one
    #[arg(long)]
    verdicts: bool,
    /// With --json, give the numbers alone, without the id of every verdict and request
    #[arg(long, conflicts_with = "verdicts")]
    no_ids: bool,
}

impl Counts {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        if let Err(error) = node.settle_requests() {
            error.warn("a request whose window has closed is still pending");
        }
        if let Some(peer) = &self.peer
            && !node.has_seen_peer(peer)?
        {
            message(Invalid::PeerNeverSeen(peer.to_string()));
        }
        let no_ids = self.no_ids && context.out.json;
        let counts = node.count(&CountsRequest { peer: self.peer.clone(), from: self.from, to: self.to, no_ids })?;
        context.out.result(&counts, |out, counts| {
            if let VerdictCounts::Full(verdicts) = &counts.verdicts {
                self.describe(out, verdicts);
            }
            describe_requests(out, &counts.requests);
        });
        Ok(Exit::Done)
    }

    fn describe(&self, out: &mut Output, counts: &hindlog_history::Counts) {
        let mut rows = Vec::new();
        for (peer, all) in &counts.peers {
            let mut row = |part: String, buckets: &Buckets| {
                let [a, b, c, d] = [0, 1, 2, 3].map(|place| buckets[Bucket::ALL[place]].0.len().to_string());
                rows.push([peer.clone(), part, a, b, c, d]);
            };
            let sides = [("received", &counts.received), ("issued", &counts.issued)];
            let sides: Vec<_> = sides.into_iter().filter_map(|(side, map)| Some((side, map.get(peer)?))).collect();
            if sides.len() != 1 {
                row("all".into(), all);
            }
            for (side, buckets) in sides {
                row(side.into(), buckets);
            }
            let models = counts.by_model.get(peer).into_iter().flatten().filter(|(model, _)| *model != "null");
            for (model, buckets) in models {
                row(format!("of which model {model}"), buckets);
            }
            if let Some(buckets) = counts.issued_for_others.get(peer) {
                row("issued for others (apart)".into(), buckets);
            }
        }
        out.table(["PEER", "VERDICTS", "CORROBORATED", "CONTRADICTED", "INCONCLUSIVE", "NOT COMPARABLE"], rows);
        if self.verdicts {
            out.line("");
            let sides =
                [("received", &counts.received), ("issued", &counts.issued), ("for others", &counts.issued_for_others)];
            let mut rows = Vec::new();
            for (side, peer, buckets) in
                sides.iter().flat_map(|(side, map)| map.iter().map(move |(p, b)| (*side, p, b)))
            {
                for bucket in Bucket::ALL {
                    let row = |id: &_| [peer.clone(), side.into(), bucket.to_string(), format!("{id}")];
                    rows.extend(buckets[*bucket].0.iter().map(row));
                }
            }
            out.table(["PEER", "SOURCE", "COUNTED AS", "VERDICT"], rows);
        }
        let hidden = if self.verdicts { 0 } else { counts.not_counted.len().saturating_sub(LEFT_OUT_SHOWN) };
        for left_out in &counts.not_counted[hidden..] {
            let id = left_out.verdict_capsule_id;
            let referee = &left_out.referee;
            let peers = left_out.peers.join(" and ");
            let why = left_out.reason.explanation();
            out.labelled(Tone::Caution, "not counted", format_args!(": {id:.12} by {referee} on {peers}: {why}"));
        }
        if hidden > 0 {
            out.labelled(Tone::Caution, "not counted", format_args!(": {hidden} earlier ones; --verdicts lists them"));
        }
        let note =
            format!("A {} of the log at size {}. A count is not a rate.", counts.epistemic_type, counts.log_size);
        out.labelled(Tone::Quiet, &note, "");
    }
}

fn describe_requests(out: &mut Output, requests: &BTreeMap<String, BTreeMap<&str, RequestCount>>) {
    if !requests.is_empty() {
        let states = requests.iter().flat_map(|(peer, counts)| counts.iter().map(move |state| (peer, state)));
        let rows =
            states.map(|(peer, (state, requests))| [peer.clone(), state.to_string(), requests.count.to_string()]);
        out.line("");
        out.table(["PEER ASKED FOR EVIDENCE", "OUTCOME", "REQUESTS"], rows);
    }
}
