//! The shipped recipes. `scripts/prove` runs the tests under `prove`, which are too slow for every change.

mod builds;
mod choices;
mod new_release;
mod prove;
