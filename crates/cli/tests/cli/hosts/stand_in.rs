//! A stand-in for the peer blocks of a mesh-llm host, written from its described behaviour.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use hindlog::wire::PublicKey;
use serde_json::{Map, Value, json};

use crate::support::fixture;

const WEEK_MS: i64 = 7 * 86_400_000;
const MAX_REASON_BYTES: usize = 4096;

#[derive(Default)]
pub struct StandIn {
    pub blocks: Map<String, Value>,
    pub now_ms: i64,
    pub allowed_plugins: Vec<Value>,
    pub not_saved: Option<&'static str>,
    /// The status that every change gets, in place of being made.
    pub failing: Option<u16>,
}

impl StandIn {
    /// One operation, in the form that the vectors have.
    pub fn apply(&mut self, op: &Value) -> Result<Value, &'static str> {
        let now = op["now_ms"].as_i64().unwrap_or(self.now_ms);
        self.blocks.retain(|_, block| block["until_ms"].as_i64().is_none_or(|until| now < until));
        let Some(by) = op["by"].as_str() else { return Ok(json!({ "blocks": self.blocks })) };
        let plugin = by.strip_prefix("plugin:");
        if plugin.is_some_and(|plugin| !self.allowed_plugins.contains(&plugin.into())) {
            return Err("not_allowed");
        }
        let peer = op["peer"].as_str().unwrap_or_default().trim().to_lowercase();
        peer.parse::<PublicKey>().ok().filter(PublicKey::is_usable).ok_or("bad_peer")?;
        let mut terms = json!({ "requested_by": by });
        match (op["op"] == "block", op["length"].as_str()) {
            (true, Some("seven_days")) => terms["until_ms"] = (now + WEEK_MS).into(),
            (true, Some("until_undone")) | (false, _) => {}
            (true, _) => return Err("bad_length"),
        }
        match &op["reason"] {
            Value::Null => {}
            reason if reason.to_string().len() > MAX_REASON_BYTES => return Err("reason_too_large"),
            reason => terms["reason"] = reason.clone(),
        }
        if plugin.is_some() && self.blocks.get(&peer).is_some_and(|block| block["requested_by"] != by) {
            return Err("not_requester");
        }
        let mut choice = terms.clone();
        if op["op"] == "block" {
            terms["blocked_at_ms"] = now.into();
            self.blocks.insert(peer.clone(), terms);
        } else {
            self.blocks.remove(&peer).ok_or("not_blocked")?;
        }
        (choice["change"], choice["peer"], choice["at_ms"]) = (op["op"].clone(), peer.into(), now.into());
        Ok(json!({ "choice": choice }))
    }

    /// Serves it on a free loopback port, and gives the URL.
    pub fn serve(self) -> (Arc<Mutex<Self>>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, url) = (Arc::new(Mutex::new(self)), format!("http://{}", listener.local_addr().unwrap()));
        let served = Arc::clone(&host);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                served.lock().unwrap().answer(&stream);
                // The real host serves one request on each connection, and closes it without a `Connection: close`.
                // Closing only once the client has left or has sent more makes every attempt at reuse fail.
                std::thread::spawn(move || stream.read(&mut [0]));
            }
        });
        (host, url)
    }

    fn answer(&mut self, mut stream: &TcpStream) {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut op = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or(json!({}));
        let verb = match head[0].trim_end_matches(" HTTP/1.1") {
            "GET /api/peer-blocks" => Ok(None),
            "POST /api/peer-blocks" => self.failing.map_or(Ok(Some("block")), Err),
            "POST /api/peer-blocks/unblock" => self.failing.map_or(Ok(Some("unblock")), Err),
            _ => Err(404),
        };
        let result = verb.map_err(|status| (status, "failed")).and_then(|verb| {
            (op["op"], op["by"]) = (verb.into(), verb.map(|_| "operator").into());
            self.apply(&op).map_err(|error| (if error == "not_blocked" { 409 } else { 400 }, error))
        });
        let (status, mut body) =
            result.map_or_else(|(status, error)| (status, json!({ "error": error })), |body| (200, body));
        self.not_saved.inspect(|why| body["not_saved"] = (*why).into());
        let body = body.to_string();
        write!(stream, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }
}

#[test]
fn it_passes_the_cases_of_a_mesh_llm_host() {
    let file: Value = serde_json::from_slice(&std::fs::read(fixture("history/host-blocks.json")).unwrap()).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let allowed_plugins = case["input"]["allowed_plugins"].as_array().unwrap().clone();
        let (mut host, ops) =
            (StandIn { allowed_plugins, ..StandIn::default() }, case["input"]["ops"].as_array().unwrap());
        let results: Value =
            ops.iter().map(|op| host.apply(op).unwrap_or_else(|error| json!({ "error": error }))).collect();
        assert_eq!(results, case["expect"]["results"], "{}", case["name"]);
    }
}
