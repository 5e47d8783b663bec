//! Upgrading and pruning a log in PostgreSQL.

use hindlog::wire::hex;
use rusqlite::types::ValueRef;

use super::first_machine;
use super::server::Server;
use crate::faults::Promises;
use crate::retention::calls;
use crate::stored::{format_1, kill_until_upgraded, lengthen_format_1};
use crate::support::Sandbox;

const FORMAT_1_TABLES: &str = "
    CREATE TABLE hindlog_logs (log integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, log_id text NOT NULL UNIQUE);
    CREATE TABLE hindlog_leases (log integer PRIMARY KEY);
    CREATE TABLE hindlog_entries (log integer, seq bigint, time bigint NOT NULL, id bytea NOT NULL,
        checksum bytea NOT NULL, derived bytea NOT NULL, line bytea NOT NULL, PRIMARY KEY (log, seq));
    CREATE TABLE hindlog_rows (log integer, kind smallint, key bytea, value bytea NOT NULL, PRIMARY KEY (log, kind, key));
    INSERT INTO hindlog_leases VALUES (1);";

/// Puts the rows of an SQLite store of format 1 where that format kept them in PostgreSQL.
fn move_format_1(machine: &Sandbox, server: &Server) {
    let mut settings: serde_json::Value = serde_json::from_str(&machine.read("store/settings.json")).unwrap();
    let mut script = format!(
        "{FORMAT_1_TABLES} INSERT INTO hindlog_logs (log_id) VALUES ('{}');\n",
        settings["log_id"].as_str().unwrap()
    );
    let database = rusqlite::Connection::open(machine.path("store/log.sqlite")).unwrap();
    let rows = "SELECT 1, 1, * FROM checkpoints UNION ALL SELECT 1, 2, * FROM private_rows
        UNION ALL SELECT 1, 3, * FROM state_rows UNION ALL SELECT 1, 4, * FROM index_rows";
    for (table, query, columns) in [("hindlog_entries", "SELECT 1, * FROM entries", 7), ("hindlog_rows", rows, 4)] {
        let text = |value: ValueRef<'_>| {
            value
                .as_blob()
                .map_or_else(|_| value.as_i64().unwrap().to_string(), |bytes| format!("\\\\x{}", hex::encode(bytes)))
        };
        let line = |row: &rusqlite::Row<'_>| {
            Ok(Vec::from_iter((0..columns).map(|at| text(row.get_ref(at).unwrap()))).join("\t") + "\n")
        };
        let lines: String = database.prepare(query).unwrap().query_map([], line).unwrap().map(Result::unwrap).collect();
        script += &format!("COPY {table} FROM STDIN;\n{lines}\\.\n");
    }
    drop(database);
    machine.write("load.sql", script);
    machine.sh(&format!("psql -Xq -v ON_ERROR_STOP=1 -d {} -f load.sql && rm store/log.sqlite", server.url()));
    settings["database"] = server.url().into();
    machine.write("store/settings.json", settings.to_string());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_log_of_format_1_is_read_on_a_replica_and_upgraded_whatever_is_killed() {
    let (server, machine) = (Server::start(), format_1());
    lengthen_format_1(&machine, 8000);
    let listed = format_1().says("list --all", 0);
    move_format_1(&machine, &server);

    let (replica, reader) = (server.replica(), Sandbox::new());
    let key = machine.path("store/key.pem");
    reader.run(&["init", "--join", "--database", &replica.url(), "--key", key.to_str().unwrap()]).expect(0);
    assert_eq!(reader.says("list --all", 0), listed);

    kill_until_upgraded(&machine);
    assert_eq!(machine.says("list --all", 0), listed);
    assert_eq!(server.sql("SELECT pg_relation_size('hindlog_entries')"), "0");
    assert_eq!(machine.says("route provider-b provider-c", 0), "provider-b\n");
    Promises::default().assert_kept_by(&machine);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pruning_and_expiry_give_the_disk_back_and_leave_another_log_alone() {
    let server = Server::start();
    let (other, machine) = (first_machine(&server), first_machine(&server));
    other.pipe(&["record", "-"], calls(0..50, 100)).expect(0);
    machine.pipe(&["--now", "2020-01-01", "record", "-"], calls(0..1500, 3000)).expect(0);
    machine.pipe(&["record", "-"], calls(1500..1600, 3000)).expect(0);
    let bytes = || server.sql("SELECT pg_total_relation_size('hindlog_rows')").parse::<u64>().unwrap();
    let full = bytes();
    assert_eq!(machine.json(&["prune", "--payloads-before", "2021-01-01"], 0)["payloads"], 1500);
    let without_payloads = bytes();
    assert_eq!(machine.json(&["prune", "--before", "2021-01-01"], 0)["pruned"], 1500);
    assert!(without_payloads < full / 2 && bytes() < without_payloads * 2 / 3, "{full} {without_payloads} {}", bytes());

    assert_eq!(machine.json(&["erase", "--label", "customer=c3"], 0)["records"].as_array().unwrap().len(), 10);
    for command in ["verify", "reindex", "verify"] {
        machine.says(command, 0);
    }
    assert_eq!(other.json(&["verify"], 0)["records"], 50);
}
