//! What happens on the tour. The text explains; every result comes from a command.

use anyhow::{Context as _, Result, ensure};

use super::stage::Stage;
use crate::Exit;

pub const PAGE: &str = "history.html";
pub const SHARED_PAGE: &str = "shared.html";
const PROVIDERS: &str = "provider-a provider-b provider-c";
/// The provider that the referees contradict.
const FAULTY: &str = "provider-b";

pub fn tell(stage: &mut Stage<'_>) -> Result<()> {
    let faulty_record = record(stage)?;
    judge(stage, &faulty_record)?;
    act(stage)?;
    let_a_stranger_check(stage)?;
    stage.chapter(
        "7. How far does the loop close?",
        "The gateway logged each step with the earlier ones that it drew on. HALO reads the loop from those links.",
    );
    stage.run("--store gateway halo report gateway")?;
    stage.chapter("8. Look at it", "One web page shows all of this. It needs no network and no scripts.");
    stage.run(&format!("--store gateway page -o {PAGE}"))?;
    share(stage)
}

fn share(stage: &mut Stage<'_>) -> Result<()> {
    stage.chapter(
        "9. Prove it to someone who has installed nothing",
        "One file holds the block, its verdicts and the judged call, and no other call. It checks itself in a browser.",
    );
    let why: serde_json::Value =
        serde_json::from_str(&stage.run(&format!("--store gateway --json why {FAULTY} > why.json"))?)?;
    let block = why["blocks"][0]["record"].as_str().context("there is no block")?;
    stage.run(&format!("--store gateway share {block:.12} --reveal input,output,peer -o {SHARED_PAGE}"))?;
    stage.run(&format!("verify {SHARED_PAGE} --key gateway.pem")).map(drop)
}

/// Gives the start of the id of the record that the referees will contradict.
fn record(stage: &mut Stage<'_>) -> Result<String> {
    stage.chapter(
        "1. Set up",
        "A gateway trusts two referees. Its operator opts in: two contradictions among a provider's last 20 \
         verdicts stop it, unless it is the last one open.",
    );
    stage.run("--store gateway init --name gateway")?;
    for referee in ["referee-1", "referee-2"] {
        stage.run(&format!("--store {referee} init --name {referee} > {referee}.txt"))?;
        stage.run(&format!("--store {referee} key --pem > {referee}.pem"))?;
        stage.run(&format!("--store gateway peer add {referee} {referee}.pem"))?;
    }
    stage.run("--store gateway rule set --after 2 --of-last 20")?;
    stage.run(&format!("--store gateway pool set chat {PROVIDERS}"))?;

    stage.chapter(
        "2. Route and record",
        "Each call is sealed. Its prompt, its answer and the provider's name enter the log only as salted commitments.",
    );
    step(stage, "monday", "observe", "a user asks for 6 x 7", "")?;
    let mut faulty_record = String::new();
    for provider in stage.run(&format!("--store gateway route {PROVIDERS}"))?.lines() {
        let answer = if provider == FAULTY { 41 } else { 42 };
        let id = stage.run(&format!(
            "--store gateway record --action chat --peer {provider} --input '\"6 x 7\"' --output {answer} --keep"
        ))?;
        if provider == FAULTY {
            faulty_record = format!("{id:.12}");
        }
    }
    step(stage, "monday", "act", "asked three providers", "--trigger request --uses e1")?;
    stage.run("--store gateway checkpoint")?;
    Ok(faulty_record)
}

