//! `connect_timeout`, against stand-ins that fall silent at each step of a login.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::server::Server;
use crate::support::Sandbox;

const NO_TLS: &[u8] = b"N";
const START_TLS: &[u8] = b"S";
const ASK_FOR_PASSWORD: &[u8] = b"R\0\0\0\x08\0\0\0\x03";
const LOGGED_IN_AND_READY: &[u8] = b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I";

/// Starts a stand-in that answers each of one client's first messages with one of `replies`. Returns its address, and
/// its thread, which ends with whether the client gave up by itself.
fn silent_after(replies: &'static [&'static [u8]]) -> (SocketAddr, JoinHandle<bool>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let stand_in = thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        for reply in replies {
            assert!(client.read(&mut [0; 1024]).unwrap() > 0);
            client.write_all(reply).unwrap();
        }
        // A client that never gives up is cut off in the end, so that the test fails instead of hanging.
        client.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        io::copy(&mut client, &mut io::sink()).is_ok()
    });
    (address, stand_in)
}

#[test]
fn a_server_that_falls_silent_at_any_step_of_the_login_is_given_up_on() {
    for replies in [&[][..], &[START_TLS], &[NO_TLS], &[NO_TLS, ASK_FOR_PASSWORD], &[NO_TLS, LOGGED_IN_AND_READY]] {
        let (address, stand_in) = silent_after(replies);
        let url = format!("postgres://me@{address}/logs?sslmode=prefer&connect_timeout=1");
        let machine = Sandbox::new();
        let output = machine.command(&["init", "--database", &url]).env("PGPASSWORD", "any").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("connect_timeout"), "{replies:?}: {output:?}");
        assert!(stand_in.join().unwrap());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_silent_host_does_not_use_up_the_time_of_the_next_one() {
    let server = Server::start();
    let (address, stand_in) = silent_after(&[]);
    let url = server.url().replace('@', &format!("@{address},"));
    let machine = Sandbox::new();
    let init = machine.command(&["init", "--database", &url]).env("PGCONNECT_TIMEOUT", "5").output().unwrap();
    assert!(init.status.success(), "{init:?}");
    assert!(stand_in.join().unwrap());
    assert_eq!(server.sql("SELECT count(*) FROM hindlog_logs"), "1");
}
