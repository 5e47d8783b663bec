//! Every flag takes the same forms of a time, and a deal is named by a prefix.

use crate::support::Sandbox;

#[test]
fn a_duration_counts_back_except_in_a_promise() {
    let sandbox = Sandbox::with_store("node");
    let record = sandbox.record(&[]);
    sandbox.run(&["checkpoint"]).expect(0);
    let promise = |until| ["--now", "2099-01-01 12:00", "promise", "--record", &record, "--until", until];
    assert!(sandbox.run(&promise("7d")).expect(0).stdout.contains("until 2099-01-08T12:00:00Z"));
    assert!(sandbox.run(&promise("2100-01-01")).expect(0).stdout.contains("until 2100-01-01T00:00:00Z"));
    assert!(sandbox.run(&promise("7d ago")).error_line(2).contains("2098-12-25T12:00:00Z has passed"));

    let deal = sandbox.run(&["deal", "open"]).expect(0).stdout;
    let step = sandbox.json(&["--now", "2099-01-02", "deal", "step", deal.trim(), "failed", "--at", "90m"], 0);
    assert!(sandbox.run(&["show", step["id"].as_str().unwrap()]).expect(0).stdout.contains("2099-01-01T22:30:00Z"));

    sandbox.run(&["--now", "30m", "counts", "--from", "7d", "--to", "2099-01-01 12:00"]).expect(0);
    assert!(sandbox.run(&["counts", "--from", "30m", "--to", "12h"]).error_line(2).contains("earlier than its end"));
    assert!(sandbox.run(&["counts", "--from", "01/02/2027"]).expect(2).stderr.contains("30m, 12h or 7d"));
}

#[test]
fn the_start_of_a_reference_names_a_deal() {
    let sandbox = Sandbox::with_store("node");
    let deals = [(); 3].map(|()| sandbox.json(&["deal", "open", "--note", "a lamp"], 0)["deal"].take());
    for deal in &deals {
        let start = deal.as_str().unwrap()[..8].to_uppercase();
        assert_eq!(sandbox.json(&["deal", "step", &start, "completed"], 0)["deal"], *deal);
        assert_eq!(sandbox.json(&["deal", "share", "--to", "shop", &start, "-o", "h.json"], 0)["deals"][0], *deal);
        sandbox.run(&["erase", &start]).expect(0);
        assert!(sandbox.run(&["deal", "step", &start[..7], "failed"]).error_line(2).contains("8 to 32 hex digits"));
    }
    assert!(!sandbox.store_holds("a lamp"));
}
