//! The MCP server over standard input and output, and its plain HTTP routes.

mod messages;

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::halo::{cases, with_loop};
use crate::support::Sandbox;

struct Server {
    process: Child,
    output: BufReader<ChildStdout>,
    sent: u64,
}

impl Server {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::start_with(sandbox, flags, "")
    }

    fn start_with(sandbox: &Sandbox, flags: &[&str], halo_token: &str) -> Self {
        let mut command = sandbox.command(&[&["mcp"], flags].concat());
        command.env("HALO_TOKEN", halo_token);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process, sent: 0 }
    }

    fn connect(sandbox: &Sandbox, flags: &[&str], client: &str) -> Self {
        let mut server = Self::start(sandbox, flags);
        let client = json!({ "name": client, "version": "1" });
        server.send("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
        assert_eq!(server.receive()["result"]["serverInfo"]["name"], "HALO");
        server.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    fn write(&mut self, message: Value) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.write(json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }));
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Whether the result is an error, and its text.
    fn result(&mut self) -> (bool, String) {
        let result = self.receive()["result"].take();
        let text = &result["content"][0]["text"];
        assert!(result.get("structuredContent").is_none_or(|structured| *structured == json!({ "result": text })));
        (result["isError"] == true, text.as_str().unwrap().into())
    }

    fn call(&mut self, tool: &str, arguments: Value) -> (bool, String) {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }));
        self.result()
    }

    #[track_caller]
    fn json(&mut self, tool: &str, arguments: Value) -> Value {
        let (is_error, text) = self.call(tool, arguments);
        let reply: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(is_error, reply.get("error").is_some(), "{text}");
        reply
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// Whether `whole` has every member of `part`, at any depth.
fn has(whole: &Value, part: &Value) -> bool {
    part.as_object().map_or(whole == part, |members| members.iter().all(|(name, value)| has(&whole[name], value)))
}

#[test]
fn the_reference_servers_calls_get_its_replies_and_leave_its_rows() {
    for case in cases("halo/logging.json") {
        let (sandbox, input) = (Sandbox::with_store("node"), &case["input"]);
        let [agent, client] = ["server_agent", "client"].map(|name| input[name].as_str().unwrap());
        let mut server = Server::connect(&sandbox, &["--agent", agent], client);
        let mut spellings = std::collections::HashMap::new();
        for (call, expect) in
            input["calls"].as_array().unwrap().iter().zip(case["expect"]["results"].as_array().unwrap())
        {
            // HALO takes a name in another letter case for another agent, and this server does not.
            if let Some(agent) = call["arguments"]["agent"].as_str().map(str::trim)
                && *spellings.entry(agent.to_lowercase()).or_insert(agent) != agent
            {
                continue;
            }
            let (is_error, text) = server.call(call["tool"].as_str().unwrap(), call["arguments"].clone());
            let reply: Value = serde_json::from_str(&text).unwrap_or_default();
            let fits = match expect["status"].as_str().unwrap() {
                "stored" => !is_error && has(&reply, &expect["reply"]),
                "refused" => is_error && (&reply["reason"], &reply["ids"]) == (&expect["reason"], &expect["ids"]),
                "invalid" => is_error,
                _ if expect["lines"] == json!([]) => !is_error && text == "No events were found.",
                _ => !is_error && text.split('\n').collect::<Value>() == expect["lines"],
            };
            assert!(fits, "{call} gave {text}, and not {expect}");
        }
        let (events, rows) = (sandbox.json(&["halo", "list", "--all"], 0)["events"].take(), &case["expect"]["rows"]);
        assert_eq!(events.as_array().unwrap().len(), rows.as_array().unwrap().len());
        for (event, mut row) in events.as_array().unwrap().iter().zip(rows.as_array().unwrap().clone()) {
            row["id"] = format!("e{}", row["seq"].take()).into();
            row["uses"] = serde_json::from_str(row["uses"].as_str().unwrap()).unwrap();
            assert!(has(event, &row), "{event} is not {row}");
        }
        sandbox.run(&["checkpoint"]);
        sandbox.run(&["verify"]).expect(0);
    }
}

#[test]
fn an_unknown_method_before_the_handshake_gets_an_error() {
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::start(&sandbox, &[]);
    server.send("server/unheard-of", json!({}));
    assert!(server.receive()["error"]["code"].is_i64());
    let client = json!({ "name": "late", "version": "1" });
    server.send("initialize", json!({ "protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client }));
    assert_eq!(server.receive()["result"]["protocolVersion"], "2024-11-05");
}

#[test]
fn a_batch_is_whole_safe_to_retry_searchable_and_can_be_retracted() {
    let sandbox = with_loop();
    let mut server = Server::connect(&sandbox, &[], "demo");
    let batch = |about: &str| {
        json!({ "session": "day-four", "once": "turn-1", "events": [
            { "id": "a", "kind": "act", "summary": "brewed", "trigger": "request", "uses": ["e2"] },
            { "kind": "outcome", "summary": "thanked", "about": about, "use": ["a"] },
        ]})
    };
    assert_eq!(server.json("halo_batch", batch("b"))["reason"], "about_not_an_act");
    let (first, again) = (server.json("halo_batch", batch("a")), server.json("halo_batch", batch("a")));
    assert!(has(&first["events"][1], &json!({ "id": "e10", "session": "day-four", "repeated": null })), "{first}");
    assert!(first["events"][1]["warnings"][0].as_str().unwrap().starts_with("\"use\" was ignored"));
    assert!(has(&again["events"][1], &json!({ "id": "e10", "repeated": true })), "{again}");

    assert!(server.json("halo_retract", json!({ "id": "e10", "agent": "other" }))["error"].is_string());
    assert_eq!(server.json("halo_retract", json!({ "id": "e10" }))["note"], "Retracted e10.");
    let mut trace = |arguments| server.call("halo_trace", arguments).1;
    assert_eq!(trace(json!({ "limit": "1", "kind": "" })), "e10 [day-four] outcome: thanked {about=e9, retracted}");
    assert_eq!(
        trace(json!({ "search": "TEA", "before": "e4", "limit": 1 })),
        "e2 [day-one] remember: tea, no milk (uses e1)"
    );

    let late = json!({ "summary": "x", "session": "s", "ts": "2001-01-01T00:00:00Z", "uses": "[\"e1\"]" });
    assert_eq!(server.json("halo_recall", late)["warnings"].as_array().unwrap().len(), 1);
    assert_eq!(server.call("halo_trace", json!({ "until": "2002-01-01" })).1, "No events were found.");
    assert!(
        server.json("halo_observe", json!({ "summary": "x".repeat(70_000) }))["error"]
            .as_str()
            .unwrap()
            .contains("at most")
    );
    server.send("tools/call", json!({ "name": "halo_observe", "arguments": { "summary": "x".repeat(5 << 20) } }));
    assert!(server.receive()["error"].is_object());
    assert!(server.call("halo_report", json!({})).1.contains("supports L5"));
}

#[test]
fn an_agent_reads_its_history_before_it_acts() {
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::connect(&sandbox, &[], "gateway");
    let record =
        server.json("history_record", json!({ "action": "chat", "peer": "a", "input": { "t": 0.7 } }))["id"].take();
    let about = format!("a={}", record.as_str().unwrap());
    sandbox.run(&["verdict", "record", "--about", &about, "--ruling", "contradicted:a"]).expect(0);
    sandbox.run(&["block", "a"]).expect(0);
    assert_eq!(server.json("history_counts", json!({}))["peers"]["a"]["contradicted"]["count"], 1);
    assert_eq!(
        server.json("history_route", json!({ "peers": ["a", "b"] })),
        json!({ "allowed": ["b"], "blocked": ["a"] })
    );
    server.json("halo_observe", json!({ "summary": "a is blocked", "cites": [record] }));
    assert_eq!(sandbox.json(&["halo", "list"], 0)["events"][0]["cites"], json!([record]));
}

#[test]
fn four_servers_with_eight_calls_in_flight_lose_and_refuse_nothing() {
    let sandbox = Sandbox::with_store("node");
    let drive = |name: usize| {
        let mut server = Server::connect(&sandbox, &[], "shared");
        let (mut ids, calls) = (Vec::new(), 64);
        for turn in 0..calls + 8 {
            if turn >= 8 {
                let (is_error, text) = server.result();
                assert!(!is_error, "{text}");
                ids.push(serde_json::from_str::<Value>(&text).unwrap()["id"].as_str().unwrap().to_string());
            }
            if turn < calls {
                let arguments = json!({ "summary": format!("{name} {turn}"), "uses": Vec::from_iter(ids.last()) });
                server.send("tools/call", json!({ "name": "halo_observe", "arguments": arguments }));
            }
        }
        ids
    };
    let ids: BTreeSet<_> = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|name| scope.spawn(move || drive(name))).into_iter().flat_map(|t| t.join().unwrap()).collect()
    });
    let events = sandbox.json(&["halo", "list", "--all"], 0)["events"].take();
    let summaries: Vec<_> = events.as_array().unwrap().iter().map(|event| event["summary"].as_str().unwrap()).collect();
    assert_eq!((ids.len(), summaries.len()), (256, 256));
    // Replies may overtake each other; the sealing may not.
    for name in 0..4 {
        let turns = summaries.iter().filter_map(|summary| summary.strip_prefix(&format!("{name} "))?.parse().ok());
        assert_eq!(turns.collect::<Vec<u32>>(), Vec::from_iter(0..64));
    }
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.run(&["verify"]).expect(0);
}

/// The status and the body.
fn http(address: &str, request: &str, headers: &str, body: impl AsRef<[u8]>) -> (u16, String) {
    let body = body.as_ref();
    let mut stream = TcpStream::connect(address).unwrap();
    let host = if headers.contains("Host:") { String::new() } else { format!("Host: {address}\r\n") };
    let head = format!("{request} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {}", body.len());
    // A server that refuses the request may close before it has all been sent.
    let _ = stream.write_all(&[head.as_bytes(), b"\r\n\r\n", body].concat());
    let mut reply = Vec::new();
    let _ = stream.read_to_end(&mut reply);
    let reply = String::from_utf8(reply).unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
}

/// The token in the URL that a server printed.
fn token_in(listening: &Value) -> &str {
    listening["url"].as_str().unwrap().split('/').nth(3).unwrap()
}

const JSON: &str = "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n";

#[test]
fn the_plain_routes_log_and_read_behind_host_and_origin_checks() {
    let sandbox = with_loop();
    let mut server = Server::start(&sandbox, &["--json", "--http", "--port", "0"]);
    let listening = server.receive();
    let send = |request: &str, headers: &str, body: &str| {
        let request = request.replacen(' ', &format!(" /{}", token_in(&listening)), 1);
        http(listening["address"].as_str().unwrap(), &request, headers, body)
    };
    let event = r#"{"agent":"demo","session":"s 4","kind":"act","summary":"poured","trigger":"self","uses":["e2"]}"#;
    let (status, reply) = send("POST /events", JSON, event);
    assert!(status == 201 && reply.contains("Logged e9 (Action, act). Channels: M→A."), "{reply}");
    let mut listed: Value =
        serde_json::from_str(&send("GET /events?agent=demo&session=s+4&limit=9999", "", "").1).unwrap();
    let mut expected: Value = serde_json::from_str(event).unwrap();
    (expected["id"], expected["form"], expected["ts"]) = ("e9".into(), "communication".into(), listed[0]["ts"].clone());
    assert_eq!(listed.take(), json!([expected]));
    assert!(send("GET /report?agent=demo", "", "").1.starts_with("# HALO report: demo"));
    assert!(send("GET /guide", "", "").1.contains("halo_observe"));

    let (huge, origin) = (" ".repeat(5 << 20), format!("{JSON}Origin: http://localhost\r\n"));
    for (status, request, headers, body) in [
        (400, "POST /events", JSON, &*event.replace("e2", "e99")),
        (400, "POST /events", JSON, &event.replace("demo", " ")),
        (400, "GET /events", "", ""),
        (415, "POST /events", "Content-Type: text/plain\r\n", event),
        (413, "POST /events", JSON, &huge),
        (413, "POST /mcp", JSON, &huge),
        (403, "POST /events", &origin, event),
        (403, "POST /mcp", &origin, "{}"),
        (421, "GET /guide", "Host: halo.example\r\n", ""),
        (421, "POST /mcp", "Host: localhost.example:80\r\n", "{}"),
    ] {
        assert_eq!(send(request, headers, body).0, status, "{request} {headers}");
    }
    assert_eq!(sandbox.json(&["halo", "agents"], 0)["agents"][0]["events"], 9);
}

#[test]
fn a_token_guards_every_route_on_loopback_and_behind_a_public_host() {
    let sandbox = Sandbox::with_store("node");
    for (flags, host) in [
        (["--host", "127.0.0.1"], "localhost"),
        (["--token", "s3cret"], "localhost"),
        (["--public-host", "https://Halo.example/"], "halo.example"),
    ] {
        let mut server = Server::start(&sandbox, &[&["--json", "--http", "--port", "0"][..], &flags].concat());
        let listening = server.receive();
        let token = token_in(&listening);
        assert!(token == "s3cret" || token.len() == 36, "{token}");
        let headers = format!("{JSON}Host: {host}\r\n");
        let send = |request: String, body: &str| http(listening["address"].as_str().unwrap(), &request, &headers, body);
        let statuses = ["/guide", "/mcp", "/wrong/guide", &format!("/{token}/guide")]
            .map(|path| send(format!("GET {path}"), "").0);
        assert_eq!(statuses, [404, 404, 404, 200]);
        let event = r#"{"agent":"intruder","kind":"observe","summary":"x"}"#;
        for request in ["POST /events", "POST //events", "POST /mcp", "GET /events?agent=a", "GET /report?agent=a"] {
            assert_eq!(send(request.into(), event).0, 404, "{request}");
        }
        if flags[0] == "--public-host" {
            let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"halo_observe","arguments":{"summary":"x"}}}"#;
            assert_eq!(send(format!("POST /{token}/mcp"), call).0, 200);
            assert_eq!(sandbox.json(&["halo", "agents"], 0)["agents"], json!([{ "name": "agent", "events": 1 }]));
        }
    }
}

