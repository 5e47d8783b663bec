//! `rule suggest`.

use std::num::NonZeroU32;

use clap::Args;
use hindlog::Error;
use hindlog_history::{Goal, Rule, Share, Suggestion};
use hindlog_verify::text::count;

use crate::output::{Output, Tone};
use crate::{Exit, Outcome};

#[derive(Args)]
pub struct Suggest {
    /// The share of a healthy peer's verdicts that contradict it, such as 1%
    #[arg(long, value_name = "SHARE")]
    usual: Share,
    /// The share that the rule must catch, such as 15%
    #[arg(long, value_name = "SHARE")]
    bad: Share,
    /// The highest chance of blocking a healthy peer that you accept
    #[arg(long, value_name = "SHARE", default_value_t = Goal::RISK)]
    risk: Share,
    /// The number of verdicts on healthy peers that --risk refers to
    #[arg(long, value_name = "N", value_parser = Rule::parse_setting, default_value_t = Goal::PER)]
    per: NonZeroU32,
}

impl Suggest {
    pub fn run(self, out: &mut Output) -> Outcome {
        let Self { usual, bad, risk, per } = self;
        out.result(&Goal { usual, bad, risk, per }.suggest().map_err(Error::invalid)?, describe);
        Ok(Exit::Done)
    }
}

fn describe(out: &mut Output, suggestion: &Suggestion) {
    let Suggestion { goal, after, of_last, wrong_block_chance, catch_chance, median_verdicts_to_catch } = suggestion;
    out.line(format_args!("hindlog rule set --after {after} --of-last {of_last}"));
    out.line("");
    out.line(format_args!(
        "How soon it catches: a peer that is {} wrong is blocked within {} with a chance of {catch_chance}, and half \
         of the time within {median_verdicts_to_catch}.",
        goal.bad,
        count(of_last, "verdict"),
    ));
    out.line(format_args!(
        "How often it blocks wrongly: in {} on peers that are {} wrong, the chance of any block is at most \
         {wrong_block_chance}.",
        count(goal.per, "verdict"),
        goal.usual,
    ));
    let caveat = "This assumes that errors come independently, and real ones often come in bursts. `hindlog rule try` \
                  replays a rule over your own log.";
    out.labelled(Tone::Quiet, caveat, "");
    if after.get() > 1 {
        let advice = format!("If one outside referee gives all of your verdicts, add --per-referee {after}.");
        out.labelled(Tone::Quiet, &advice, "");
    }
}
