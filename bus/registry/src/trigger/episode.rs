//! When a trigger acts, and when it alerts.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    /// Above the threshold.
    High,
    Between,
    /// Under `recover_at`.
    Low,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Calm,
    /// With the time that the measure was last seen not to be low.
    Acting(Instant),
    /// Since then the trigger has let go. Its own action may be all that kept the measure down, so the episode ends
    /// only once the service has done without it for a window.
    OnTrial(Instant),
}

impl Phase {
    pub fn next(self, level: Level, now: Instant, window: Duration) -> Self {
        match (self, level) {
            (_, Level::High) | (Self::Acting(_), Level::Between) => Self::Acting(now),
            (Self::Acting(since), Level::Low) if now - since >= window => Self::OnTrial(now),
            (Self::OnTrial(since), _) if now - since >= window => Self::Calm,
            (same, _) => same,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One letter for each second, with a window of three.
    fn phases(levels: &str) -> String {
        let (start, mut phase) = (Instant::now(), Phase::Calm);
        let letters = levels.chars().zip(0..).map(|(level, second)| {
            let level = [Level::High, Level::Between, Level::Low]["HBL".find(level).unwrap()];
            phase = phase.next(level, start + Duration::from_secs(second), Duration::from_secs(3));
            match phase {
                Phase::Calm => '.',
                Phase::Acting(_) => 'A',
                Phase::OnTrial(_) => 't',
            }
        });
        letters.collect()
    }

    #[test]
    fn a_measure_that_hovers_about_its_threshold_makes_one_episode() {
        assert_eq!(phases("BBHBHBLLBLLLLLLB"), "..AAAAAAAAAttt..");
    }

    #[test]
    fn a_relapse_as_the_trigger_lets_go_is_the_same_episode() {
        assert_eq!(phases("HLLLLHLLLLLL"), "AAAttAAAttt.");
    }
}
