//! Prints the outcomes of a run of routing changes, for every command that can cause one.

use hindlog::{Acted, Run, Trouble};
use hindlog_history::Step;
use hindlog_verify::text::count;
use hindlog_wire::Timestamp;

use crate::Exit;
use crate::output::{Output, message};

/// Prints what a run did, or `idle` if it did nothing. Trouble goes to standard error, and sets the exit status.
pub fn print(out: &mut Output, run: &Run, idle: Option<&str>) -> Exit {
    out.result(run, |out, run| {
        for acted in run.outcomes.iter().filter(|acted| acted.trouble().is_none()) {
            out.line(sentence(acted));
        }
        if let Some(idle) = idle
            && run.outcomes.is_empty()
        {
            out.line(idle);
        }
    });
    out.flush();
    warn_of_trouble(&run.outcomes);
    if let Some(error) = &run.host_error
        && run.outcomes.iter().all(|acted| acted.trouble().is_none())
    {
        message(error);
    }
    exit_status(run)
}

pub fn exit_status(run: &Run) -> Exit {
    match run.trouble() {
        None => Exit::Done,
        Some(Trouble::HostFailed | Trouble::NotBlocked) => Exit::Failed,
        Some(Trouble::Unconfirmed) => Exit::Incomplete,
    }
}

pub fn warn_of_trouble(outcomes: &[Acted]) {
    for acted in outcomes.iter().filter(|acted| acted.trouble().is_some()) {
        message(sentence(acted));
    }
}

/// Says that the rule leaves a peer open for the sake of `pool`. The peer's name and a colon go before this.
pub fn held_back(pool: &str) -> String {
    format!("the rule fires, but is held back, as this is the last open member of the pool {pool}")
}

/// Describes one outcome in a sentence.
pub fn sentence(acted: &Acted) -> String {
    let lasting = |until: &Option<Timestamp>| until.map_or("until undone".into(), |until| format!("until {until}"));
    let unsaved = |why: &Option<String>| {
        why.as_ref().map_or(String::new(), |why| format!("; the host did not save it, so a restart loses it: {why}"))
    };
    let grounds = |verdicts: &[_], words: &str| match verdicts.len() {
        0 => String::new(),
        number => format!("{words} {}", count(number, "contradiction")),
    };
    let what = match &acted.outcome.step {
        Step::Blocked { verdict_capsule_ids: ids, applied, .. } => {
            format!(
                "blocked {}{}{}",
                lasting(&applied.until),
                grounds(ids, ", by the rule, on"),
                unsaved(&applied.not_saved)
            )
        }
        Step::Unblocked { not_saved, .. } => format!("unblocked{}", unsaved(not_saved)),
        Step::AlreadyBlocked { until, verdict_capsule_ids: ids, .. } => {
            format!("blocked already, {}{}", lasting(until), grounds(ids, "; the rule spent"))
        }
        Step::HeldBack { pool } => held_back(pool),
        Step::NotBlocked => "not blocked; `hindlog blocks` lists those that are".into(),
        Step::Recovered { change, .. } => format!("an earlier run's {change} had taken effect, and is sealed now"),
        Step::Unconfirmed { change } => {
            format!("an earlier run's {change} is not on the host, so nothing is sealed for it")
        }
        Step::Observed { change, .. } => format!("someone else's {change} was found on the host"),
        Step::Refused { reason } => format!("nothing is sealed, as {reason}"),
        Step::Unanswered { reason } => format!("nothing is sealed yet, as {reason}; `hindlog rule run` settles it"),
        Step::Waiting { until } => {
            format!("the host refused a block, and is asked again from {until} or by `hindlog rule run`")
        }
        Step::Lapsed => "its block has lapsed, and the host lifted it".into(),
        Step::Restored { until } => {
            format!("its block is back on the host {}, after a clock that was ahead had lifted it", lasting(until))
        }
        Step::CarriedOver => "its block is carried over; the old host is left as it was".into(),
        Step::NoHostHook => "nothing is sealed, as the host cannot block peers".into(),
    };
    let record = acted.record.map_or(String::new(), |id| format!(" (record {id:.12})"));
    format!("{}: {what}{record}", acted.outcome.peer)
}
