//! The operator's API.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::servers::eventually;
use crate::service::send;
use crate::support::Sandbox;

const ROUTES: [(&str, &str, &str); 16] = [
    ("record", "POST", "/v1/records"),
    ("record", "POST", "/v1/events"),
    ("record", "POST", "/v1/traces"),
    ("judge", "POST", "/v1/verdicts"),
    ("route", "GET", "/v1/route?peer=a"),
    ("route", "GET", "/v1/blocks"),
    ("route", "PUT", "/v1/pools/chat"),
    ("read", "GET", "/v1/counts"),
    ("read", "GET", "/v1/records"),
    ("read", "GET", "/v1/records/0123456789ab"),
    ("read", "GET", "/v1/why/a"),
    ("read", "GET", "/v1/halo/report"),
    ("read", "GET", "/v1/status"),
    ("read", "GET", "/metrics"),
    ("operate", "POST", "/v1/blocks"),
    ("operate", "DELETE", "/v1/blocks/a"),
];

#[test]
fn each_route_needs_its_own_scope_and_the_evidence_port_has_none_of_them() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let described = service.get("/openapi.json").json(200);
    let operations =
        described["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    assert_eq!(operations.filter(|operation| operation.get("security").is_some()).count(), ROUTES.len());
    for scope in ["record", "route", "judge", "read", "operate"] {
        let bearer = format!("bearer {}", node.token(scope, scope));
        for (needed, method, path) in ROUTES {
            let status = send(method, &format!("{}{path}", service.url), &[("authorization", &bearer)], "").status;
            assert_eq!((status == 403, status == 401), (scope != needed, false), "{scope}: {method} {path}");
        }
    }
    let nearly = format!("Bearer {}x", &service.token[..service.token.len() - 1]);
    for (_, method, path) in ROUTES {
        for headers in [&[][..], &[("authorization", &*nearly)], &[("authorization", &*service.token)]] {
            let refused = send(method, &format!("{}{path}", service.url), headers, "");
            assert_eq!((refused.status, refused.headers["www-authenticate"].to_str().unwrap()), (401, "Bearer"));
        }
        let bearer = format!("Bearer {}", service.token);
        assert_eq!(
            send(method, &format!("{}{path}", service.evidence_url), &[("authorization", &bearer)], "").status,
            404
        );
    }
}

#[test]
fn a_token_is_stored_as_a_hash_and_is_refused_as_soon_as_it_is_revoked() {
    let node = Sandbox::with_store("gateway");
    let mut service = node.service(&[]);
    service.token =
        node.json(&["token", "create", "pods", "--scope", "record,route"], 0)["token"].as_str().unwrap().into();
    assert_eq!(service.get("/v1/route?peer=a").status, 200);
    assert!(!node.files_hold_any(&[&service.token[service.token.len() - 40..]]));
    assert_eq!(node.json(&["token", "list"], 0)["tokens"][0]["scopes"], json!(["record", "route"]));
    assert!(node.run(&["token", "create", "Pods", "--scope", "all"]).error_line(1).contains("already"));
    node.run(&["token", "revoke", "pods"]).expect(0);
    assert_eq!(service.get("/v1/route?peer=a").status, 401);
    node.run(&["token", "revoke", "pods"]).expect(2);
}

#[test]
fn off_loopback_the_api_needs_tls_or_a_proxy() {
    let node = Sandbox::with_store("gateway");
    let refusal = node.run(&["serve", "--listen", "127.0.0.1:0", "--api", "0.0.0.0:0"]).error_line(2);
    assert!(refusal.contains("--tls-cert") && refusal.contains("--tls-proxy"), "{refusal}");
    let not_a_certificate = ["--tls-cert", "store/settings.json", "--tls-key", "store/key.pem"];
    let refusal = node.run(&[&["serve", "--api", "127.0.0.1:0"], &not_a_certificate[..]].concat()).error_line(2);
    assert!(refusal.contains("store/settings.json"), "{refusal}");
}

