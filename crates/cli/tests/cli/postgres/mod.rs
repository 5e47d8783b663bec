//! Stores on PostgreSQL. A sandbox stands for a machine: it has its own folder and its own remembered heads.

mod certificates;
mod pooler;
mod server;
mod storage;
mod timeouts;
mod tls;

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;
use server::Server;

use crate::faults::{Promises, actions, assert_32_writers_lose_and_repeat_nothing};
use crate::serving::PATH;
use crate::support::Sandbox;

fn first_machine(server: &Server) -> Sandbox {
    let machine = Sandbox::new();
    machine.run(&["init", "--name", "fleet", "--database", &server.url()]).expect(0);
    machine
}

fn join(first: &Sandbox, server: &Server) -> Sandbox {
    let (machine, key) = (Sandbox::new(), first.path("store/key.pem"));
    let joined = machine.json(&["init", "--join", "--database", &server.url(), "--key", key.to_str().unwrap()], 0);
    assert_eq!(joined["name"], "fleet");
    machine
}

#[test]
#[ignore = "needs PostgreSQL"]
fn thirty_two_processes_append_at_once_beside_another_log() {
    let server = Server::start();
    let other = first_machine(&server);
    other.record(&[]);
    assert_32_writers_lose_and_repeat_nothing(&first_machine(&server));
    assert_eq!(other.json(&["verify"], 0)["records"], 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_import_cut_off_by_a_crash_of_the_server_leaves_each_record_once_after_a_rerun() {
    let source = Sandbox::with_store("source");
    source.pipe(&["record", "-"], actions(6000)).expect(0);
    source.run(&["export", "ledger"]).expect(0);
    let server = Server::start();
    let machine = first_machine(&server);

    let ledger = source.path("ledger");
    let arguments = ["import", ledger.to_str().unwrap()];
    let mut import = machine.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
    server.await_true("SELECT count(*) > 0 FROM hindlog_rows WHERE kind = 6");
    server.crash();
    assert_eq!(import.wait().unwrap().code(), Some(1));
    server.resume();

    let held = machine.json(&["status"], 0)["records"].as_u64().unwrap();
    for (imported, skipped) in [(6000 - held, held), (0, 6000)] {
        let done = machine.json(&arguments, 0);
        assert_eq!((&done["imported"], &done["skipped"]), (&json!(imported), &json!(skipped)));
    }
    assert_eq!(machine.json(&["verify"], 0)["records"], 6000);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_open_node_outlives_a_restart_and_commits_synchronously_whatever_the_default() {
    let server = Server::start();
    server.sql("ALTER DATABASE postgres SET synchronous_commit = off");
    server.sql("ALTER SYSTEM SET wal_writer_delay = '10s'");
    let (machine, mut promises) = (first_machine(&server), Promises::default());
    let node = machine.node();
    for _ in 0..3 {
        let sealed = node.record(hindlog::Action::new("a".parse().unwrap())).unwrap();
        promises.records.push((sealed.seq, sealed.id.to_string()));
        server.crash();
        server.resume();
    }
    promises.assert_kept_by(&machine);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_keeps_everything_and_closes_the_old_file_to_writers() {
    let (server, machine, mut promises) = (Server::start(), Sandbox::with_store("node"), Promises::default());
    let id = machine.record(&["--input", "\"kept\"", "--keep"]);
    promises.note(&machine.run(&["--json", "checkpoint"]).expect(0).stdout);
    let (shown, still_open) = (machine.json(&["show", &id], 0), machine.node());
    assert_eq!(machine.json(&["migrate", &server.url()], 0)["leaves"], 32);
    assert!(still_open.record(hindlog::Action::new("a".parse().unwrap())).unwrap_err().to_string().contains("moved"));
    drop(still_open);
    assert_eq!(machine.sh("ls store | grep -c sqlite || true"), "0\n");
    assert_eq!(machine.json(&["show", &id], 0), shown);
    promises.assert_kept_by(&machine);
    machine.run(&["backup", "copy"]).expect(0);
    drop(server);
    assert_eq!(machine.json(&["--store", "copy", "show", &id], 0), shown);

    // Other machines may still be writing to the database, so the folder is not the original's place.
    machine.copy_folder("copy", "store");
    assert!(machine.run(&["record", "--action", "a"]).error_line(1).contains("a copy of the PostgreSQL log"));
    let new_server = Server::start();
    machine.run(&["resume"]).expect(0);
    machine.run(&["migrate", &new_server.url()]).expect(0);
    promises.assert_kept_by(&machine);
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn tls_checks_the_server_and_a_password_is_never_saved_or_shown() {
    let server = Server::start();
    let [certificate, key] = ["server.crt", "server.key"].map(|name| server.file(name).display().to_string());
    let subject = ["-subj", "/CN=db", "-addext", "subjectAltName=IP:127.0.0.1"];
    server.run(
        "openssl",
        &[&["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-out", &certificate, "-keyout", &key][..], &subject]
            .concat(),
    );
    server.sql("ALTER ROLE hindlog PASSWORD 'open-sesame'");
    server.sql("ALTER SYSTEM SET ssl = on");
    std::fs::write(server.file("pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
    server.crash();
    server.resume();

    let machine = Sandbox::new();
    let init = |query: &str| {
        let ran =
            machine.run(&["init", "--database", &format!("{}?{query}", server.url().replace('@', ":open-sesame@"))]);
        assert!(!ran.stdout.contains("sesame") && !ran.stderr.contains("sesame"), "{ran:?}");
        ran
    };
    assert!(init("sslmode=disable").expect(1).stderr.contains("no encryption"));
    assert!(init("sslmode=verify-full").expect(1).stderr.contains("certificate"));
    init("sslmode=typo").expect(2);
    init(&format!("sslmode=verify-full&sslrootcert={certificate}")).expect(0);
    assert!(!machine.files_hold_any(&["sesame"]));
    assert!(machine.run(&["status"]).error_line(1).contains("PGPASSWORD"));
    assert!(
        machine
            .command(&["record", "--action", "a"])
            .env("PGPASSWORD", "open-sesame")
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_stale_replica_is_promoted_a_machine_that_saw_the_later_head_refuses_to_sign_and_a_witness_refuses_the_other()
{
    let primary = Server::start();
    let first = first_machine(&primary);
    let second = join(&first, &primary);
    [&first, &second].iter().for_each(|writer| drop(writer.record(&[])));
    second.run(&["checkpoint"]).expect(0);
    let (notary, replica) = (Sandbox::with_store("notary"), primary.replica());
    let witness = notary.listen(&["witness", "serve"]);
    let add_witness = ["witness", "add", &witness.url, "--key", &notary.key()];
    assert!(join(&first, &replica).run(&["record", "--action", "a"]).error_line(1).contains("replica"));

    replica.crash();
    first.run(&add_witness).expect(0);
    first.run(&["checkpoint"]).expect(0);
    primary.crash();
    replica.resume();
    replica.run("pg_ctl", &["-w", "promote"]);
    for machine in [&first, &second] {
        machine.run(&["config", "set", "database", &replica.url()]).expect(0);
    }
    second.record(&[]);
    assert!(first.run(&["checkpoint"]).error_line(1).contains("would fork"));
    second.run(&add_witness).expect(0);
    second.run(&["witness", "deliver"]);
    second.run(&["checkpoint"]);
    let delivery = &second.json(&["status"], 1)["witnesses"][0];
    assert_eq!((&delivery["stuck"], &delivery["backlog"]), (&json!(true), &json!(1)), "{delivery}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cloned_database_only_reads_beside_its_original_and_waits_where_nothing_shows_it_current() {
    let server = Server::start();
    let machine = first_machine(&server);
    machine.sh("$0 record --action a && $0 checkpoint && cp -r store staging");
    let original = server.url();
    let clone = format!("{}/clone", original.rsplit_once('/').unwrap().0);
    machine.sh(&format!("psql -q {original} -c 'CREATE DATABASE clone' && pg_dump {original} | psql -q {clone}"));
    machine.says(&format!("--store staging config set database {clone}"), 0);
    let refusal = || machine.run(&["--store", "staging", "record", "--action", "b"]).error_line(1);
    assert!(refusal().contains("is a copy of"));

    machine.sh("$0 record --action c && $0 checkpoint && rm -r state store && mv staging store");
    assert!(machine.run(&["checkpoint"]).error_line(1).contains("hindlog resume"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn erase_deletes_the_file_that_an_interrupted_migration_left() {
    let (server, machine) = (Server::start(), Sandbox::with_store("gateway"));
    let id = machine.record(&["--input", "\"a secret\"", "--keep"]);
    machine.sh(&format!("ln store/log.sqlite left && $0 migrate {} && mv left store/log.sqlite", server.url()));
    let stored = Vec::from_iter(machine.stored_private());
    assert!(machine.files_hold_any(&stored));
    machine.says(&format!("erase {id}"), 0);
    assert!(!machine.files_hold_any(&stored));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_writers_and_two_responders_give_the_same_card_for_one_anchor() {
    let primary = Server::start();
    let first = first_machine(&primary);
    let second = join(&first, &primary);
    let sign = |writer: &Sandbox| {
        writer.record(&[]);
        writer.json(&["checkpoint"], 0)["anchor"].clone()
    };
    let anchors = [&first, &second, &first, &second].map(sign);
    let replica = primary.replica();
    let request = json!({
        "subject": { "checkpoints": null }, "coverage": { "expected_pin": anchors[2] }, "derivation": "history_card/1"
    });
    let card = |machine: Sandbox| {
        let (status, reply) = machine.listen(&["serve"]).post(PATH, "application/json", request.to_string().as_bytes());
        assert_eq!(status, 200);
        serde_json::from_slice::<serde_json::Value>(&reply).unwrap()["artifact"].as_str().unwrap().to_owned()
    };
    let cards = [join(&first, &primary), join(&first, &replica), second, first].map(card);
    assert!(cards.iter().all(|card| *card == cards[0]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_lease_admits_one_run_and_ends_with_a_killed_one() {
    let server = Server::start();
    crate::hosts::check_race(first_machine(&server));
    crate::hosts::check_kills(|| first_machine(&server));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn any_machine_serves_a_grant_and_a_replica_serves_only_what_is_public() {
    let (primary, auditor, notary) = (Server::start(), Sandbox::with_store("auditor"), Sandbox::with_store("notary"));
    let first = first_machine(&primary);
    let (id, key, witness) = (first.record(&[]), first.key(), notary.listen(&["witness", "serve"]));
    first.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    first.add_peer("auditor", &auditor, None);
    first.run(&["peer", "grant", "auditor", "--record", &id]).expect(0);
    first.run(&["witness", "deliver"]).expect(0);
    let pinned = format!("{}={}", witness.url, notary.key());
    let ask = |url: &str, flags: &[&str], code| {
        auditor.json(&[&["ask", url, "--key", &key, "--witness", &pinned], flags].concat(), code)
    };
    let second = join(&first, &primary);
    let server = second.listen(&["serve"]);
    ask(&server.url, &["--record", &id], 0);
    server.stop(Signal::TERM);

    let replica = primary.replica();
    let follower = join(&first, &replica);
    let server = follower.listen(&["serve"]);
    assert_eq!(ask(&server.url, &[], 0)["continuity"], "extends");
    assert_eq!(ask(&server.url, &["--record", &id], 1)["reason"], "not_authorized");
    assert_eq!(server.get("/health").0, 200);
    server.stop(Signal::INT);
    first.run(&["verify"]).expect(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_servers_on_one_log_give_the_same_answers() {
    let server = Server::start();
    let first = first_machine(&server);
    let second = join(&first, &server);
    first.run(&["rule", "set", "--after", "1"]).expect(0);
    let (one, mut other) = (first.service(&[]), second.service(&[]));
    other.token = first.token("shared", "all");
    let calls = json!(Vec::from_iter(
        (0..50).map(|n| json!({"action": "chat", "peer": "a", "once": n.to_string(), "labels": {"request": n}}))
    ));
    let ids = std::thread::scope(|scope| {
        let posts = [&one, &other].map(|service| scope.spawn(|| service.post("/v1/records", &calls).json(200)));
        posts.map(|post| {
            Vec::from_iter(post.join().unwrap()["results"].as_array().unwrap().iter().map(|r| r["id"].clone()))
        })
    });
    assert_eq!(ids[0], ids[1]);
    other.post("/v1/verdicts", json!({"request": "7", "ruling": "fail"})).json(200);
    assert_eq!(one.get("/v1/route?peer=a&peer=b").json(200), json!({"peers": ["b"]}));
    for path in ["/v1/blocks", "/v1/counts", "/v1/records"] {
        let [ours, theirs] = [&one, &other].map(|service| service.get(path));
        assert_eq!((ours.json(200), ours.headers.get("etag")), (theirs.json(200), theirs.headers.get("etag")));
    }
    assert!(one.get("/metrics").text().contains("hindlog_disk_bytes "));
    first.run(&["token", "revoke", "shared"]).expect(0);
    assert_eq!(other.get("/v1/blocks").status, 401);
    other.signal(Signal::TERM);
    assert_eq!(other.exit_status(), Some(0));
}
