//! Reading always works, and ends.

use std::fs;

use super::actions;
use crate::support::Sandbox;

const READS: [&str; 7] = ["list", "verify", "counts", "blocks", "export", "route provider-b", "halo list"];

fn with_a_block(sandbox: Sandbox) -> Sandbox {
    sandbox
        .sh("$0 init && $0 host set file:blocks.json && $0 block provider-a && $0 halo log --kind observe --summary s");
    sandbox
}

#[test]
fn a_read_only_store_or_backup_is_read_verified_copied_and_succeeded() {
    let sandbox = with_a_block(Sandbox::unprivileged());
    // A copy of a store that is open has its newest records in the write-ahead log, and may lack that log's index.
    sandbox.sh("$0 backup backup && mkfifo lines
        $0 record - <lines >ids & exec 3>lines
        echo '{\"action\":\"late\"}' >&3 && until [ -s ids ]; do sleep 0.05; done
        cp -r store live && cp -r store bare && rm bare/*-shm && exec 3>&- && wait
        chmod -R a-w store backup live bare");
    for store in ["store", "backup", "live", "bare"] {
        for command in READS {
            sandbox.says(&format!("--store {store} {command}"), 0);
        }
        assert_eq!(sandbox.says(&format!("--store {store} list"), 0).contains("late"), store != "backup");
        sandbox.says(&format!("verify {store}"), 0);
        sandbox.says(&format!("--store {store} backup copy-of-{store}"), 0);
        sandbox.says(&format!("--store after-{store} init --succeed {store}"), 0);
        sandbox.says(&format!("--store after-{store} verify"), 0);
    }
    assert!(sandbox.run(&["record", "--action", "a"]).error_line(1).contains("cannot be written"));
    sandbox.says("status", 1);
    sandbox.sh("chmod -R u+w */");
}

#[test]
fn on_a_full_disk_every_read_works() {
    let sandbox = with_a_block(Sandbox::new());
    // With no room for one byte in any file, as on a disk that is full.
    let full = |command: &str| sandbox.shell(&format!("trap '' XFSZ; ulimit -f 0; $0 {command}")).output().unwrap();
    for command in READS {
        assert!(full(command).status.success(), "{command}: {:?}", full(command));
    }
    assert_eq!(full("route provider-a provider-b").stdout, b"provider-b\n");
    assert_eq!((full("record --action a").status.code(), full("status").status.code()), (Some(1), Some(1)));
}

#[test]
fn route_tells_a_store_that_cannot_be_read_from_one_in_which_all_are_blocked() {
    let sandbox = with_a_block(Sandbox::new());
    sandbox.says("route provider-a", 1);
    sandbox.write("store/log.sqlite", "not a database, and long enough to have a header");
    sandbox.says("route provider-b", 2);
}

#[test]
fn a_backup_verifies_after_its_original_has_signed_more_but_not_in_the_originals_place() {
    let sandbox = with_a_block(Sandbox::new());
    sandbox.sh("$0 checkpoint && $0 backup monday && $0 record --action a && $0 checkpoint");
    for command in ["verify monday", "--store monday verify", "--store monday page -o page.html"] {
        sandbox.says(command, 0);
    }
    sandbox.copy_folder("monday", "store");
    assert!(sandbox.says("verify", 1).contains("would fork"));
}

#[test]
fn every_read_of_a_torn_copy_ends() {
    const PAGE_BYTES: usize = 8192;
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], actions(1200)).expect(0);
    let sound = fs::read(sandbox.path("store/log.sqlite")).unwrap();
    // A copy that is made while the file changes mixes old pages with new ones. Here, every leaf page of a table or an
    // index in the second half of the file is the first such page over again.
    for kind in [b'\x0d', b'\x0a'] {
        let mut pages: Vec<_> = sound.chunks(PAGE_BYTES).collect();
        let leaves: Vec<_> = (1..pages.len()).filter(|at| pages[*at][0] == kind && pages[*at][4] > 0).collect();
        for at in &leaves[leaves.len() / 2..] {
            pages[*at] = pages[leaves[1]];
        }
        sandbox.write("store/log.sqlite", pages.concat());
        for command in ["verify", "page -o page.html", "backup copy"] {
            let ran = sandbox.shell(&format!("ulimit -d 1000000 -t 60; $0 {command}")).output().unwrap();
            assert_eq!(ran.status.code(), Some(1), "{command}: {ran:?}");
        }
    }
}
