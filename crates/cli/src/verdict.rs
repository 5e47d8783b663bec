//! `verdict`.

use std::path::PathBuf;

use clap::Subcommand;
use hindlog_history::{AskDocument, AskError, Exclusion, Ruling};

use crate::failure::usage;
use crate::flags::{OrBlank, or_blank};
use crate::lines::{self, Refusals};
use crate::output::{Output, message};
use crate::{Context, Exit, Outcome, outcomes};
use hindlog::input::{self, Documents, Source};
use hindlog::intake::{Deliveries, Judgments};
use hindlog::{About, Error, Judgment, Name, TakenVerdict};

/// Ask for, issue, receive, record and retract verdicts on peers' work
#[derive(Subcommand)]
pub enum Verdict {
    /// Seal an ask about one or two records, and print it for the referee
    ///
    /// The ask shows the referee the records and the peers' names, and none of the payloads.
    #[command(after_help = "Example:\n  hindlog verdict ask --referee evals --about provider-a=3f9a1c07 > ask.json")]
    Ask {
        /// Who is to judge, as named in `hindlog peer add`
        #[arg(long, value_name = "NAME")]
        referee: Name,
        /// A record, and its peer unless the record names one; give it twice to compare two
        #[arg(long, value_name = "[PEER=]RECORD", required = true)]
        about: Vec<About>,
        /// The model to count it under [default: the record's]
        #[arg(long)]
        model: Option<Name>,
    },
    /// As a referee, sign and seal a verdict, and print its delivery
    #[command(
        after_help = "Example:\n  hindlog verdict issue ask.json --ruling contradicted:provider-a > verdict.json"
    )]
    Issue {
        /// What `verdict ask` printed; - is standard input
        ask: PathBuf,
        /// corroborated, inconclusive, not_comparable or contradicted:PEER
        #[arg(long)]
        ruling: String,
    },
    /// Check, keep and seal deliveries, then run the rule
    #[command(after_help = "Example:\n  hindlog verdict receive verdict.json")]
    Receive {
        /// Lines that `verdict issue` printed, or a Mesh-LLM referee's replies or stored verdicts; - is standard input
        file: PathBuf,
    },
    /// Be your own judge: seal an ask and its verdict together, then run the rule
    ///
    /// A record is judged once, so it is safe to repeat.
    #[command(override_usage = "hindlog verdict record [OPTIONS] --about <[PEER=]RECORD> --ruling <RULING>
       hindlog verdict record [OPTIONS] <FILE>")]
    #[command(after_help = "Examples:
  hindlog verdict record --about provider-a=3f9a1c07 --ruling contradicted --note '6 x 7 is not 41'
  hindlog verdict record results.jsonl")]
    Record {
        /// JSON Lines or CSV with `ruling` and `record` or `request`, or results of promptfoo or Inspect; - is standard input
        #[arg(required_unless_present = "about", conflicts_with_all = ["about", "ruling", "model", "note"])]
        file: Option<PathBuf>,
        /// A record, and its peer unless the record names one; give it twice to compare two
        #[arg(long, value_name = "[PEER=]RECORD", requires = "ruling")]
        about: Vec<About>,
        /// corroborated, inconclusive, not_comparable or contradicted:PEER; or pass or fail
        #[arg(long)]
        ruling: Option<String>,
        /// The model to count it under [default: the record's]
        #[arg(long, value_parser = or_blank::<Name>)]
        model: Option<OrBlank<Name>>,
        /// Why the ruling was made; it is private, and can be erased
        #[arg(long, value_name = "TEXT", visible_alias = "reason", allow_hyphen_values = true)]
        note: Option<String>,
        /// Who or what made the rulings, in place of any name in the file
        #[arg(long, value_name = "NAME", value_parser = or_blank::<Name>)]
        grader: Option<OrBlank<Name>>,
    },
    Retract(crate::retract::Retract),
}

impl Verdict {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        match self {
            Self::Ask { referee, about, model } => {
                let ask = node.ask_verdict(&referee, &node.resolve_subjects(&about)?, model.as_ref())?;
                context.out.document(ask.value().to_string().as_bytes());
            }
            Self::Issue { ask, ruling } => {
                let ask = read_ask(input::open(&ask)?)?;
                let ruling = Ruling::parse(&ruling, ask.ask().ask.subjects()).map_err(Error::invalid)?;
                let (verdict, taken) = node.issue_verdict(&ask, &ruling)?;
                context.out.document(verdict.delivery().to_string().as_bytes());
                for acted in &taken.outcomes {
                    message(outcomes::sentence(acted));
                }
            }
            Self::Receive { file } => {
                let mut any = false;
                let exit =
                    lines::seal(Deliveries(&node), &file, Refusals::Reported, &mut context.out, |out, taken| {
                        any = true;
                        print(out, taken);
                    })?;
                if exit == Exit::Done && !any {
                    return Err(usage(format!("{}: it holds no delivery", input::name(&file))));
                }
                return Ok(exit);
            }
            Self::Record { file: Some(file), grader, .. } => {
                let judgments = Judgments { node: &node, grader: grader.flatten() };
                return lines::seal(judgments, &file, Refusals::Answered, &mut context.out, print);
            }
            Self::Record { file: None, about, ruling, model, note, grader } => {
                let ruling = ruling.unwrap_or_default();
                let model = model.flatten();
                let grader = grader.flatten();
                let judgment = Judgment { about, ruling, model, note, grader, provider: None };
                for taken in node.record_verdicts(&[node.check_judgment(&judgment)?])? {
                    print(&mut context.out, &taken);
                }
            }
            Self::Retract(command) => command.run(&node, &mut context.out)?,
        }
        Ok(Exit::Done)
    }
}

fn read_ask(source: Source) -> anyhow::Result<AskDocument> {
    let mut documents = Documents::new(source);
    let first = documents.next().transpose()?;
    let second = documents.next().transpose()?;
    // A Markdown fence or a comment is no second ask, and the parser names it.
    for document in first.iter().chain(&second) {
        document.parse()?;
    }
    let (Some(document), None) = (first, second) else {
        return Err(usage(format!("{}: expected one ask, as `hindlog verdict ask` prints it", documents.name())));
    };
    let fault = |error| if error == AskError::Shape { Error::invalid(error) } else { Error::refused(error) };
    Ok(input::line(&document, |ask| AskDocument::check(ask).map_err(fault))?)
}

pub fn print(out: &mut Output, taken: &TakenVerdict) {
    out.result(taken, |out, TakenVerdict { record, verdict, outcomes }| {
        let fate = match verdict.not_counted {
            Some(Exclusion::Retracted) => "not counted: it was retracted; to repeat it, name another --grader".into(),
            Some(reason) => format!("not counted: {}", reason.explanation()),
            None if record.repeated => "held already".into(),
            None => "counted".into(),
        };
        let id = verdict.verdict_capsule_id;
        let ruling = &verdict.ruling;
        let referee = &verdict.referee;
        out.line(format_args!("verdict {id:.12} by {referee}, {ruling}: {fate}"));
        for acted in outcomes {
            out.line(outcomes::sentence(acted));
        }
    });
    if out.json {
        outcomes::warn_of_trouble(&taken.outcomes);
    }
}
