//! `serve --api`, with the load coming from threads of this process on the same cores.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use prost::encoding::{bytes, fixed64};
use serde_json::{Value, json};

use crate::race::{print_row, show};
use crate::shell::{Running, Shell};
use crate::workload::{Workload, brief};

const ROUNDS: usize = 5;
const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

/// One way of sending calls.
struct Load {
    name: &'static str,
    path: &'static str,
    media_type: &'static str,
    clients: u64,
    calls_per_request: u64,
    /// The calls a second to reach, if there is a target.
    target: Option<u64>,
    body: fn(&[Call]) -> Vec<u8>,
}

pub fn run(work: &Workload, program: &Path) -> Result<()> {
    let large = Shell { program, location: work.large_store()?.clone() };
    large.run("block provider-7")?;
    let large = Service::start(&large)?;
    time_route(work, &large)?;

    let batches = |name, path, media_type, target, body| Load {
        name,
        path,
        media_type,
        clients: 4,
        calls_per_request: 100,
        target,
        body,
    };
    let singles = batches("JSON, 64 clients that send one each", "/v1/records", JSON, Some(4_000), as_actions);
    println!(
        "\n| Durable calls a second | Into a new store | With {} held | Target |\n|---|---|---|---|",
        brief(work.large)
    );
    for (number, load) in (0..).zip([
        batches("JSON, 100 a request", "/v1/records", JSON, Some(10_000), as_actions),
        batches("OTLP as protobuf, 100 a request", "/v1/traces", PROTOBUF, Some(10_000), |calls| {
            as_protobuf(calls, false)
        }),
        batches("OTLP as JSON, 100 a request", "/v1/traces", JSON, Some(10_000), as_otlp_json),
        batches("OTLP from an agent, so with a HALO event each", "/v1/traces", PROTOBUF, None, |calls| {
            as_protobuf(calls, true)
        }),
        Load { clients: 64, calls_per_request: 1, ..singles },
    ]) {
        let new = Service::start(&Shell { program, location: work.new_store(&format!("service-{number}"))?.0 })?;
        let median = |service: &Service| {
            let mut rates = (0..ROUNDS).map(|_| load.rate(work.medium / 10, service)).collect::<Result<Vec<_>>>()?;
            rates.sort();
            anyhow::Ok(rates[ROUNDS / 2])
        };
        let target = load.target.map(|target| target.to_string()).unwrap_or_default();
        println!("| {} | {} | {} | {target} |", load.name, median(&new)?, median(&large)?);
    }
    Ok(())
}

/// A running server, which is ended on drop.
pub struct Service {
    _process: Running,
    address: String,
    token: String,
}

impl Service {
    pub fn start(shell: &Shell<'_>) -> Result<Self> {
        let token = shell.ask("token create bench --scope all")?;
        let mut process = shell.start("--json serve --listen 127.0.0.1:0 --api 127.0.0.1:0")?;
        let started: Value = serde_json::from_str(&process.line()?)?;
        Ok(Self { _process: process, address: started["api_address"].as_str().context("no API")?.into(), token })
    }

    pub fn connect(&self) -> Result<Client> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        Ok(Client { stream: BufReader::new(stream), token: self.token.clone() })
    }
}

