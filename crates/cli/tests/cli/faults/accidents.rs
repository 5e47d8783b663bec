//! Copies, moves, restores, lost and restored state folders and clock jumps, mixed from a seed.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use hindlog::wire::Digest;
use hindlog::{Action, Location, Node, WitnessCheck, system_time};

use super::rounds;
use crate::support::Sandbox;

const FOLDERS: [&str; 3] = ["store", "second", "third"];
const STEPS: usize = 60;

struct Machine {
    sandbox: Sandbox,
    dice: Rng,
    clock_offset: i64,
    /// Every checkpoint that any copy has held, by its number. Two with one number conflict.
    signed: BTreeMap<u64, Digest>,
    refusals: usize,
}

impl Machine {
    fn open(&self, folder: &str) -> Option<Node> {
        let node = Node::open(&Location { store: self.sandbox.path(folder), ..self.sandbox.location() }).ok()?;
        let offset = self.clock_offset;
        Some(node.with_clock(move || system_time().saturating_add_seconds(offset)))
    }

    fn step(&mut self) {
        let mut folders = FOLDERS;
        self.dice.shuffle(&mut folders);
        let [here, there, spare] = folders;
        let Some(node) = self.open(here) else { return };
        let accident = match self.dice.u8(..20) {
            0 => format!("rm -rf {there} && cp -r {here} {there}"),
            1 => format!("mkdir -p {there} && cp {here}/* {there}/"),
            2 => format!("rm -rf {there} && mv {here} {there}"),
            3 => format!("rm -rf {spare} && (mv {there} {spare}; cp -a {here} {there})"),
            4 => "rm -rf state".into(),
            5 => {
                let _ = fs::remove_dir_all(self.sandbox.path(there));
                node.backup(&self.sandbox.path(there)).unwrap();
                return;
            }
            6 => {
                self.clock_offset = self.dice.choice([0, 0, 365 * 86_400, -365 * 86_400]).unwrap();
                return;
            }
            8 => "rm -rf saved && mkdir saved && (cp -a store state saved; true)".into(),
            9 => "if [ -d saved/state ]; then rm -rf store state && cp -a saved/. .; fi".into(),
            10 => "if [ -d saved/state ]; then cp -a saved/. .; fi".into(),
            7 => return self.resume_if_current(&node),
            _ => return self.work(&node),
        };
        drop(node);
        println!("{accident}");
        self.sandbox.sh(&accident);
    }

    fn work(&mut self, node: &Node) {
        println!("work in {}", node.folder().display());
        self.refusals += usize::from(node.record(Action::new("chat".parse().unwrap())).is_err());
        self.note(node);
        if self.dice.bool() {
            node.checkpoint_or_warn();
            self.note(node);
        }
    }

    /// An operator who tells the truth: the copy is current, and no other is left.
    fn resume_if_current(&mut self, node: &Node) {
        if node.status().unwrap().checkpoints != self.signed.len() as u64 {
            return;
        }
        println!("resume {}", node.folder().display());
        for other in FOLDERS.map(|folder| self.sandbox.path(folder)).iter().filter(|other| *other != node.folder()) {
            let _ = fs::remove_dir_all(other);
        }
        node.resume(WitnessCheck::Required).unwrap();
        self.note(node);
    }

    fn note(&mut self, node: &Node) {
        let status = node.status().unwrap();
        if let Some(last) = status.last_checkpoint {
            assert_eq!(*self.signed.entry(status.checkpoints).or_insert(last.anchor), last.anchor, "a fork");
        }
    }
}

#[test]
fn no_mix_of_everyday_accidents_signs_two_conflicting_checkpoints() {
    let mut checkpoints = 0;
    let mut refusals = 0;
    for seed in 0..rounds(25) as u64 {
        println!("seed {seed}");
        let sandbox = Sandbox::with_store("node");
        let mut machine =
            Machine { sandbox, dice: Rng::with_seed(seed), clock_offset: 0, signed: BTreeMap::new(), refusals: 0 };
        for _ in 0..STEPS {
            machine.step();
        }
        checkpoints += machine.signed.len();
        refusals += machine.refusals;
    }
    assert!(checkpoints > rounds(25) && refusals > rounds(25), "{checkpoints} checkpoints, {refusals} refusals");
}
