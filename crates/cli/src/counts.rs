//! `counts`.

use std::collections::BTreeMap;

use clap::Args;
use hindlog::mesh::{HalfPlace, MeshCounts, MeshVerdict};
use hindlog_history::Bucket;
use hindlog_wire::Digest;

use crate::mesh::{self, MeshFlags};
use crate::output::{Output, Tone, message};
use crate::verify::with_advice;
use crate::{Context, Exit, Outcome};
use hindlog::{
    BriefBuckets, BriefCount, BriefCounts, CountsRequest, Invalid, Moment, Name, RequestCount, VerdictCounts,
};

/// How many verdicts that were left out are printed without `--verdicts`.
const LEFT_OUT_SHOWN: usize = 20;

/// Count what the referees that you asked said of each peer
///
/// A count is not a rate and not a score: the busiest peer collects the most verdicts of every kind. What came of
/// this node's requests for evidence is counted apart, in requests.
///
/// With --mesh the counts are those of the node's plugin, and each counted verdict is verified. Exit 1: one of them, or
/// the node's log, does not verify.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hindlog counts provider-a --from 2027-01-01T00:00:00Z --verdicts\n  hindlog counts --mesh ~/.local/share/capsules"
)]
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
    /// List the verdicts behind each count; `hindlog show ID` opens one of the store's
    #[arg(long)]
    verdicts: bool,
    /// With --json, give the numbers alone, without the id of every verdict and request
    #[arg(long, conflicts_with = "verdicts")]
    no_ids: bool,
    #[command(flatten)]
    node: MeshFlags,
}

impl Counts {
    pub fn run(self, context: &mut Context) -> Outcome {
        let no_ids = self.no_ids && context.out.json;
        let request = CountsRequest { peer: self.peer.clone(), from: self.from, to: self.to, no_ids };
        if let Some((folder, options)) = self.node.folder(context)? {
            let mut counts = hindlog::mesh::count(&folder, &options, &request, context.now())?;
            counts.verification = with_advice(counts.verification);
            context.results().result(&counts, |out, counts| self.describe_mesh(out, counts));
            return Ok(mesh::exit_of(&counts.verification));
        }
        let node = context.node()?;
        if let Err(error) = node.settle_requests() {
            error.warn("a request whose window has closed is still pending");
        }
        if let Some(peer) = &self.peer
            && !node.has_seen_peer(peer)?
        {
            message(Invalid::PeerNeverSeen(peer.to_string()));
        }
        let no_ids = if context.out.json { self.no_ids } else { !self.verdicts };
        let counts = node.count(&CountsRequest { no_ids, ..request })?;
        context.out.result(&counts, |out, counts| {
            match &counts.verdicts {
                VerdictCounts::Full(verdicts) => self.describe(out, &verdicts.into(), Some(verdicts)),
                VerdictCounts::Brief(numbers) => self.describe(out, numbers, None),
            }
            describe_requests(out, &counts.requests);
        });
        Ok(Exit::Done)
    }

    fn describe(&self, out: &mut Output, counts: &BriefCounts, with_ids: Option<&hindlog_history::Counts>) {
        print_table(out, counts, &BriefBuckets::new());
        if let Some(with_ids) = with_ids {
            list_ids(out, with_ids);
        }
        self.describe_left_out(out, counts);
    }

    fn describe_mesh(&self, out: &mut Output, mesh: &MeshCounts) {
        if let VerdictCounts::Full(counts) = &mesh.counts.verdicts {
            let counts = &BriefCounts::from(counts);
            out.line("Verdicts about them, as the node's plugin counts them");
            print_table(out, counts, &mesh.unverified);
            if self.verdicts {
                mesh.verdicts.iter().flatten().for_each(|verdict| open_mesh_verdict(out, verdict));
            }
            self.describe_left_out(out, counts);
        }
        mesh::print_checks(out, &mesh.verification);
    }