fn time_route(work: &Workload, service: &Service) -> Result<()> {
    let mut client = service.connect()?;
    let mut times = Vec::new();
    for _ in 0..2001 {
        let start = Instant::now();
        let open = client.send("GET", "/v1/route?peer=provider-7&peer=provider-8&peer=provider-9", JSON, b"")?;
        times.push(start.elapsed());
        ensure!(open == br#"{"peers":["provider-8","provider-9"]}"#);
    }
    times.sort();
    let [median, slow] = [times[times.len() / 2], times[times.len() * 99 / 100]];
    let name = format!("`GET /v1/route`, at {}: median; 99th percentile", brief(work.large));
    print_row(&name, &format!("{}; {}", show(median), show(slow)), "1 ms", median < Duration::from_millis(1));
    Ok(())
}

impl Load {
    /// Sends about this many calls, checks that the log has taken them, and returns their number a second.
    fn rate(&self, calls: u64, service: &Service) -> Result<u64> {
        let requests = calls.div_ceil(self.clients * self.calls_per_request);
        let body = |_| (self.body)(&Vec::from_iter((0..self.calls_per_request).map(|_| Call::random())));
        let bodies = Vec::from_iter((0..self.clients).map(|_| Vec::from_iter((0..requests).map(body))));
        let records = || {
            let status: Value = serde_json::from_slice(&service.connect()?.send("GET", "/v1/status", JSON, b"")?)?;
            status["records"].as_u64().context("no count of records")
        };
        let before = records()?;
        let send_all = |bodies: &Vec<Vec<u8>>| {
            let mut client = service.connect()?;
            bodies.iter().try_for_each(|body| client.send("POST", self.path, self.media_type, body).map(drop))
        };
        let start = Instant::now();
        thread::scope(|scope| {
            let clients = Vec::from_iter(bodies.iter().map(|bodies| scope.spawn(|| send_all(bodies))));
            clients.into_iter().try_for_each(|client| client.join().ok().context("a client panicked")?)
        })?;
        let took = start.elapsed();
        let sent = requests * self.clients * self.calls_per_request;
        ensure!(records()? >= before + sent, "{}: calls were lost", self.name);
        Ok((sent as f64 / took.as_secs_f64()) as u64)
    }
}

/// A gateway's call to a model.
struct Call {
    id: u128,
    peer: String,
    prompt: String,
    answer: String,
}

impl Call {
    fn random() -> Self {
        let text = |length| String::from_iter((0..length).map(|_| fastrand::alphanumeric()));
        let peer = format!("provider-{}", fastrand::u8(..100));
        Self {
            id: fastrand::u128(1..),
            peer,
            prompt: text(fastrand::usize(50..450)),
            answer: text(fastrand::usize(50..450)),
        }
    }

    fn attributes(&self, is_an_agents: bool) -> Vec<(&'static str, String)> {
        let message = |role, text| json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string();
        let mut attributes = vec![
            ("gen_ai.operation.name", "chat".into()),
            ("gen_ai.provider.name", "openai".into()),
            ("gen_ai.request.model", "model-8b".into()),
            ("gen_ai.response.id", format!("chatcmpl-{:x}", self.id)),
            ("server.address", self.peer.clone()),
            ("gen_ai.input.messages", message("user", &self.prompt)),
            ("gen_ai.output.messages", message("assistant", &self.answer)),
        ];
        attributes.extend(is_an_agents.then(|| ("gen_ai.conversation.id", format!("session-{}", self.id % 1000))));
        attributes
    }
}

fn as_actions(calls: &[Call]) -> Vec<u8> {
    let line = |Call { id, peer, prompt, answer }: &Call| {
        let request = format!("{id:x}");
        let action = json!({
            "action": "chat", "peer": peer, "model": "model-8b", "status": "ok", "input": prompt, "output": answer,
            "labels": {"request": request}, "once": request,
        });
        format!("{action}\n")
    };
    String::from_iter(calls.iter().map(line)).into()
}

fn as_otlp_json(calls: &[Call]) -> Vec<u8> {
    let span = |call: &Call| {
        let pair = |(key, text)| json!({"key": key, "value": {"stringValue": text}});
        let attributes = Value::from_iter(call.attributes(false).into_iter().map(pair));
        json!({"traceId": format!("{:032x}", call.id), "spanId": "0101010101010101", "attributes": attributes})
    };
    json!({"resourceSpans": [{"scopeSpans": [{"spans": Value::from_iter(calls.iter().map(span))}]}]}).to_string().into()
}

/// The numbers are those of the fields in OTLP's `trace.proto`.
fn as_protobuf(calls: &[Call], is_an_agents: bool) -> Vec<u8> {
    let field = |number, content: Vec<u8>| {
        let mut encoded = Vec::new();
        bytes::encode(number, &content, &mut encoded);
        encoded
    };
    let span = |call: &Call| {
        let mut span = [field(1, call.id.to_be_bytes().into()), field(2, vec![1; 8])].concat();
        fixed64::encode(7, &1_790_000_000_000_000_000, &mut span);
        for (key, text) in call.attributes(is_an_agents) {
            span.extend(field(9, [field(1, key.into()), field(2, field(1, text.into()))].concat()));
        }
        field(2, span)
    };
    field(1, field(2, calls.iter().flat_map(span).collect()))
}

/// One HTTP connection that stays open. It does little, so that the cores are left to the server.
pub struct Client {
    stream: BufReader<TcpStream>,
    token: String,
}

impl Client {
    /// Returns the reply's body, and fails unless the status is 200.
    pub fn send(&mut self, method: &str, path: &str, media_type: &str, body: &[u8]) -> Result<Vec<u8>> {
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer {}\r\ncontent-type: {media_type}\r\n\
             content-length: {}\r\n\r\n",
            self.token,
            body.len()
        );
        self.stream.get_mut().write_all(&[head.as_bytes(), body].concat())?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(self.stream.read_line(&mut head)? > 0, "the server closed the connection");
        }
        ensure!(head.starts_with("HTTP/1.1 200"), "{path}: {head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut reply = vec![0; length.context("no length")?];
        self.stream.read_exact(&mut reply)?;
        Ok(reply)
    }
}
