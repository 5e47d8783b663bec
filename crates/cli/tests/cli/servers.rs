//! Servers for the tests: the command's own, and stand-ins that misbehave. All listen on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::Sandbox;

/// A server of the command's. It is killed when dropped.
pub struct Served {
    child: Child,
    pub url: String,
}

impl Sandbox {
    /// Starts a command that listens, on a free port.
    pub fn listen(&self, arguments: &[&str]) -> Served {
        self.listen_at("127.0.0.1:0", arguments)
    }

    pub fn listen_at(&self, address: &str, arguments: &[&str]) -> Served {
        let arguments = [&["--json"], arguments, &["--listen", address]].concat();
        let mut child = self.command(&arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().expect("it did not start").unwrap();
        Served { url: serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().into(), child }
    }

    /// Puts another sandbox's key on file, with an address if it has one.
    pub fn add_peer(&self, name: &str, peer: &Sandbox, url: Option<&str>) {
        let url = url.map_or(Vec::new(), |url| vec!["--url", url]);
        self.run(&[vec!["peer", "add", name, &peer.key()], url].concat()).expect(0);
    }

    /// The `record_type` of each of the last records.
    pub fn record_types(&self) -> Vec<String> {
        let lines = self.run(&["--json", "list"]).expect(0).stdout;
        let listed = serde_json::Deserializer::from_str(&lines).into_iter::<Value>().map(Result::unwrap);
        let listed = listed.flat_map(|value| value["records"].as_array().cloned().unwrap_or(vec![value]));
        listed.map(|record| record["record_type"].as_str().unwrap_or_default().into()).collect()
    }
}

impl Served {
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Sends it a signal, and demands a clean exit.
    pub fn stop(mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }

    pub fn post(&self, path: &str, media_type: &str, body: &[u8]) -> (u16, Vec<u8>) {
        read(agent().post(format!("{}{path}", self.url)).content_type(media_type).send(body).unwrap())
    }

    pub fn get(&self, path: &str) -> (u16, Vec<u8>) {
        read(agent().get(format!("{}{path}", self.url)).call().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

fn read(mut response: ureq::http::Response<ureq::Body>) -> (u16, Vec<u8>) {
    (response.status().as_u16(), response.body_mut().read_to_vec().unwrap())
}

/// Starts a stand-in that hands each request's body and connection to `behave`, and gives its address.
pub fn stand_in(behave: impl Fn(Vec<u8>, TcpStream) + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let behave = behave.clone();
            thread::spawn(move || {
                let mut reader = BufReader::new(stream);
                let head: Vec<_> =
                    reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
                let length =
                    head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
                let mut body = vec![0; length.unwrap_or(0)];
                if reader.read_exact(&mut body).is_ok() {
                    behave(body, reader.into_inner());
                }
            });
        }
    });
    url
}

pub fn reply(mut stream: TcpStream, status: u16, body: &[u8]) {
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// Never answers, and ends when the client gives up.
pub fn hang(_: Vec<u8>, mut stream: TcpStream) {
    let _ = stream.read(&mut [0]);
}

/// Waits for something that another process does in its own time.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(100));
    }
}