    fn describe_left_out(&self, out: &mut Output, counts: &BriefCounts) {
        let hidden = if self.verdicts { 0 } else { counts.left_out.len().saturating_sub(LEFT_OUT_SHOWN) };
        for left_out in &counts.left_out[hidden..] {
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

fn print_table(out: &mut Output, counts: &BriefCounts, unverified: &BriefBuckets) {
    let numbers = |buckets: &BTreeMap<Bucket, BriefCount>| {
        std::array::from_fn(|place| buckets.get(&Bucket::ALL[place]).map_or(0, |bucket| bucket.count))
    };
    let mut rows = Vec::new();
    for (peer, all) in &counts.peers {
        let mut row = |part: String, numbers: [usize; 4]| {
            let [a, b, c, d] = numbers.map(|number| number.to_string());
            rows.push([peer.clone(), part, a, b, c, d]);
        };
        let sides = [("received", &counts.received), ("issued", &counts.issued)];
        let sides: Vec<_> = sides.into_iter().filter_map(|(side, map)| Some((side, map.get(peer)?))).collect();
        if sides.len() != 1 {
            row("all".into(), numbers(all));
        }
        for (side, buckets) in sides {
            row(side.into(), numbers(buckets));
        }
        let models = counts
            .by_model
            .get(peer)
            .into_iter()
            .flatten()
            .filter(|(model, _)| *model != hindlog_history::Counts::NO_MODEL);
        for (model, buckets) in models {
            // Mesh-LLM names a model by its hash, which is shortened as ids are.
            let model = model.parse::<Digest>().map_or(model.clone(), |hash| format!("{hash:.12}"));
            row(format!("of which model {model}"), numbers(buckets));
        }
        if let Some(failed) = unverified.get(peer) {
            row("of which UNVERIFIED".into(), numbers(failed));
        }
        if let Some(buckets) = counts.issued_for_others.get(peer) {
            row("issued for others (apart)".into(), numbers(buckets));
        }
    }
    out.table(["PEER", "VERDICTS", "CORROBORATED", "CONTRADICTED", "INCONCLUSIVE", "NOT COMPARABLE"], rows);
}

fn list_ids(out: &mut Output, counts: &hindlog_history::Counts) {
    out.line("");
    let sides = [("received", &counts.received), ("issued", &counts.issued), ("for others", &counts.issued_for_others)];
    let mut rows = Vec::new();
    for (side, peer, buckets) in sides.iter().flat_map(|(side, map)| map.iter().map(move |(p, b)| (*side, p, b))) {
        for bucket in Bucket::ALL {
            let row = |id: &_| [peer.clone(), side.into(), bucket.to_string(), format!("{id}")];
            rows.extend(buckets[*bucket].0.iter().map(row));
        }
    }
    out.table(["PEER", "SOURCE", "COUNTED AS", "VERDICT"], rows);
}

fn open_mesh_verdict(out: &mut Output, verdict: &MeshVerdict) {
    out.line("");
    let (tone, state) = match (&verdict.fault, verdict.referee_key_known) {
        (Some(_), _) => (Tone::Bad, "UNVERIFIED"),
        (None, false) => (Tone::Caution, "signed"),
        (None, true) => (Tone::Good, "verified"),
    };
    out.labelled(tone, state, format_args!(" verdict {}", verdict.verdict_capsule_id));
    let time = verdict.time.map_or("an unknown time".into(), |time| time.to_string());
    let mut fields = vec![
        ("  recorded", format!("{} at {time}, position {}", verdict.source, verdict.position)),
        ("  referee", verdict.referee.clone()),
    ];
    let whose = if verdict.referee_key_known { "the referee's" } else { "not known to be the referee's" };
    fields.extend(verdict.referee_key_id.map(|key| ("  signed with", format!("{key} ({whose})"))));
    fields.extend(verdict.model.clone().map(|model| ("  model", model)));
    for half in &verdict.judged {
        let held = match half.held {
            Some(HalfPlace::Log) => "in the log",
            Some(HalfPlace::Received) => "received",
            None => "not kept",
        };
        fields.push(("  judges", format!("{}: {}, for the half {} ({held})", half.peer, half.counted_as, half.record)));
    }
    fields.extend(verdict.fault.as_ref().map(|fault| ("  fault", fault.to_string())));
    out.fields(fields);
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
