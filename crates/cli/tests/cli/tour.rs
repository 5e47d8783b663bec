//! `tour`.

use crate::support::{Sandbox, steady};

#[test]
fn the_tour_runs_the_whole_loop_and_touches_nothing_outside_its_folder() {
    let sandbox = Sandbox::new();
    let shown = steady(&sandbox.run(&["tour", "demo"]).expect(0).stdout);
    let filters = vec![(r"\d{4}-\d\d-\d\dT[\d:]+Z?", "<time>")];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(shown) });
    assert!(!sandbox.path("store").exists() && !sandbox.path("state").exists());
    assert!(sandbox.run(&["tour", "demo"]).error_line(2).contains("not empty"));
}