fn judge(stage: &mut Stage<'_>, record: &str) -> Result<()> {
    stage.chapter("3. Judge", "A verdict counts only if it verifies, if this node asked for it, and once.");
    let ask = |referee| format!("--store gateway verdict ask --referee {referee} --about {FAULTY}={record} > ask.json");
    stage.run(&ask("referee-1"))?;
    contradict(stage, "referee-1", "ask.json")?;
    stage.chapter("The same referee rules on the same record again", "");
    contradict(stage, "referee-1", "ask.json")?;
    stage.chapter("A rival asks for a verdict of its own, and slips it to the gateway", "");
    stage.run("--store rival init --name rival > rival.txt")?;
    stage.run("--store rival peer add referee-2 referee-2.pem")?;
    let other = stage.run("--store rival record --action chat --peer provider-a")?;
    stage.run(&format!(
        "--store rival verdict ask --referee referee-2 --about provider-a={other:.12} > rival-ask.json"
    ))?;
    contradict(stage, "referee-2", "rival-ask.json")?;
    stage.chapter("The second referee answers the gateway's own ask", "");
    stage.run(&ask("referee-2"))?;
    contradict(stage, "referee-2", "ask.json")?;
    stage.run("--store gateway counts").map(drop)
}

fn contradict(stage: &mut Stage<'_>, referee: &str, ask: &str) -> Result<()> {
    stage.run(&format!("--store {referee} verdict issue {ask} --ruling contradicted > verdict.json"))?;
    stage.run("--store gateway verdict receive verdict.json").map(drop)
}

fn act(stage: &mut Stage<'_>) -> Result<()> {
    stage.chapter("4. The History shapes the next act", "The block is a sealed record, which names nobody in clear.");
    stage.run("--store gateway blocks")?;
    stage.run(&format!("--store gateway why {FAULTY}"))?;
    step(stage, "monday", "outcome", "two referees contradicted one answer", "--about e2 --uses e2")?;
    step(stage, "monday", "remember", "one provider was contradicted twice", "--uses e3")?;
    step(
        stage,
        "monday",
        "revise",
        "the rule dropped it",
        "--target routing --made-by agent --governance bounded --uses e4",
    )?;
    let open = stage.run(&format!("--store gateway route {PROVIDERS}"))?;
    ensure!(!open.contains(FAULTY), "the tour stops: the rule did not block {FAULTY}");
    step(stage, "tuesday", "act", "probed the providers that are left", "--trigger self --uses e4,e5")?;

    stage.chapter("5. Undo", "The operator has the last word. Only new work can block the provider again.");
    stage.run(&format!("--store gateway unblock {FAULTY} --reason 'they rolled back'"))?;
    stage.run("--store gateway rule run")?;
    stage.run(&format!("--store gateway route {PROVIDERS}")).map(drop)
}

fn let_a_stranger_check(stage: &mut Stage<'_>) -> Result<()> {
    stage.chapter(
        "6. A stranger checks the history",
        "The history card holds checkpoints and proofs, and no record. Checking it takes no store, only the public key.",
    );
    stage.run("--store gateway key --pem > gateway.pem")?;
    let request = r#"{"subject":{"checkpoints":null},"coverage":{"min_freshness":1},"derivation":"history_card/1"}"#;
    stage.write("request.json", request)?;
    let reply: serde_json::Value =
        serde_json::from_str(&stage.run("--store gateway answer < request.json > card.json")?)?;
    stage.run("verify card.json --key gateway.pem --request request.json")?;

    stage.chapter("One letter of the card is changed", "");
    let card = reply["artifact"].as_str().context("the reply holds no card")?;
    let old = card.get(card.len() / 2..).and_then(|rest| rest.get(..16)).context("the card is too short")?;
    let new = format!("{}{}", if old.starts_with('A') { 'B' } else { 'A' }, &old[1..]);
    stage.tamper("card.json", "tampered.json", old, &new)?;
    stage.expect(Exit::Failed, "verify tampered.json --key gateway.pem --request request.json").map(drop)
}

/// Logs one of the gateway's steps as a HALO event.
fn step(stage: &mut Stage<'_>, session: &str, kind: &str, summary: &str, more: &str) -> Result<()> {
    let line = format!(
        "--store gateway halo log --agent gateway --session {session} --kind {kind} --summary '{summary}' {more}"
    );
    stage.run(line.trim_end()).map(drop)
}
