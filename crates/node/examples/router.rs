//! A router that seals each request, judges each answer, and stops using a provider that keeps getting it wrong.
//!
//!     cargo run -p hindlog --example router

use hindlog::history::{Bucket, Period, Rule, Ruling, Subject};
use hindlog::{Action, Init, Location, Name, Node};

const PROVIDERS: [&str; 3] = ["provider-a", "provider-b", "provider-c"];

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    // A real router calls `Node::open(&Location::find(None)?)` once, and clones the node into each thread.
    let folder = tempfile::tempdir()?;
    let location = Location { store: folder.path().join("store"), state: folder.path().join("state") };
    let node = Node::init(&location, Init::default())?;

    // The router is its own judge, so it lets one referee meet the rule.
    let three = Rule::parse_setting("3")?;
    node.set_rule(Some(&Rule { per_referee: Some(three), ..Rule::new(three) }))?;

    for number in 0..12 {
        let open = node.route(PROVIDERS)?;
        let provider = open.iter().cycle().nth(number).ok_or("every provider is blocked")?;
        serve(&node, &provider.parse()?, number)?;
    }

    for (provider, buckets) in &node.counts(None, Period::default())?.peers {
        let [right, wrong] = [Bucket::Corroborated, Bucket::Contradicted].map(|bucket| buckets[bucket].0.len());
        println!("{provider}: {right} corroborated, {wrong} contradicted");
    }
    assert_eq!(node.route(PROVIDERS)?, ["provider-a", "provider-c"]);

    node.unblock(&"provider-b".parse()?)?;
    println!("after the undo, requests go to {:?}", node.route(PROVIDERS)?);
    Ok(())
}

/// Asks `provider` to double a number, seals the exchange, and judges the answer.
fn serve(node: &Node, provider: &Name, number: usize) -> Result<()> {
    let answer = number * 2 + usize::from(&**provider == "provider-b");
    let input = Some(number.into());
    let output = Some(answer.into());
    let sealed =
        node.record(Action { peer: Some(provider.clone()), input, output, ..Action::new("double".parse()?) })?;

    let bucket = if answer == number * 2 { Bucket::Corroborated } else { Bucket::Contradicted };
    let judged = Subject { peer: provider.to_string(), record: sealed.id };
    let judgment = node.prepare_judgment(&[judged], &Ruling::new(bucket, provider), None)?;
    for acted in node.record_verdicts(&[judgment])?.iter().flat_map(|taken| &taken.outcomes) {
        println!("request {number}: {}", serde_json::to_string(acted)?);
    }
    Ok(())
}
