//! Stores behind the real PgBouncer, in transaction mode and with fewer server connections than clients.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Stdio};

use super::first_machine;
use super::server::{Server, free_port};
use crate::faults::{Promises, assert_32_writers_lose_and_repeat_nothing};
use crate::servers::eventually;
use crate::support::Sandbox;

/// A PgBouncer on loopback. It is killed when dropped.
struct Pooler {
    process: Child,
    url: String,
}

impl Pooler {
    fn before(server: &Server, pool_size: usize) -> Self {
        let port = free_port();
        // The pooler gives its server processes our own application name, which must not pass for a direct connection.
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=hindlog application_name=hindlog\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = transaction\ndefault_pool_size = {pool_size}\nserver_round_robin = 1\n",
            server.port
        );
        fs::write(server.folder().join("pgbouncer.ini"), settings).unwrap();
        let process = server.command("pgbouncer").arg("pgbouncer.ini").stderr(Stdio::null()).spawn().unwrap();
        let pooler = Self { process, url: format!("postgres://hindlog@127.0.0.1:{port}/postgres") };
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        pooler
    }

    fn machine(&self) -> Sandbox {
        let machine = Sandbox::new();
        machine.run(&["init", "--name", "fleet", "--database", &self.url]).expect(0);
        machine
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn many_processes_write_read_and_sign_through_two_server_connections() {
    let server = Server::start();
    let pooler = Pooler::before(&server, 2);
    assert_32_writers_lose_and_repeat_nothing(&pooler.machine());
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_migrated_node_stays_open_behind_a_pooler_and_leaves_nothing_in_its_sessions() {
    let server = Server::start();
    let pooler = Pooler::before(&server, 1);
    let machine = Sandbox::with_store("node");
    machine.record(&["--input", "\"kept\"", "--keep"]);
    machine.run(&["migrate", &pooler.url]).expect(0);
    let node = machine.node();
    let mut promises = Promises::default();
    for _ in 0..20 {
        let sealed = node.record(hindlog::Action::new("a".parse().unwrap())).unwrap();
        promises.records.push((sealed.seq, sealed.id.to_string()));
        promises.note(&machine.run(&["--json", "checkpoint"]).expect(0).stdout);
    }
    machine.run(&["backup", "copy"]).expect(0);
    machine.run(&["reindex"]).expect(0);
    promises.assert_kept_by(&machine);
    let leftovers = "SELECT name FROM pg_prepared_statements
        UNION SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'";
    assert_eq!(server.run("psql", &["-XAt", "-d", &pooler.url, "-c", leftovers]), "");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn behind_a_pooler_the_lease_admits_one_run_and_ends_with_a_killed_one() {
    let server = Server::start();
    let pooler = Pooler::before(&server, 2);
    crate::hosts::check_race(pooler.machine());
    crate::hosts::check_kills(|| pooler.machine());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_direct_connection_uses_prepared_statements() {
    let server = Server::start();
    let machine = first_machine(&server);
    server.sql("ALTER DATABASE postgres SET log_statement = 'all'");
    machine.record(&[]);
    let log = fs::read_to_string(server.folder().join("log")).unwrap();
    // Only the query that tells a direct connection from a pooled one is not prepared.
    assert_eq!(log.matches("execute <unnamed>").count(), 1, "{log}");
    assert!(log.contains("execute s"), "{log}");
}
