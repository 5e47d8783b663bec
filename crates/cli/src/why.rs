//! `why`.

use clap::Args;
use hindlog::{
    Author, EndedBy, Ending, ExplainedBlock, ExplainedVerdict, Moment, Name, OpenBecause, WhyNot, WhyRequest,
};
use hindlog_verify::text::count;
use hindlog_wire::json::Value;

use crate::output::{Output, Tone};
use crate::{Context, Exit, Outcome, outcomes};

/// The most characters of a payload or a note that are printed.
const EXCERPT_CHARS: usize = 300;

/// Say why a peer was blocked, down to each verdict and the work that it judged; or say why it was not
#[derive(Args)]
#[command(after_help = "Examples:\n  hindlog why provider-a\n  hindlog why provider-a --at 2027-01-05")]
pub struct Why {
    /// The peer's name
    #[arg(value_parser = Name::captured)]
    peer: Name,
    /// Ask about this time: RFC 3339, a whole day, or 30m, 12h or 7d ago [default: now, with every past block]
    #[arg(long, value_name = "TIME")]
    at: Option<Moment>,
}

impl Why {
    pub fn run(self, context: &mut Context) -> Outcome {
        let why = context.node()?.why(&WhyRequest { peer: self.peer, at: self.at })?;
        context.out.result(&why, |out, why| describe(out, why, self.at));
        Ok(Exit::Done)
    }
}

fn describe(out: &mut Output, why: &hindlog::Why, asked: Option<Moment>) {
    let headline = match (asked, why.blocked, why.blocks.is_empty()) {
        (None, true, _) => "is blocked".into(),
        (None, false, _) => "is not blocked".into(),
        (Some(_), true, _) => format!("was blocked at {}", why.at),
        (Some(_), false, true) => format!("was not blocked at {}", why.at),
        (Some(_), false, false) => format!("had been blocked, and was open again at {}", why.at),
    };
    out.labelled(if why.blocked { Tone::Bad } else { Tone::Good }, &format!("{} {headline}.", why.peer), "");
    // Someone who names a time at which a block held is asking about that block, and not about what followed.
    if let Some(why_not) = why.why_not.as_ref().filter(|_| asked.is_none() || why.blocks.is_empty()) {
        describe_open(out, why_not);
    }
    for block in &why.blocks {
        out.line("");
        describe_block(out, block);
    }
    if why.more_blocks > 0 {
        out.line("");
        out.line(format_args!("There are {}; reach them with --at.", count(why.more_blocks, "earlier block")));
    }
    for (which, began) in [("previous", why.previous_block), ("next", why.next_block)] {
        if let Some(began) = began.filter(|_| why.blocks.is_empty()) {
            out.line(format_args!("Its {which} block began at {began}."));
        }
    }
}

fn describe_open(out: &mut Output, why_not: &WhyNot) {
    let cause = match why_not.cause {
        OpenBecause::NeverSeen => "no record of this log names this peer; check the spelling".into(),
        OpenBecause::RuleOff => "the rule is off, so only the operator blocks".into(),
        OpenBecause::Exempt => "the rule exempts this peer".into(),
        OpenBecause::BelowThreshold => "too few contradictions count".into(),
        OpenBecause::HeldBack => outcomes::held_back(why_not.pool.as_deref().unwrap_or_default()),
        OpenBecause::NotApplied => {
            "the rule fires, but has not run since, or the host refused; `hindlog rule run` applies it".into()
        }
    };
    let rule = why_not.rule.as_ref().map(|rule| ("  rule", rule.to_string()));
    let assessment = why_not.assessment.as_ref().map(|assessment| ("  count", assessment.to_string()));
    out.fields([("  why not", cause)].into_iter().chain(rule).chain(assessment));
    why_not.verdicts.iter().for_each(|verdict| describe_verdict(out, verdict));
}

/// Prints a block with its rule or reason, its end and its verdicts.
pub fn describe_block(out: &mut Output, block: &ExplainedBlock) {
    let until = block.until.map_or("until undone".into(), |until| format!("until {until}"));
    let text = format_args!(" at {} {}, {until} (record {:.12})", block.since, author(block.by), block.record);
    out.labelled(Tone::Caution, "Blocked", text);
    let ending = block.ended.as_ref();
    let fields = [
        ("  rule", block.rule.as_ref().map(ToString::to_string)),
        ("  reason", block.reason.clone()),
        ("  ended", ending.map(describe_ending)),
    ];
    out.present_fields(fields);
    block.verdicts.iter().for_each(|verdict| describe_verdict(out, verdict));
    if block.more_verdicts > 0 {
        let more = count(block.more_verdicts, "more verdict");
        out.line(format_args!("  It cites {more}; `hindlog show {:.12} --opening` lists them.", block.record));
    }
}

fn describe_ending(ending: &Ending) -> String {
    let how = match ending.how {
        EndedBy::Undo => "undone",
        EndedBy::Lapse => "lapsed",
        EndedBy::Block => "replaced by another block",
    };
    let by = ending.by.map(|by| format!(" {}", author(by))).unwrap_or_default();
    let reason = ending.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{how} at {}{by}{reason}", ending.time)
}

fn author(by: Author) -> &'static str {
    match by {
        Author::Rule => "by the rule",
        Author::Operator => "by the operator",
        Author::Host => "by someone on the host",
    }
}

/// Prints a verdict with its note, its retraction and the start of the judged payloads.
pub fn describe_verdict(out: &mut Output, ExplainedVerdict { verdict, work, retraction, .. }: &ExplainedVerdict) {
    let time = verdict.time.map(|time| format!(" at {time}")).unwrap_or_default();
    let id = verdict.verdict_capsule_id;
    out.line(format_args!("  Verdict {id:.12} by {}{time}, on record {:.12}", verdict.referee, work.record));
    let retracted = retraction.as_ref().map(|retraction| {
        let reason = retraction.reason.as_ref().map(|reason| format!(": {}", excerpt(reason))).unwrap_or_default();
        format!("at {}{reason}", retraction.time)
    });
    let not_counted = verdict.not_counted.filter(|_| retracted.is_none()).map(|why| why.explanation().into());
    let payload = |payload: &Option<Value>| payload.as_ref().map(|payload| excerpt(&plain(payload)));
    let fields = [
        ("    retracted", retracted),
        ("    not counted", not_counted),
        ("    grader", verdict.grader.clone()),
        ("    note", verdict.note.as_deref().map(excerpt)),
        ("    input", payload(&work.input)),
        ("    output", payload(&work.output)),
    ];
    out.present_fields(fields);
}

/// Returns the start of a text, on one line.
pub fn excerpt(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}… (`hindlog show` has the rest)", &text[..end]),
        None => text,
    }
}

/// Returns a string's own text, and any other value as JSON on one line.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