#[test]
fn the_token_is_private_and_stays_the_same_across_restarts_unless_one_is_given() {
    let token = |sandbox: &Sandbox, flags: &[&str], halo_token: &str| {
        let flags = [&["--json", "--http", "--port", "0"], flags].concat();
        token_in(&Server::start_with(sandbox, &flags, halo_token).receive()).to_owned()
    };
    let sandbox = Sandbox::with_store("node");
    let file = sandbox.path("store/mcp-token");
    let mode = || fs::metadata(&file).unwrap().permissions().mode() & 0o777;
    assert_eq!(token(&sandbox, &[], "from-variable"), "from-variable");
    assert_eq!(token(&sandbox, &["--token", "from-flag"], "from-variable"), "from-flag");
    assert!(!file.exists());

    let racing = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| token(&sandbox, &[], ""))).map(|server| server.join().unwrap())
    });
    let kept = sandbox.read("store/mcp-token").trim().to_owned();
    assert_eq!(racing, [kept.as_str(); 4]);
    assert_eq!(mode(), 0o600);
    assert_ne!(token(&Sandbox::with_store("other"), &[], ""), kept);

    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert_eq!(token(&sandbox, &["--public-host", "halo.example"], ""), kept);
    assert_eq!(mode(), 0o600);

    sandbox.write("store/mcp-token", "\n");
    let damaged = sandbox.command(&["mcp", "--http", "--port", "0"]).env_remove("HALO_TOKEN").output().unwrap();
    assert_eq!(damaged.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&damaged.stderr).contains("does not hold a token"));
}
