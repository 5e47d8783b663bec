use crate::support::{PEER_KEY, Sandbox};

#[test]
fn a_name_keeps_its_key_until_it_is_removed() {
    let (node, other) = (Sandbox::with_store("gateway"), Sandbox::with_store("other").key());
    node.run(&["peer", "add", "evals", PEER_KEY]).expect(0);
    assert_eq!(node.json(&["peer", "add", "evals", PEER_KEY], 0)["repeated"], true);
    node.run(&["peer", "add", "evals", PEER_KEY, "--url", "http://127.0.0.1:1"]).expect(0);
    assert!(node.run(&["peer", "add", "evals", &other]).error_line(1).contains("peer remove"));
    assert!(node.run(&["peer", "add", "x", &other, "--url", "https://a:b@c"]).error_line(2).contains("password"));
    assert_eq!(node.json(&["peer", "list"], 0)["peers"][0]["url"], "http://127.0.0.1:1");

    node.run(&["peer", "remove", "evals"]).expect(0);
    node.run(&["peer", "remove", "evals"]).error_line(2);
    node.run(&["peer", "add", "evals", &other]).expect(0);
    assert_eq!(node.json(&["peer", "list"], 0)["peers"][0]["key_id"], other);
    assert_eq!(node.json(&["verify"], 0)["records"], 4);
}
