//! What happens on the tour. The text explains; every result comes from a command.

use anyhow::{Context as _, Result, ensure};

use super::stage::Stage;
use super::traffic::{BUSY, Day, FAULTY, STEADY};

pub const PAGE: &str = "history.html";
pub const SHARED_PAGE: &str = "shared.html";

pub fn tell(stage: &mut Stage<'_>) -> Result<()> {
    let providers = [BUSY, FAULTY, STEADY].join(" ");

    stage.chapter(
        "1. A gateway chooses a rule",
        "It will stop using a provider that gets 3 of its last 20 answers wrong, unless no other is left.",
    );
    stage.run("init --name gateway")?;
    stage.run("rule set --after 3 --of-last 20")?;
    stage.run(&format!("pool set chat {providers}"))?;

    stage.chapter(
        "2. Monday: uneven traffic",
        &format!(
            "Each call is signed into the log, and a test suite judges the answers. {BUSY} has ten times the traffic,\n\
             and so the most wrong answers. They are far apart, so the rule leaves it alone.\n\
             The verdicts are \"issued\" because the gateway made them itself, and asked no outside referee."
        ),
    );
    let monday = Day::healthy("monday");
    stage.write("monday.jsonl", &monday.calls(), 1)?;
    stage.write("monday.csv", &monday.results(), 2)?;
    seal(stage, &monday)?;
    stage.run("counts")?;

    stage.chapter(
        "3. Tuesday: a provider goes bad",
        &format!("{FAULTY} now gets every third answer wrong. The rule blocks it, and the block is signed too."),
    );
    let tuesday = Day::faulty("tuesday");
    stage.write("tuesday.jsonl", &tuesday.calls(), 0)?;
    stage.write("tuesday.csv", &tuesday.results(), 0)?;
    seal(stage, &tuesday)?;
    let open = stage.run(&format!("route {providers}"))?;
    ensure!(open.lines().eq([BUSY, STEADY]), "the tour stops: the rule should have blocked {FAULTY} alone");

    stage.chapter("4. Why?", "The block opens to its verdicts, and each verdict to the prompt and the answer.");
    stage.run(&format!("why {FAULTY}"))?;
    let why: serde_json::Value = serde_json::from_str(&stage.ask(&format!("--json why {FAULTY}"))?)?;
    let block = why["blocks"][0]["record"].as_str().context("there is no block")?;

    stage.chapter("5. The undo", "The operator has the last word. Only new work can block the provider again.");
    stage.run(&format!("unblock {FAULTY} --reason 'they rolled back'"))?;
    stage.run(&format!("route {providers}"))?;
    stage.run(&format!("page -o {PAGE}"))?;

    stage.chapter(
        "6. A file for the auditor",
        "It proves the block, its verdicts and those three calls, and shows no other call. It checks itself in a browser.",
    );
    stage.run(&format!("share {block:.12} --reveal input,output,peer -o {SHARED_PAGE}"))?;
    stage.run("key --pem > gateway.pem")?;
    stage.run(&format!("verify {SHARED_PAGE} --key gateway.pem | head -n 1")).map(drop)
}

fn seal(stage: &mut Stage<'_>, day: &Day) -> Result<()> {
    stage.run(&format!("record {}.jsonl | tail -n 1", day.name))?;
    stage.run(&format!("verdict record {}.csv --grader arithmetic | tail -n 1", day.name)).map(drop)
}
