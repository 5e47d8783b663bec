//! The HTTP client: proxies, and servers that close connections. Only the mock proxies answer for the host asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use hindlog::transport::{Http, HttpRequest, Transport};

use crate::support::Sandbox;

/// A proxy that speaks HTTP and SOCKS 5, and takes every connection to one server on loopback.
struct MockProxy {
    address: String,
    /// What each client asked for.
    requests: Receiver<String>,
}

impl MockProxy {
    fn start(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = server.to_owned();
        let (seen, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut client in listener.incoming().map_while(Result::ok) {
                let mut reader = BufReader::new(client.try_clone().unwrap());
                let mut upstream = TcpStream::connect(&server).unwrap();
                let request = match reader.fill_buf().unwrap()[0] {
                    5 => socks_handshake(&mut reader, &mut client),
                    _ => http_handshake(&mut reader, &mut client, &mut upstream),
                };
                seen.send(request).unwrap();
                let mut replies = upstream.try_clone().unwrap();
                thread::spawn(move || io::copy(&mut reader, &mut upstream));
                thread::spawn(move || io::copy(&mut replies, &mut client));
            }
        });
        Self { address, requests }
    }

    fn last_request(&self) -> Option<String> {
        self.requests.try_iter().last()
    }
}

/// Passes a plain request on, and refuses a tunnel, since the server speaks no TLS. Returns the request's line.
fn http_handshake(reader: &mut impl BufRead, client: &mut TcpStream, upstream: &mut TcpStream) -> String {
    let mut line = String::new();
    reader.read_line(&mut line).unwrap();
    if line.starts_with("CONNECT") {
        client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
    } else {
        upstream.write_all(line.as_bytes()).unwrap();
    }
    line
}

/// RFC 1928, with no authentication and a host name as the target. Returns the target.
fn socks_handshake(reader: &mut impl Read, client: &mut TcpStream) -> String {
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        reader.read_exact(&mut bytes).unwrap();
        bytes
    };
    let method_count = take(2)[1];
    take(method_count);
    client.write_all(&[5, 0]).unwrap();
    let name_length = take(5)[4];
    let name = String::from_utf8(take(name_length)).unwrap();
    let port = u16::from_be_bytes(take(2).try_into().unwrap());
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    format!("SOCKS {name}:{port}")
}

/// Asks `url` for its card with only these proxy variables set. Returns the exit status and all that was printed.
fn ask(url: &str, key: &str, timeout: &str, variables: &[(&str, &str)]) -> (i32, String) {
    let stranger = Sandbox::stranger();
    let mut command = stranger.command(&["ask", url, "--key", key, "--timeout", timeout]);
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    let output = command.envs(variables.iter().copied()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn responder() -> Sandbox {
    let node = Sandbox::with_store("peer");
    node.record(&[]);
    node.run(&["checkpoint"]).expect(0);
    node
}

#[test]
fn each_scheme_takes_its_own_proxy_and_then_all_proxy() {
    let node = responder();
    let key = node.key();
    let server = node.listen(&["serve"]);
    let right = MockProxy::start(server.address());
    let wrong = MockProxy::start(server.address());
    for (scheme, chosen, passed_over) in [
        ("http", "http_proxy", &["HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"][..]),
        ("http", "all_proxy", &["HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "ALL_PROXY"]),
        ("http", "ALL_PROXY", &["HTTP_PROXY", "https_proxy", "HTTPS_PROXY"]),
        ("https", "https_proxy", &["HTTPS_PROXY", "http_proxy", "all_proxy", "ALL_PROXY"]),
        ("https", "HTTPS_PROXY", &["http_proxy", "all_proxy", "ALL_PROXY"]),
        ("https", "ALL_PROXY", &["http_proxy", "HTTP_PROXY"]),
    ] {
        let mut variables = vec![(chosen, &*right.address)];
        variables.extend(passed_over.iter().map(|name| (*name, &*wrong.address)));
        // A refused tunnel is tried again until the time is up, so that time is short.
        let (timeout, status, request) = match scheme {
            "http" => ("60", 0, "POST http://peer.invalid/"),
            _ => ("2", 3, "CONNECT peer.invalid:443 "),
        };
        let (code, printed) = ask(&format!("{scheme}://peer.invalid"), &key, timeout, &variables);
        assert_eq!(wrong.last_request(), None, "{chosen}");
        assert!(right.last_request().unwrap().starts_with(request), "{chosen}");
        assert_eq!(code, status, "{printed}");
    }
}

#[test]
fn a_proxy_gets_no_request_that_is_not_meant_for_it() {
    let node = responder();
    let key = node.key();
    let server = node.listen(&["serve"]);
    let proxy = MockProxy::start(server.address());
    let address = &*proxy.address;
    assert_eq!(ask("http://peer.invalid", &key, "1", &[("HTTPS_PROXY", address)]).0, 3);
    assert_eq!(ask("http://a.peer.invalid", &key, "1", &[("http_proxy", address), ("NO_PROXY", "peer.invalid")]).0, 3);
    assert_eq!(ask(&server.url, &key, "60", &[("http_proxy", address)]).0, 0);
    assert_eq!(proxy.last_request(), None);
}

#[test]
fn a_socks_proxy_is_used_and_an_unusable_proxy_is_refused_by_name() {
    let node = responder();
    let key = node.key();
    let server = node.listen(&["serve"]);
    let proxy = MockProxy::start(server.address());
    let socks = format!("socks5h://{}", proxy.address);
    let (code, printed) = ask("http://peer.invalid:8750", &key, "20", &[("ALL_PROXY", &socks)]);
    assert_eq!(code, 0, "{printed}");
    assert_eq!(proxy.last_request().unwrap(), "SOCKS peer.invalid:8750");

    for unusable in ["socks6://me:sesame@127.0.0.1:1", "http://me:sesame@[half"] {
        let (code, printed) = ask("http://peer.invalid", &key, "1", &[("http_proxy", unusable), ("ALL_PROXY", &socks)]);
        assert_eq!(code, 3);
        assert!(printed.contains("http_proxy is not the address of") && !printed.contains("sesame"), "{printed}");
    }
    assert_eq!(proxy.last_request(), None);
}

#[test]
fn a_server_that_closes_each_connection_without_saying_so_gets_every_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.find(String::is_empty);
            (&stream).write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
            // The close comes at the worst moment: when the client has begun to use the connection again.
            lines.next();
        }
    });
    let client = Http::default();
    for body in [None, None, Some(("text/plain", &[][..])), Some(("text/plain", &[][..]))] {
        let request = HttpRequest { url: &url, headers: &[], body, time: Duration::from_secs(60), reply_bytes: 100 };
        assert_eq!(client.send(&request).unwrap().body, b"ok");
    }
}
