//! The level at which a trigger fires.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use wsmb_pipeline::RateLimit;
use wsmb_pipeline::options::{Rate, Span};

use super::measure::Measure;
use super::options::Share;

#[derive(Debug, Clone, Copy)]
pub(super) enum Threshold {
    Rate(Rate),
    Latency(Span),
    Errors(Share),
    Depth(NonZeroU32),
}

impl Threshold {
    pub fn measure(self) -> Measure {
        match self {
            Self::Rate(_) => Measure::Rate,
            Self::Latency(_) => Measure::Latency,
            Self::Errors(_) => Measure::Errors,
            Self::Depth(_) => Measure::Depth,
        }
    }

    /// In the unit of its measure.
    pub fn value(self) -> f64 {
        match self {
            Self::Rate(rate) => rate.interval.as_secs_f64().recip(),
            Self::Latency(latency) => latency.0.as_secs_f64(),
            Self::Errors(share) => share.0,
            Self::Depth(depth) => depth.get().into(),
        }
    }

    /// Another threshold of the same measure, written as in a file.
    pub fn parse_like(self, text: &str) -> Result<Self, &'static str> {
        let text = text.trim().to_owned();
        match self {
            Self::Rate(_) => text.try_into().map(Self::Rate),
            Self::Latency(_) => text.try_into().map(Self::Latency),
            Self::Errors(_) => text.try_into().map(Self::Errors),
            Self::Depth(_) => text.parse().map(Self::Depth).map_err(|_| "expected a whole number above zero"),
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rate(Rate { interval, count }) => {
                let milliseconds = (interval.as_secs_f64() * count * 1e3).round().max(1.0);
                let period = Span(Duration::from_millis(milliseconds as u64)).to_string();
                let is_one_unit = matches!(&*period, "1s" | "1m" | "1h" | "1day");
                write!(f, "{count}/{}", &period[usize::from(is_one_unit)..])
            }
            Self::Latency(latency) => latency.fmt(f),
            Self::Errors(share) => write!(f, "{}%", (share.0 * 1e8).round() / 1e6),
            Self::Depth(depth) => depth.fmt(f),
        }
    }
}

/// The threshold in force, and the file's.
pub(super) struct Setting {
    pub current: Threshold,
    pub in_file: Threshold,
    /// The requests that are not diverted, even while the trigger acts.
    pub passing: Option<RateLimit>,
}

impl Setting {
    pub fn new(current: Threshold, in_file: Threshold) -> Self {
        // Only the excess over a rate is diverted. Latency and errors need a trickle to be measured by.
        let passing = match current {
            Threshold::Rate(rate) => Some(Rate { count: current.value(), ..rate }),
            Threshold::Latency(_) | Threshold::Errors(_) => Some(Rate { interval: Duration::from_secs(1), count: 1.0 }),
            Threshold::Depth(_) => None,
        };
        Self { current, in_file, passing: passing.map(|rate| RateLimit::new(&rate.into())) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_is_shown_as_it_was_written() {
        let [rate, errors] = [Threshold::Rate("1".parse().unwrap()), Threshold::Errors(Share(0.5))];
        let rates = ["10/s", "3/m", "500/h", "0.5/s", "7/15s", "30000/s", "2/day"].map(|text| (rate, text));
        for (like, text) in rates.into_iter().chain([(errors, "7%"), (errors, "0.1%")]) {
            assert_eq!(like.parse_like(text).unwrap().to_string(), text);
        }
    }
}