#[test]
fn a_bad_item_fails_alone_in_every_form_of_body_and_a_retry_seals_nothing() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let items = [
        json!({"action": "chat", "once": "a", "colour": 1}),
        json!({"peer": "no action"}),
        json!({"action": "chat", "once": "b", "input": "NaN"}),
    ];
    let first = service.post("/v1/records", json!(items)).json(207);
    assert!(first["results"][1]["error"].as_str().unwrap().contains("`action` is missing"));
    assert!(first["warnings"][0].as_str().unwrap().contains("colour"));
    let lines = format!("{}\r\n{{not json\r\n{}\r\n", items[0], items[2].to_string().replace("\"NaN\"", "NaN"));
    for again in [service.post("/v1/records", lines), service.post("/v1/records", format!("{:#}", json!(items)))] {
        let again = again.json(207);
        for place in [0, 2] {
            assert_eq!(again["results"][place]["id"], first["results"][place]["id"]);
            assert_eq!(again["results"][place]["repeated"], true);
        }
    }
    assert_eq!(
        service.post("/v1/records", items[2].to_string().replace(',', ",\n ")).json(200)["results"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(service.post("/v1/records", "[]").json(200), json!({"results": []}));
    for (body, status) in
        [("".into(), 400), ("hello".into(), 400), ("{}\n".repeat(10_001), 413), (" ".repeat(33 << 20), 413)]
    {
        assert!(service.post("/v1/records", body).json(status)["error"].is_string());
    }
    assert_eq!(node.json(&["status"], 0)["records"], 2);

    let events = json!([
        {"id": "a", "kind": "observe", "summary": "saw", "agent": "helper"},
        {"id": "b", "kind": "outcome", "summary": "of nothing", "about": "e9", "agent": "helper"},
        {"kind": "remember", "summary": "kept", "uses": ["a"], "agent": "helper"},
    ]);
    let results = service.post("/v1/events", events).json(207)["results"].clone();
    assert_eq!([&results[0]["id"], &results[1]["id"], &results[2]["id"]], [&json!("e1"), &Value::Null, &json!("e2")]);
    assert_eq!(service.get("/v1/halo/report").json(200), node.json(&["halo", "report"], 0));
}

#[test]
fn each_result_stands_in_its_items_place_or_nothing_is_sealed() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let good = r#"{"action": "chat"}"#;
    for (body, sealed) in [
        (
            format!(r#"[null, {good}, -1.5e3, "text", [], {good}, true]"#),
            &[false, true, false, false, false, true, false][..],
        ),
        (format!("{{\"action\": \"cut\",\n{good}\n{good}"), &[false, true, true]),
        ("{\"action\":\n\"chat\"\n, \"peer\": \"a\"}".into(), &[true]),
        (format!("{0:#}\n{0:#}", json!({"action": "chat"})), &[true, true]),
    ] {
        let reply: Value = serde_json::from_slice(&service.post("/v1/records", &body).body).unwrap();
        let results = reply["results"].as_array().unwrap();
        assert_eq!(Vec::from_iter(results.iter().map(|result| result["id"].is_string())), sealed, "{body}");
    }
    for (path, body) in
        [("", format!("[{good}, {good}")), ("", format!("[{good} {good}]")), ("?keep=true", good.into())]
    {
        service.post(&format!("/v1/records{path}"), body).json(400);
    }
    assert_eq!(node.json(&["status"], 0)["records"], 7);
}

#[test]
fn the_loop_closes_over_http_and_the_replies_are_the_commands() {
    const ARN: &str = "arn:aws:bedrock:eu:1:profile/größe 1";
    const ARN_IN_URL: &str = "arn:aws:bedrock:eu:1:profile/gr%C3%B6%C3%9Fe%201";
    let node = Sandbox::with_store("gateway");
    node.run(&["rule", "set", "--after", "1"]).expect(0);
    let service = node.service(&[]);
    let action = json!({"action": "chat", "peer": ARN, "output": 41, "keep": true, "labels": {"request": "r=1"}});
    let id = service.post("/v1/records", action).json(200)["results"][0]["id"].as_str().unwrap().to_owned();
    service.post("/v1/records", json!({"action": "chat", "peer": "b"})).json(200);
    let pool = json!({"peers": [ARN, "b"]}).to_string();
    assert_eq!(service.send("PUT", "/v1/pools/team/chat", &[], pool).json(200)["name"], "team/chat");
    let tag = service.get("/v1/blocks").headers["etag"].to_str().unwrap().to_owned();
    assert_eq!(service.send("GET", "/v1/blocks", &[("if-none-match", &format!("W/{tag}"))], "").status, 304);

    let judged = service.post("/v1/verdicts", json!({"request": "r=1", "ruling": "fail"})).json(200);
    assert!(judged["results"][0]["id"].is_string());
    assert_eq!(service.get(&format!("/v1/route?peer={ARN_IN_URL}&peer=b")).json(200), json!({"peers": ["b"]}));
    assert_eq!(service.send("GET", "/v1/blocks", &[("if-none-match", &tag)], "").json(200), node.json(&["blocks"], 0));
    node.run(&["checkpoint"]).expect(0);
    for (path, command) in [
        ("/v1/counts".into(), vec!["counts"]),
        ("/v1/counts?no_ids=true&peer=b".into(), vec!["counts", "b", "--no-ids"]),
        ("/v1/records?label=request%3Dr%3D1&since=1h".into(), vec!["list", "--label", "request=r=1"]),
        ("/v1/records?limit=1&type=action".into(), vec!["list", "--limit", "1", "--type", "action"]),
        (format!("/v1/records/{id}"), vec!["show", &id]),
    ] {
        assert_eq!(service.get(&path).json(200), node.json(&command, 0), "{path}");
    }
    assert_eq!(service.get(&format!("/v1/why/{ARN_IN_URL}")).json(200)["blocked"], true);
    for mistaken in
        ["/v1/records?per=a", "/v1/records?peer=", "/v1/records?peer=b&peer=c", "/v1/route", "/v1/counts?from=x"]
    {
        assert!(service.get(mistaken).json(400)["error"].is_string(), "{mistaken}");
    }

    let undo = format!("/v1/blocks/{ARN_IN_URL}?reason=rolled+back");
    assert_eq!(service.send("DELETE", &undo, &[], "").json(200)["outcomes"][0]["outcome"], "unblocked");
    assert_eq!(service.send("DELETE", &undo, &[], "").status, 404);
    assert!(node.run(&["why", ARN]).expect(0).stdout.contains("rolled back"));
    assert_eq!(service.post("/v1/blocks", json!({"peer": "b", "duration": "30m"})).status, 400);
    service.post("/v1/blocks", json!({"peer": "b", "for": "30m", "reason": "slow"})).json(200);
    assert!(node.json(&["blocks"], 0)["blocks"]["b"]["until"].is_string());
    let pod = format!("Bearer {}", node.token("pod", "route"));
    let seen_by_pod = send("GET", &format!("{}/v1/blocks", service.url), &[("authorization", &pod)], "").text();
    assert!(
        service.get("/v1/blocks").text().contains("slow")
            && seen_by_pod.contains("until")
            && !seen_by_pod.contains("slow")
    );
}

#[test]
fn clients_at_once_each_get_their_own_record() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let ids: BTreeSet<String> = thread::scope(|scope| {
        let client = || {
            let seal =
                |_| service.post("/v1/records", json!({"action": "chat"})).json(200)["results"][0]["id"].to_string();
            Vec::from_iter((0..10).map(seal))
        };
        let clients = Vec::from_iter((0..24).map(|_| scope.spawn(client)));
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let listed = node.json(&["list", "--all"], 0);
    assert_eq!(ids.len(), 240);
    assert_eq!(ids, listed["records"].as_array().unwrap().iter().map(|record| record["id"].to_string()).collect());
}

/// Sends a request's head, and returns the connection once the server has asked for the body.
fn begin_post(url: &str, token: &str, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let headers =
        format!("host: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\nexpect: 100-continue");
    write!(stream, "POST /v1/records HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    stream
}

#[test]
fn when_the_bodies_in_hand_fill_the_budget_a_client_is_told_to_come_back() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let long = json!({"action": "chat", "input": "x".repeat(1 << 20)});
    let mut uploads = [(); 8].map(|()| begin_post(&service.url, &service.token, 32 << 20));
    service.post("/v1/records", &long).json(200);
    uploads.iter_mut().for_each(|upload| upload.write_all(&vec![b' '; (32 << 20) - 1000]).unwrap());
    eventually(|| {
        uploads.iter_mut().for_each(|upload| upload.write_all(b" ").unwrap());
        let reply = service.post("/v1/records", &long);
        reply.status == 503 && reply.headers["retry-after"] == "1"
    });
    service.post("/v1/blocks", json!({"peer": "a"})).json(200);
    drop(uploads);
    eventually(|| service.post("/v1/records", &long).status == 200);
    assert_eq!(service.post("/v1/records", format!("[{}0]", "0,".repeat(5 << 20))).status, 413);
    assert!(
        service.get("/metrics").text().contains("hindlog_failed_requests_total{route=\"/v1/records\",code=\"503\"}")
    );
}

#[test]
fn a_request_in_hand_is_finished_after_sigterm() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let body = json!({"action": "chat"}).to_string();
    let mut stream = begin_post(&service.url, &service.token, body.len());
    service.signal(Signal::TERM);
    eventually(|| TcpStream::connect(service.url.trim_start_matches("http://")).is_err());
    stream.write_all(body.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert_eq!(service.exit_status(), Some(0));
    assert_eq!(node.json(&["status"], 0)["records"], 1);
}

#[test]
fn the_number_of_series_does_not_grow_with_the_peers() {
    let node = Sandbox::with_store("gateway");
    let service = node.service(&[]);
    let call = |number| json!({"action": "chat", "peer": format!("p{number}"), "labels": {"request": number}});
    service.post("/v1/records", Value::from_iter((0..210).map(call))).json(200);
    service
        .post("/v1/verdicts", Value::from_iter((0..210).map(|number| json!({"request": number, "ruling": "pass"}))))
        .json(200);
    let page = service.get("/metrics").text();
    assert_eq!(page.lines().filter(|line| line.starts_with("hindlog_verdicts{")).count(), 201 * 4);
    assert!(page.contains("hindlog_verdicts{peer=\"(others)\",ruling=\"corroborated\"} 10\n"), "{page}");
}

#[test]
fn follow_prints_the_newest_records_and_then_each_new_one_that_is_selected() {
    let node = Sandbox::with_store("gateway");
    node.record(&["--status", "failed"]);
    let newest = node.record(&["--status", "failed"]);
    let arguments = ["--json", "list", "--follow", "--limit", "1", "--status", "failed"];
    let mut follower = node.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next_id = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["id"].clone();
    assert_eq!(next_id(), newest);
    node.record(&["--status", "ok"]);
    node.run(&["checkpoint"]).expect(0);
    let later = node.record(&["--status", "failed"]);
    assert_eq!(next_id(), later);
    drop(lines);
    node.record(&["--status", "failed"]);
    assert!(follower.wait().unwrap().success());
}
