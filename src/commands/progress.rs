//! A progress bar on standard error. Where that is no terminal, each stage is one line.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

const WIDTH: usize = 30;
const REDRAW: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Bar {
    /// The stage, and when it was last drawn.
    shown: Option<(&'static str, Instant)>,
}

impl Bar {
    pub fn show(&mut self, stage: &'static str, done: u64, total: u64, unit: &str) {
        let drawn = self.shown.filter(|(own, _)| *own == stage).map(|(_, at)| at);
        if drawn.is_some_and(|at| at.elapsed() < REDRAW) {
            return;
        }
        self.shown = Some((stage, Instant::now()));
        if stderr().is_terminal() {
            let share = (done as f64 / total.max(1) as f64).min(1.0);
            let filled = "#".repeat((share * WIDTH as f64) as usize);
            eprint!("\r\x1b[K{stage:8} [{filled:WIDTH$}] {:3.0}% of {total} {unit}", share * 100.0);
        } else if drawn.is_none() {
            eprintln!("{stage} {total} {unit}");
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if self.shown.is_some() && stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
    }
}
