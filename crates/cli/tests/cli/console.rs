//! The console's guards and numbers. How it looks and works in a browser is checked by `tests/console.py`.

use hindlog::history::{Bucket, Heading, Period};
use hindlog::{BriefCounts, CountsRequest, VerdictCounts};
use hindlog_page::view::ChartRange;
use serde_json::json;

use crate::service::{Response, Service, send};
use crate::support::Sandbox;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

/// A browser that has signed in.
struct Browser<'a> {
    service: &'a Service,
    cookie: String,
}

impl<'a> Browser<'a> {
    fn sign_in(service: &'a Service, token: &str) -> Self {
        let reply = send("POST", &format!("{}/sign-in", service.url), &[FORM], format!("token=+{token}%0A"));
        assert_eq!(reply.status, 303, "{}", reply.text());
        Self { service, cookie: reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into() }
    }

    fn get(&self, path: &str) -> Response {
        send("GET", &format!("{}{path}", self.service.url), &[("cookie", &format!("other=1; {}", self.cookie))], "")
    }

    fn post(&self, path: &str, headers: &[(&str, &str)], fields: &str) -> Response {
        send(
            "POST",
            &format!("{}{path}", self.service.url),
            &[&[FORM, ("cookie", &self.cookie)], headers].concat(),
            fields,
        )
    }

    fn form_token(&self) -> String {
        let page = self.get("/").text();
        format!("form_token={:.64}", page.split_once(r#"name="form_token" value=""#).unwrap().1)
    }
}

#[test]
fn a_form_needs_its_token_its_origin_the_scope_and_a_reason() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let operator = Browser::sign_in(&service, &service.token);
    let reader = Browser::sign_in(&service, &node.token("reader", "read"));
    let block = format!("peer=a&reason=slow&{}", operator.form_token());

    assert_eq!(operator.post("/block", &[], "peer=a&reason=slow").status, 403);
    assert_eq!(operator.post("/block", &[], &format!("peer=a&reason=slow&{}", reader.form_token())).status, 403);
    assert_eq!(reader.post("/block", &[], &format!("peer=a&reason=slow&{}", reader.form_token())).status, 403);
    for elsewhere in [("sec-fetch-site", "same-site"), ("origin", "http://127.0.0.1:1"), ("origin", "null")] {
        assert_eq!(operator.post("/block", &[elsewhere], &block).status, 403);
        assert_eq!(operator.post("/sign-in", &[elsewhere], &format!("token={}", service.token)).status, 403);
    }
    assert_eq!(operator.post("/block", &[], &block.replace("slow", "+")).status, 400);
    assert_eq!(operator.post("/block", &[], &format!("{block}&for=soon")).status, 400);
    node.says("route a", 0);

    let done = operator.post("/block", &[("origin", &service.url)], &block);
    assert_eq!((done.status, done.headers["location"].to_str().unwrap()), (303, "./peer?name=a"));
    assert_eq!(node.json(&["blocks"], 0)["blocks"]["a"]["reason"], "slow");
    let again = operator.post("/block", &[], &format!("{block}&for=1h"));
    assert!(again.status == 409 && again.text().contains("blocked already"));
    assert!(operator.get("/").text().contains("./unblock") && !reader.get("/").text().contains("./unblock"));
}

#[test]
fn only_a_token_that_may_read_opens_the_console_and_its_cookie_opens_nothing_else() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&["--tls-proxy"]);
    let sign_in = |fields: String| send("POST", &format!("{}/sign-in", service.url), &[FORM], fields);
    let pod = node.token("pod", "record,route,operate");
    let refused = sign_in(format!("token={pod}"));
    assert!(refused.status == 403 && !refused.headers.contains_key("set-cookie"));
    assert_eq!(send("GET", &service.url, &[("authorization", &format!("Bearer {pod}"))], "").status, 403);

    for (next, followed) in
        [("./peers?search=a..b", "./peers?search=a..b"), ("//example.org", "./"), ("./..//example.org", "./")]
    {
        let reply = sign_in(format!("token={}&next={next}", service.token));
        assert_eq!(reply.headers["location"], followed);
        assert!(reply.headers["set-cookie"].to_str().unwrap().ends_with("HttpOnly; SameSite=Lax; Secure"));
    }
    let browser = Browser::sign_in(&service, &service.token);
    assert_eq!(browser.get("/v1/records").status, 401);
    for (path, status) in
        [("/", 200), ("/peer?name=nobody", 400), ("/record?id=0123456789", 404), ("/peers?range=1", 400)]
    {
        let reply = browser.get(path);
        assert_eq!((reply.status, reply.headers["cache-control"].to_str().unwrap()), (status, "no-store"));
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert!(reply.text().starts_with("<!DOCTYPE html>"));
    }
    assert_eq!(send("GET", &service.evidence_url, &[("cookie", &browser.cookie)], "").status, 404);
}

#[test]
fn the_first_view_tells_of_a_rule_that_holds_back_and_of_a_failed_verification() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 1", 0);
    node.says("pool set chat a b", 0);
    node.judge("a", "fail", &[]);
    node.judge("b", "fail", &[]);
    let service = node.service(&[]);
    let home = || service.get("/").text();
    crate::servers::eventually(|| home().contains("holds back for the last open member of the pool chat"));

    node.says(&format!("verify --key {}", Sandbox::with_store("stranger").key()), 1);
    node.says("backup copy", 0);
    node.says("--store copy verify", 0);
    assert!(home().contains("never verified in full"));
    node.says("verify", 0);
    assert!(home().contains(", and passed."));
    let database = rusqlite::Connection::open(node.path("store/log.sqlite")).unwrap();
    assert_eq!(database.execute("DELETE FROM lines WHERE key = 3", []).unwrap(), 1);
    node.says("verify", 1);
    assert!(home().contains("the store failed its verification"));
}

