//! A running `serve --api`, and a client of it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::support::Sandbox;

/// The server is killed when this is dropped. Its standard error goes to the file `serve.log`.
pub struct Service {
    child: Child,
    pub url: String,
    pub evidence_url: String,
    /// The token that requests are sent with.
    pub token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Sandbox {
    pub fn token(&self, name: &str, scope: &str) -> String {
        self.run(&["token", "create", name, "--scope", scope]).expect(0).stdout.trim().into()
    }

    /// Starts the server on free ports, with a new token that has every scope.
    pub fn service(&self, flags: &[&str]) -> Service {
        let token = self.token(&format!("test-{}", fastrand::u64(..)), "all");
        let arguments = [&["--json", "serve", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"], flags].concat();
        let log = File::options().append(true).create(true).open(self.path("serve.log")).unwrap();
        let mut child = self.command(&arguments).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().expect("it did not start").unwrap();
        let started: Value = serde_json::from_str(&line).unwrap();
        let [url, evidence_url] = ["api_url", "url"].map(|name| started[name].as_str().unwrap().into());
        Service { child, url, evidence_url, token }
    }
}

impl Service {
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Response {
        let bearer = format!("Bearer {}", self.token);
        send(method, &format!("{}{path}", self.url), &[&[("authorization", &*bearer)], headers].concat(), body)
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Response {
        self.send("POST", path, &[("content-type", "application/json")], body.to_string())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn exit_status(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Response {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .max_redirects(0)
        .allow_non_standard_methods(true);
    let agent = ureq::Agent::from(config.build());
    let request = headers
        .iter()
        .fold(Request::builder().method(method).uri(url), |so_far, (name, value)| so_far.header(*name, *value));
    let (head, mut body) = agent.run(request.body(body.into()).unwrap()).unwrap().into_parts();
    Response { status: head.status.as_u16(), headers: head.headers, body: body.read_to_vec().unwrap() }
}

impl Response {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}
