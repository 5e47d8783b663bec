//! `show`.

use clap::Args;
use hindlog::{ExplainedBlock, ExplainedVerdict, Node, OpenedVerdict, Shown};
use hindlog_page::view::Payloads;

use crate::failure::usage;
use crate::output::{Output, Tone};
use crate::{Context, Exit, Outcome, why};

/// Show one record: what it says and what was judged of it, and then the record as it was sealed
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog show 3f9a1c07")]
pub struct Show {
    /// The id of a record or of a verdict, or its first eight digits or more
    id: String,
    /// For a block or an undo, print only the record and its opening, which anyone can check with `hindlog verify`
    #[arg(long)]
    opening: bool,
    /// On a terminal too, print the sealed record and its private values
    #[arg(long, conflicts_with = "opening")]
    raw: bool,
}

/// What the rest of the log says about a record.
struct Related {
    /// The verdicts on the record.
    verdicts: Vec<OpenedVerdict>,
    /// For the record of a verdict, that verdict with each piece of work that it judged.
    sides: Vec<ExplainedVerdict>,
    /// For the record of a block, what the block rests on.
    block: Option<ExplainedBlock>,
}

impl Show {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let shown = node.show(&self.id.parse()?)?;
        let out = &mut context.out;
        if self.opening {
            let opening = shown
                .opening
                .ok_or_else(|| usage("only a block or an undo has an opening; `hindlog blocks` gives the ids"))?;
            out.document(opening.document(shown.record).to_string().as_bytes());
            return Ok(Exit::Done);
        }
        if out.json {
            out.json_line(&shown);
            return Ok(Exit::Done);
        }
        describe_content(out, &shown);
        // Someone may be looking at this record because the store is damaged, so the record is printed regardless.
        match Related::of(&node, &shown) {
            Ok(related) => related.describe(out),
            Err(error) => error.warn("the records around this one were not read"),
        }
        out.line("");
        describe_place(out, &shown);
        out.line("");
        // The sealed record is longer than a screen, and would push everything above out of sight.
        if out.is_terminal && !self.raw {
            out.labelled(Tone::Quiet, "--raw adds the sealed record and its private values.", "");
            return Ok(Exit::Done);
        }
        out.lines(&serde_json::to_string_pretty(&shown.record)?);
        if !shown.private.is_empty() {
            out.line("");
            out.labelled(Tone::Caution, "Private values", ", which only this store holds:");
            out.fields(shown.private.iter().map(|(name, value)| (name, value.to_string())));
        }
        Ok(Exit::Done)
    }
}

impl Related {
    fn of(node: &Node, shown: &Shown) -> hindlog::Result<Self> {
        let sides = shown.verdict.as_ref().map(|verdict| node.explain_verdict(verdict.verdict_capsule_id));
        let block = shown.opening.as_ref().map(|opening| node.explain_block(&opening.peer, shown.summary.seq));
        Ok(Self {
            verdicts: node.verdicts_on(shown.summary.id)?,
            sides: sides.transpose()?.unwrap_or_default(),
            block: block.transpose()?.flatten(),
        })
    }

    fn describe(&self, out: &mut Output) {
        for verdict in &self.verdicts {
            let grader = verdict.grader.as_ref().map(|grader| format!(" ({grader})")).unwrap_or_default();
            let note = verdict.note.as_ref().map(|note| format!(": {}", why::excerpt(note))).unwrap_or_default();
            let OpenedVerdict { verdict_capsule_id: id, ruling, referee, .. } = verdict;
            out.line("");
            out.line(format_args!("Judged {ruling} by {referee}{grader} in verdict {id:.12}{note}"));
        }
        for side in &self.sides {
            out.line("");
            why::describe_verdict(out, side);
        }
        if let Some(block) = &self.block {
            out.line("");
            why::describe_block(out, block);
        }
    }
}

/// Prints what happened: the kind of record, its parties, and the texts and payloads that the store keeps for it.
fn describe_content(out: &mut Output, shown: &Shown) {
    out.fields(shown.fields());
    let Payloads { input, output } = shown.payloads();
    let payloads = [("input", &input), ("output", &output)];
    for (heading, value) in
        shown.texts().chain(payloads.into_iter().filter_map(|(name, kept)| Some((name, kept.as_ref()?))))
    {
        out.line("");
        out.labelled(Tone::Quiet, heading, "");
        let text = value.as_str().map(String::from).or_else(|| serde_json::to_string_pretty(value).ok());
        text.unwrap_or_default().lines().for_each(|line| out.line(format_args!("  {line}")));
    }
}

/// Prints the record's place in the log, and the whole ids of the records that it names.
fn describe_place(out: &mut Output, shown: &Shown) {
    let mut fields = vec![
        ("id", shown.summary.id.to_string()),
        ("position", shown.summary.seq.to_string()),
        ("checkpoint", shown.covered_by.map_or("none covers it yet".into(), |anchor| anchor.to_string())),
    ];
    if let Some(verdict) = &shown.verdict {
        fields.push(("verdict", verdict.verdict_capsule_id.to_string()));
        fields.push(("ask", verdict.ask.map_or("none".into(), |ask| ask.to_string())));
        fields.extend(verdict.judged.iter().map(|judged| ("judged", format!("{} of {}", judged.record, judged.peer))));
    }
    if let Some(opening) = &shown.opening {
        fields.push(("salt", opening.salt.to_string()));
        fields.extend(opening.verdicts.iter().map(|id| ("verdict", id.to_string())));
    }
    out.fields(fields);
}
