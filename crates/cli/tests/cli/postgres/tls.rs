//! TLS beside the real `psql`: given the same URL, variables and home folder, both log in or neither does.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::certificates::TlsServer;
use super::first_machine;
use super::server::Server;
use crate::support::Sandbox;

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/// The name in the certificates. It is never looked up, because every URL also has `hostaddr`.
const HOST: &str = "db.test.invalid";

/// A server, and a machine with a store on it. The system's roots are the file `public-root.crt`.
struct Bench {
    tls: TlsServer,
    machine: Sandbox,
}

/// What a client is given.
#[derive(Clone, Debug, Default)]
struct Client {
    parameters: Vec<String>,
    variables: Vec<(&'static str, String)>,
    /// Each file in `~/.postgresql`, with the file that it is a copy of.
    home_files: Vec<(&'static str, String)>,
}

impl Client {
    fn to(host: &str) -> Self {
        Self::default().parameter("host", host).parameter("hostaddr", "127.0.0.1")
    }

    fn in_mode(mode: &str) -> Self {
        Self::to(HOST).parameter("sslmode", mode)
    }

    fn parameter(mut self, name: &str, value: &str) -> Self {
        self.parameters.push(format!("{name}={value}"));
        self
    }

    fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn home_file(mut self, name: &'static str, source: &str) -> Self {
        self.home_files.push((name, source.into()));
        self
    }
}

impl Bench {
    fn presenting(certificate: &str) -> Self {
        let server = Server::start();
        let machine = first_machine(&server);
        let tls = TlsServer::new(server);
        tls.present(certificate);
        Self { tls, machine }
    }

    fn url(&self, client: &Client) -> String {
        format!("postgres://hindlog@/postgres?port={}&{}", self.tls.server.port, client.parameters.join("&"))
    }

    fn run(&self, mut command: Command, client: &Client) -> Result<(), String> {
        let _ = fs::remove_dir_all(self.machine.path("home"));
        for (name, source) in &client.home_files {
            self.machine.write(&format!("home/.postgresql/{name}"), fs::read(source).unwrap());
        }
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.machine.path("home"));
        command.env("SSL_CERT_FILE", self.tls.file("public-root.crt")).envs(client.variables.clone());
        let output = command.output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    fn psql(&self, client: &Client) -> Result<(), String> {
        let mut command = Command::new("psql");
        command.args(["-Xw", "-c", "SELECT", &self.url(client)]);
        self.run(command, client)
    }

    fn hindlog(&self, client: &Client) -> Result<(), String> {
        let mut settings: Value = serde_json::from_str(&self.machine.read("store/settings.json")).unwrap();
        settings["database"] = self.url(client).into();
        self.machine.write("store/settings.json", settings.to_string());
        self.run(self.machine.command(&["--store", "store", "list"]), client)
    }

    /// Demands that hindlog does what psql does, and returns whether they logged in.
    #[track_caller]
    fn both(&self, case: &str, client: &Client) -> bool {
        let theirs = self.psql(client);
        let ours = self.hindlog(client);
        assert_eq!(ours.is_ok(), theirs.is_ok(), "{case}, {client:?}\nhindlog: {ours:?}\npsql: {theirs:?}");
        ours.is_ok()
    }
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn each_kind_of_certificate_is_taken_or_refused_as_by_psql() {
    let bench = Bench::presenting("good");
    // The server's certificate, the root file, and whether these pass: the chain, the host's name, its address.
    for (certificate, root, expected) in [
        ("good", "root", [true, true, false]),
        ("self-signed", "self-signed", [true, true, false]),
        ("rsa-self-signed-ca", "rsa-self-signed-ca", [true, true, false]),
        ("self-signed-v1", "self-signed-v1", [true, true, false]),
        ("rsa-v1", "root", [true, true, false]),
        ("v1-under-middle", "root", [true, true, false]),
        ("v1-under-v1-root", "v1-root", [true, true, false]),
        ("common-name", "root", [true, true, false]),
        ("wildcard", "root", [true, true, false]),
        ("ca-flag", "root", [true, true, false]),
        ("within-constraints", "narrow-root", [true, true, false]),
        ("address", "root", [true, false, true]),
        ("address-in-common-name", "root", [true, true, true]),
        ("wrong-address", "root", [true, false, false]),
        ("wrong-name", "root", [true, false, false]),
        ("public", "root", [false; 3]),
        ("self-signed", "root", [false; 3]),
        ("self-signed", "self-signed-v1", [false; 3]),
        ("good", "good", [false; 3]),
        ("v1-under-middle", "middle", [false; 3]),
        ("expired", "root", [false; 3]),
        ("self-signed-expired", "self-signed-expired", [false; 3]),
        ("under-expired-root", "expired-root", [false; 3]),
        ("for-clients", "root", [false; 3]),
        ("for-signing-lists", "root", [false; 3]),
        ("unknown-extension", "root", [false; 3]),
        ("under-impostor", "root", [false; 3]),
        ("under-leaf", "root", [false; 3]),
        ("under-v1-leaf", "root", [false; 3]),
        ("under-signing-middle", "root", [false; 3]),
        ("too-deep", "short-root", [false; 3]),
        ("outside-constraints", "foreign-root", [false; 3]),
        ("common-name-outside-constraints", "foreign-root", [false; 3]),
    ] {
        bench.tls.present(certificate);
        let root = bench.tls.file(&format!("{root}.crt"));
        let by_address = Client::to("127.0.0.1").parameter("sslmode", "verify-full");
        let clients = [Client::in_mode("verify-ca"), Client::in_mode("verify-full"), by_address];
        let taken = clients.map(|client| bench.both(certificate, &client.parameter("sslrootcert", &root)));
        assert_eq!(taken, expected, "{certificate} under {root}");
        assert_eq!(bench.both(certificate, &Client::in_mode("require").parameter("sslrootcert", &root)), expected[0]);
        assert!(bench.both(certificate, &Client::in_mode("require")));
    }
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn the_mode_and_the_roots_come_from_where_psql_takes_them() {
    let bench = Bench::presenting("good");
    let root = bench.tls.file("root.crt");
    let other = bench.tls.file("public-root.crt");
    // Only a server that takes both kinds of connection shows a client's fallback from one to the other.
    for (admitted, certificate) in
        [("hostssl", "good"), ("hostssl", "public"), ("hostssl", "wrong-name"), ("host", "public")]
    {
        bench.tls.admit(admitted);
        bench.tls.present(certificate);
        for mode in MODES {
            let contrary = if mode == "disable" { "verify-full" } else { "disable" };
            let in_url = Client::in_mode(mode).variable("PGSSLMODE", contrary);
            let in_variable = Client::to(HOST).variable("PGSSLMODE", mode);
            for client in [in_url, in_variable] {
                for client in [
                    client.clone().parameter("sslrootcert", &root).variable("PGSSLROOTCERT", &other),
                    client.clone().variable("PGSSLROOTCERT", &root).home_file("root.crt", &other),
                    client.clone().home_file("root.crt", &root),
                    client,
                ] {
                    bench.both(certificate, &client);
                }
            }
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn the_systems_roots_count_only_together_with_the_hosts_name() {
    let bench = Bench::presenting("public");
    let version = bench.tls.server.run("psql", &["--version"]);
    let major: u32 = version.split([' ', '.']).nth(2).unwrap().parse().unwrap();
    // Before version 16, psql takes the word `system` for the name of a file.
    let logs_in =
        |client: &Client| if major >= 16 { bench.both("system", client) } else { bench.hindlog(client).is_ok() };
    for mode in MODES {
        assert_eq!(logs_in(&Client::in_mode(mode).parameter("sslrootcert", "system")), mode == "verify-full", "{mode}");
    }
    assert!(logs_in(&Client::to(HOST).variable("PGSSLROOTCERT", "system")));
    assert!(!logs_in(&Client::to("127.0.0.1").variable("PGSSLROOTCERT", "system")));
    assert!(bench.both("no mode", &Client::to(HOST)));

    // Here hindlog is stricter than psql, which checks nothing in these cases.
    bench.tls.present("good");
    assert!(bench.hindlog(&Client::to(HOST)).unwrap_err().contains("does not lead to a trusted"));
    let mistyped = Client::in_mode("require").parameter("sslrootcert", "missing.crt");
    assert!(bench.hindlog(&mistyped).unwrap_err().contains("missing.crt"));
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn revocation_lists_and_the_other_demands_that_psql_honours_are_met() {
    let bench = Bench::presenting("good");
    let file = |name| bench.tls.file(name);
    let checked = || Client::in_mode("verify-full").parameter("sslrootcert", &file("root.crt"));
    for (client, expected) in [
        (checked().home_file("root.crl", &file("empty.crl")), true),
        (checked().variable("PGSSLCRL", "missing.crl"), true),
        (checked().home_file("root.crl", &file("revoked.crl")), false),
        (checked().variable("PGSSLCRL", &file("revoked.crl")), false),
        (checked().parameter("sslcrl", &file("impostor.crl")), false),
        (checked().variable("PGSSLCRLDIR", &file("revoked")), false),
        (checked().variable("PGSSLMINPROTOCOLVERSION", "TLSv1.3"), true),
        (checked().variable("PGCHANNELBINDING", "require"), false),
        (checked().variable("PGGSSENCMODE", "require"), false),
        (checked().variable("PGSERVICE", "unknown"), false),
        (Client::to(HOST).variable("PGSSLMODE", "typo"), false),
        (Client::default().parameter("host", &file("")).parameter("sslmode", "verify-full"), true),
        (Client::default().parameter("hostaddr", "127.0.0.1").parameter("sslmode", "require"), true),
    ] {
        assert_eq!(bench.both("demands", &client), expected, "{client:?}");
    }

    bench.tls.server.sql("ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
    for certificate in ["rsa-v1", "v1-under-middle"] {
        bench.tls.present(certificate);
        assert!(bench.both(certificate, &checked()));
        assert!(!bench.both(certificate, &checked().variable("PGSSLMINPROTOCOLVERSION", "TLSv1.3")));
    }

    bench.tls.admit("hostnossl");
    bench.tls.present("good");
    assert!(bench.both("no TLS", &Client::to("127.0.0.1")));
    assert!(!bench.both("no TLS", &Client::to("127.0.0.1").variable("PGREQUIRESSL", "1")));
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn a_server_on_this_machine_is_reached_over_tls_if_it_offers_that() {
    let bench = Bench::presenting("self-signed-v1");
    bench.tls.admit("host");
    bench.tls.present("self-signed-v1");
    let _serving = bench.machine.listen(&["serve"]);
    let ours =
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'hindlog'";
    assert_eq!(bench.tls.server.sql(ours), "t");
}
