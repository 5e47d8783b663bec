//! Applying the stop-routing rule. A live run, an explanation and a replay all count with one sliding window.

mod assessment;
mod due;
mod pool;
mod reading;
mod replay;
mod suggestion;
mod window;

pub use self::assessment::Assessment;
pub use self::due::{Due, Firings, Triggers};
pub use self::pool::{Pool, last_open_in};
pub use self::replay::{Replay, Replayed, ReplayedBlock, ReplayedHold};
pub use self::suggestion::{Goal, Share, Suggestion, SuggestionError};
pub use self::window::{Firing, SetAside};
