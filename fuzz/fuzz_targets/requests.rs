//! No request to the API, the console or the MCP server makes it panic or blame itself. An input is an HTTP request
//! without the headers that are added here. The servers run in this process, on loopback.
#![no_main]

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

use hindlog::Scope;
use hindlog_server::api::{self, Secrecy};
use hindlog_server::mcp::{self, HttpOptions};
use hindlog_server::{Listener, Server, Upkeep};
use hindlog_wire::Digest;
use tempfile::TempDir;

/// The seeds for MCP have this token in their paths.
const MCP_TOKEN: &str = "mcp-token-of-the-fuzzer-0123456789";

struct Servers {
    api: SocketAddr,
    mcp: SocketAddr,
    token: String,
    _folder: TempDir,
}

static SERVERS: LazyLock<Servers> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let node = hindlog_fuzz::node_in(folder.path());
    let token = node.tokens().create(&"fuzzer".parse().unwrap(), Scope::ALL.iter().copied().collect()).unwrap().token;
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let api = api::server(listener, &node, Secrecy::Loopback, &Upkeep::start(&node, None)).unwrap();
    let host: mcp::HostName = "127.0.0.1".parse().unwrap();
    // With a public host the server keeps no sessions, so each request can call a tool.
    let public_host = Some(host.clone());
    let options = HttpOptions { host, port: 0, public_host, token: Some(MCP_TOKEN.into()), tools: Default::default() };
    let mcp = mcp::http_server(&node, &options).unwrap();
    let servers = Servers { api: api.address(), mcp: mcp.address(), token, _folder: folder };
    std::thread::spawn(|| Server::run_all(vec![api, mcp], || ()));
    servers
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.windows(4).position(|four| four == b"\r\n\r\n") else { return };
    let (head, mut body) = (&bytes[..end], bytes[end + 4..].to_vec());
    let Servers { api, mcp, token, .. } = &*SERVERS;
    if body.ends_with(b"form_token=") {
        body.extend(Digest::of_parts(&[b"hindlog console form ", token.as_bytes()]).to_string().bytes());
    }
    let headers = format!(
        "\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let text = String::from_utf8_lossy(head).to_ascii_lowercase();
    // These would make the server wait for more of the request, or leave the connection open.
    if ["transfer-encoding", "connection", "\n\n", "\n\r\n"].iter().any(|part| text.contains(part))
        || text.ends_with('\n')
    {
        return;
    }
    let mut server = TcpStream::connect(if text.contains(MCP_TOKEN) { mcp } else { api }).unwrap();
    let mut reply = Vec::new();
    // A server may refuse a request, and close, before it has all of it.
    let _ = server.write_all(&[head, headers.as_bytes(), &body].concat());
    let _ = server.read_to_end(&mut reply);
    assert!(!reply.starts_with(b"HTTP/1.1 500"), "{}", String::from_utf8_lossy(&reply));
});
