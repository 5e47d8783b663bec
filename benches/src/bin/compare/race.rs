//! Timing two contenders fairly: in turn, several times, taking each one's median.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::time::{ClockId, clock_gettime};

use crate::workload::{Workload, brief};

/// What a job is timed by.
#[derive(Clone, Copy)]
pub enum Clock {
    /// This process's processor time, which other work on the machine hardly changes.
    Processor,
    /// For a job that waits for the disk, or uses several threads.
    Wall,
}

/// One row of the table.
pub struct Job {
    pub name: String,
    /// The least ratio that is aimed for; 0 if there is none.
    pub target: f64,
    pub clock: Clock,
    pub rounds: usize,
    /// How many operations one round does. The table shows the time of one.
    pub operations: u64,
}

impl Job {
    pub fn new(name: impl Into<String>, target: f64, operations: u64) -> Self {
        Self { name: name.into(), target, clock: Clock::Processor, rounds: 9, operations }
    }

    pub fn on_the_wall(self) -> Self {
        Self { clock: Clock::Wall, ..self }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Fails if the two ever give different answers.
    pub fn race<T: PartialEq + Debug>(
        self,
        mut peer: impl FnMut() -> Result<T>,
        mut ours: impl FnMut() -> Result<T>,
    ) -> Result<()> {
        let (mut peer_times, mut our_times) = (Vec::new(), Vec::new());
        for _ in 0..self.rounds {
            let (theirs, mine) = (self.time(&mut peer, &mut peer_times)?, self.time(&mut ours, &mut our_times)?);
            ensure!(
                theirs == mine,
                "{}: the answers differ\n{:.2000}\n{:.2000}",
                self.name,
                format!("{theirs:?}"),
                format!("{mine:?}")
            );
        }
        let (peer, ours) = (median(peer_times), median(our_times));
        self.print(&show(peer), ours, peer);
        Ok(())
    }

    /// For a job that no released package does here: `stated` is the best time known for it.
    pub fn against_stated(self, stated: Duration, ours: impl FnMut() -> Result<()>) -> Result<()> {
        let ours = self.median_of(ours)?;
        self.print(&format!("{} (stated)", show(stated)), ours, stated);
        Ok(())
    }

    /// For a job whose target is a time: the ratio is how many times over it fits.
    pub fn within(self, limit: Duration, ours: impl FnMut() -> Result<()>) -> Result<()> {
        let ours = self.median_of(ours)?;
        print_row(&self.name, &show(ours), &show(limit), ours <= limit);
        Ok(())
    }

    /// Times the job on the medium and the large store in turn. It is flat if the large takes under half as long again.
    pub fn stays_flat(
        self,
        work: &Workload,
        mut medium: impl FnMut() -> Result<()>,
        mut large: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let (mut medium_times, mut large_times) = (Vec::new(), Vec::new());
        for _ in 0..self.rounds {
            self.time(&mut medium, &mut medium_times).and(self.time(&mut large, &mut large_times))?;
        }
        let (medium, large) = (median(medium_times), median(large_times));
        let target = format!("as at {}: {}", brief(work.medium), show(medium));
        print_row(
            &format!("{}, at {}", self.name, brief(work.large)),
            &show(large),
            &target,
            large < medium.mul_f64(1.5),
        );
        Ok(())
    }

    pub fn median_of(&self, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
        let mut times = Vec::new();
        (0..self.rounds).try_for_each(|_| self.time(&mut work, &mut times))?;
        Ok(median(times))
    }

    fn time<T>(&self, work: &mut impl FnMut() -> Result<T>, times: &mut Vec<Duration>) -> Result<T> {
        let now = || {
            Duration::try_from(clock_gettime(match self.clock {
                Clock::Processor => ClockId::ProcessCPUTime,
                Clock::Wall => ClockId::Monotonic,
            }))
        };
        let start = now()?;
        let answer = work()?;
        times.push((now()? - start).div_f64(self.operations as f64));
        Ok(answer)
    }

    fn print(&self, peer_text: &str, ours: Duration, peer: Duration) {
        let ratio = peer.as_secs_f64() / ours.as_secs_f64();
        let shown = if ratio < 100.0 { format!("{ratio:.1}") } else { format!("{ratio:.0}") };
        let target = self.target;
        let judged = if target > 0.0 { format!("{target}x | {}", met(ratio >= target)) } else { "|".into() };
        println!("| {} | {peer_text} | {} | {shown}x | {judged} |", self.name, show(ours));
    }
}

pub fn print_heading() {
    println!("| Job | Best peer | hindlog | Ratio | Target | Met |\n|---|---|---|---|---|---|");
}

/// A row with no peer.
pub fn print_row(name: &str, ours: &str, target: &str, is_met: bool) {
    println!("| {name} | | {ours} | | {target} | {} |", met(is_met));
}

pub fn show(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds if seconds >= 1.0 => (seconds, "s"),
        seconds if seconds >= 1e-3 => (seconds * 1e3, "ms"),
        seconds => (seconds * 1e6, "µs"),
    };
    format!("{value:.*} {unit}", if value < 1.0 { 2 } else { usize::from(value < 100.0) })
}

fn met(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
