//! Input past a limit, under a memory cap.

use crate::support::Sandbox;

/// Kilobytes of data that the command may allocate.
const CAP: u32 = 512 << 10;

fn refusal(sandbox: &Sandbox, source: &str, arguments: &str) -> String {
    let script = format!("ulimit -d {CAP}; {source} | RAYON_NUM_THREADS=2 \"$0\" {arguments}");
    let output = sandbox.shell(&script).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments}: {:?} {said:.300}", output.status);
    said
}

const READERS: [&str; 7] =
    ["record -", "import -", "verify -", "halo log -", "halo report --db -", "verdict receive -", "verdict record -"];

#[test]
fn an_endless_line_is_refused_by_every_reader() {
    let sandbox = Sandbox::with_store("node");
    for arguments in READERS {
        let said = refusal(&sandbox, r#"{ printf '{"a":"'; tr '\0' a </dev/zero; }"#, arguments);
        assert!(said.contains("limit"), "{arguments}: {said:.300}");
    }
    assert!(refusal(&sandbox, "cat /dev/zero", "answer").contains("limit"));
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}

#[test]
fn deep_nesting_is_refused_by_every_reader() {
    let sandbox = Sandbox::with_store("node");
    sandbox.write("deep.json", format!("{}1{}\n", r#"{"action":"#.repeat(50_000), "}".repeat(50_000)));
    for arguments in READERS {
        assert!(!refusal(&sandbox, "cat deep.json", arguments).is_empty(), "{arguments}");
    }
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}

#[test]
fn a_long_array_of_short_items_is_refused_within_bounded_memory() {
    let sandbox = Sandbox::with_store("node");
    let zeros = "yes 0, | tr -d '\\n' | head -c 24000000";
    let said = refusal(&sandbox, &format!("{{ printf '[['; {zeros}; printf '0]]'; }}"), "verify -");
    assert!(said.contains("not a ledger"), "{said}");
    let capsule = format!(r#"{{ printf '{{"action_id":"a","padding":['; {zeros}; printf '0]}}'; }}"#);
    assert!(refusal(&sandbox, &capsule, "verify -").contains("limit"));
    let cbor = r"{ printf '\241\141a\232\003\223\207\000'; head -c 60000000 /dev/zero; }";
    assert!(refusal(&sandbox, cbor, "verify -").contains("FAILED"));
}

#[test]
fn large_kept_payloads_are_verified_and_backed_up_a_few_at_a_time() {
    let sandbox = Sandbox::with_store("node");
    let line = format!("{{\"action\":\"chat\",\"keep\":true,\"input\":\"{}\"}}\n", "x".repeat(4 << 20));
    sandbox.pipe(&["record", "-"], line.repeat(40)).expect(0);
    sandbox.sh("ulimit -d 140000; export RAYON_NUM_THREADS=2; $0 verify && $0 backup copy");
}
