//! The seeded stream of judged requests.

use hindlog::history::Pool;

pub const PROVIDERS: [&str; 3] = ["main", "small", "turning"];
/// The place in [`PROVIDERS`] of the one that goes bad.
pub const TURNING: usize = 2;
/// The number of verdicts in one run.
pub const VERDICTS: usize = 100_000;
/// The share of wrong answers of a healthy provider, and of the bad one.
pub const USUAL: f64 = 0.01;
pub const BAD: f64 = 0.15;
const WEIGHTS: [u32; 3] = [20, 1, 1];

/// One request, and its verdict.
#[derive(Clone, Copy)]
pub struct Request {
    /// The place in [`PROVIDERS`] of the provider that served the request.
    pub provider: usize,
    pub is_wrong: bool,
    /// Whether the provider had gone bad by then.
    pub has_turned: bool,
}

/// Draws the requests of one run. The provider [`TURNING`] goes bad halfway through.
pub struct Traffic {
    random: fastrand::Rng,
    drawn: usize,
}

impl Traffic {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), drawn: 0 }
    }

    /// Sends the next request to one of the providers that are `open`, by their weights.
    pub fn next(&mut self, open: [bool; 3]) -> Request {
        let [main, small, turning] = std::array::from_fn(|place| if open[place] { WEIGHTS[place] } else { 0 });
        let ticket = self.random.u32(..main + small + turning);
        let provider = usize::from(ticket >= main) + usize::from(ticket >= main + small);
        let has_turned = provider == TURNING && self.drawn >= VERDICTS / 2;
        self.drawn += 1;
        Request { provider, is_wrong: self.random.f64() < if has_turned { BAD } else { USUAL }, has_turned }
    }
}

/// The pool of all providers. It keeps one of them open, so there is always somewhere to send a request.
pub fn pool() -> Pool {
    Pool { name: "providers".into(), peers: PROVIDERS.map(String::from).into() }
}