#[test]
fn a_long_chat_shows_its_question_a_deal_opens_to_its_steps_and_a_mistyped_id_stays_in_the_search() {
    let node = Sandbox::with_store("gateway");
    let message = |role, content: String| json!({ "role": role, "content": content });
    let mut chat = vec![message("system", "rules ".repeat(2000)); 9];
    chat.push(message("user", "the question".into()));
    let id = node.record(&["--peer", "a", "--input", &json!(chat).to_string(), "--keep"]);
    node.says("rule set --after 1", 0);
    node.says(&format!("verdict record --about {id} --ruling contradicted"), 0);
    let block = node.json(&["blocks"], 0)["blocks"]["a"]["record"].take();
    let deal = node.run(&["deal", "open"]).expect(0).stdout;
    let failed = node.json(&["deal", "step", deal.trim(), "failed"], 0)["id"].take();
    for _ in 0..9 {
        node.run(&["deal", "step", deal.trim(), "completed"]).expect(0);
    }
    let service = node.service(&[]);

    let verdicts = service.get(&format!("/record?id={}", block.as_str().unwrap())).text();
    assert!(verdicts.contains("the question") && verdicts.contains("… 7 earlier") && verdicts.contains("only a part"));
    assert!(service.get("/deals").text().contains(&format!("./record?id={}", failed.as_str().unwrap())));
    assert!(service.get("/records?id=0123456789").text().contains(r#"name="id" value="0123456789""#));
    let listed = service.get("/records").text();
    assert!(["<td>Verdict ", "Request for a verdict", "Block or undo"].iter().all(|what| listed.contains(what)));
}

#[test]
fn what_was_erased_is_gone_from_every_view() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 1", 0);
    let id = node.record(&["--peer", "a", "--input-text", "<b>secret prompt", "--keep", "--label", "customer=secret"]);
    let verdict = json!({ "record": id, "ruling": "fail", "note": "secret note" });
    node.pipe(&["verdict", "record", "-"], verdict.to_string()).expect(0);
    let block = node.json(&["blocks"], 0)["blocks"]["a"]["record"].take();
    let service = node.service(&[]);
    let views = [
        &format!("/record?id={id}"),
        &format!("/record?id={}", block.as_str().unwrap()),
        "/verdicts?peer=A&under=contradicted",
        "/records",
    ];
    assert!(service.get(views[1]).text().contains("&lt;b&gt;secret prompt"));
    assert_eq!(views.map(|view| service.get(view).text().contains("secret")), [true; 4]);
    node.says(&format!("erase {id}"), 0);
    for view in views {
        let reply = service.get(view);
        assert!(reply.status == 200 && !reply.text().contains("secret"), "{view}");
    }
}

#[test]
fn tallies_charts_and_lists_agree_with_counts_through_retraction_and_loss_of_trust() {
    let (gateway, [referee, _]) = Sandbox::with_referees();
    let verdicts = ["pass", "fail", "fail", "inconclusive"].map(|ruling| gateway.judge("a", ruling, &[]));
    for ruling in ["contradicted", "corroborated"] {
        gateway.receive(&referee.issue(&gateway.ask_about("r1", "a"), ruling));
    }
    let agree = |contradicted: u64, not_counted: u64| {
        let node = gateway.node();
        let counts = node.counts(None, Period::default()).unwrap();
        let brief = node.count(&CountsRequest { no_ids: true, ..Default::default() }).unwrap().verdicts;
        assert!(matches!(brief, VerdictCounts::Brief(brief) if brief == BriefCounts::from(&counts)));
        let peer = "a".parse().unwrap();
        let tally = node.tallies().unwrap()["a"];
        assert_eq!((tally[Heading::Contradicted], tally[Heading::NotCounted]), (contradicted, not_counted));
        let buckets = Bucket::ALL.iter().map(|bucket| (Heading::from(*bucket), counts.peers["a"][*bucket].0.clone()));
        let apart = counts.not_counted.iter().map(|verdict| verdict.verdict_capsule_id).collect();
        for (heading, ids) in buckets.chain([(Heading::NotCounted, apart)]) {
            let listed = node.views().verdicts(&peer, heading, None).unwrap().items;
            assert_eq!(Vec::from_iter(listed.iter().rev().map(|verdict| verdict.id)), ids, "{heading}");
            assert_eq!(tally[heading], ids.len() as u64);
            for range in ChartRange::ALL {
                let bars = node.views().peer(&peer, range).unwrap().row.chart.bars;
                assert_eq!(bars.iter().map(|bar| bar.tally[heading]).sum::<u64>(), tally[heading]);
            }
        }
    };
    agree(3, 0);
    gateway.says(&format!("verdict retract {} --reason x", verdicts[1]["verdict_capsule_id"].as_str().unwrap()), 0);
    agree(2, 1);
    gateway.says("peer remove r1", 0);
    agree(1, 3);
    gateway.says("verify", 0);
    gateway.says("reindex", 0);
    gateway.says(&format!("peer add r1 {}", referee.key()), 0);
    agree(2, 1);
}
