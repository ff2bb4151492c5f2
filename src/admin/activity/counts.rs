//! What happened to an operation or a destination within some time.

use serde::Serialize;
use wsmb_pipeline::CALL_BUCKETS;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub ok: u64,
    pub rejected: u64,
    pub failed: u64,
    /// Attempts on stored messages that failed.
    pub undelivered: u64,
    pub seconds: f64,
    /// For each of the buckets, how many took no longer. The counters wrap, which their differences survive.
    pub within: [u32; CALL_BUCKETS.len()],
}

#[derive(Serialize)]
pub struct Figures {
    ok: u64,
    rejected: u64,
    failed: u64,
    undelivered: u64,
    /// In seconds.
    mean: Option<f64>,
    p95: Option<f64>,
}

impl Counts {
    pub fn requests(&self) -> u64 {
        self.ok + self.rejected + self.failed
    }

    pub fn count(&mut self, outcome: &str, requests: u64) {
        match outcome {
            "rejected" => self.rejected += requests,
            "fault" | "error" | "failed" => self.failed += requests,
            _ => self.ok += requests,
        }
    }

    pub fn plus(self, other: &Self) -> Self {
        Self {
            ok: self.ok + other.ok,
            rejected: self.rejected + other.rejected,
            failed: self.failed + other.failed,
            undelivered: self.undelivered + other.undelivered,
            seconds: self.seconds + other.seconds,
            within: std::array::from_fn(|index| self.within[index].wrapping_add(other.within[index])),
        }
    }

    pub fn since(self, earlier: &Self) -> Self {
        // A reload has removed the series, and another has made it anew.
        if self.ok < earlier.ok || self.rejected < earlier.rejected || self.failed < earlier.failed {
            return Self { undelivered: self.undelivered - earlier.undelivered, ..self };
        }
        Self {
            ok: self.ok - earlier.ok,
            rejected: self.rejected - earlier.rejected,
            failed: self.failed - earlier.failed,
            undelivered: self.undelivered - earlier.undelivered,
            seconds: self.seconds - earlier.seconds,
            within: std::array::from_fn(|index| self.within[index].wrapping_sub(earlier.within[index])),
        }
    }

    pub fn figures(&self) -> Figures {
        let (Self { ok, rejected, failed, undelivered, .. }, requests) = (*self, self.requests() as f64);
        let mean = (requests > 0.0).then(|| self.seconds / requests);
        Figures { ok, rejected, failed, undelivered, mean, p95: mean.map(|_| self.time_of(requests * 0.95)) }
    }

    /// The time of the request with this rank, estimated within its bucket as Prometheus does.
    fn time_of(&self, rank: f64) -> f64 {
        let (mut shortest, mut below) = (0.0, 0.0);
        for (longest, within) in CALL_BUCKETS.into_iter().zip(self.within.map(f64::from)) {
            if within >= rank {
                return shortest + (longest - shortest) * (rank - below) / (within - below);
            }
            (shortest, below) = (longest, within);
        }
        shortest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_95th_percentile_lies_in_the_bucket_of_the_slow_requests() {
        let within = CALL_BUCKETS.map(|longest| if longest < 1.0 { 90 } else { 100 });
        let figures = Counts { ok: 100, seconds: 8.0, within, ..Counts::default() }.figures();
        assert_eq!((figures.mean, figures.p95), (Some(0.08), Some(0.75)));
    }
}
