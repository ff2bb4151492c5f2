//! The windows within which a queue delivers.

use jiff::Timestamp;
use jiff::civil::{Time, Weekday};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Problem};

/// A time of day within which a queue delivers. If `to` is not after `from`, it ends on the next day.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Window")]
pub(crate) struct WindowOptions {
    /// As in `22:00`. Default: `00:00`.
    from: Option<Located<String>>,
    /// As in `06:00`. Default: `00:00`.
    to: Option<Located<String>>,
    /// The days on which it starts. Default: every day.
    days: Option<List<Day>>,
    /// A time zone such as `Europe/Berlin`. Default: the machine's.
    zone: Option<Located<String>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Debug)]
pub(crate) struct Window {
    from: Time,
    to: Time,
    /// From Monday.
    days: [bool; 7],
    zone: TimeZone,
}

impl Window {
    pub fn new(options: &Located<WindowOptions>) -> Result<Self, Problem> {
        let time = |text: &Option<Located<String>>| match text {
            Some(text) if text.value != "24:00" => format!("{:0>5}", text.value)
                .parse()
                .map_err(|_| text.place.problem("expected a time of day such as 06:30")),
            _ => Ok(Time::midnight()),
        };
        let zone = |name: &Located<String>| {
            TimeZone::get(name)
                .map_err(|_| name.place.problem("unknown time zone; expected a name such as Europe/Berlin or UTC"))
        };
        let days: [bool; 7] = std::array::from_fn(|index| {
            options.days.as_ref().is_none_or(|days| days.iter().any(|day| *day as usize == index))
        });
        if !days.contains(&true) {
            return Err(options.place.problem("the window has no day, so it would never open"));
        }
        let zone = options.zone.as_ref().map_or_else(|| Ok(TimeZone::system()), zone)?;
        Ok(Self { from: time(&options.from)?, to: time(&options.to)?, days, zone })
    }

    pub fn is_open(&self, now: Timestamp) -> bool {
        let local = now.to_zoned(self.zone.clone());
        let (time, starts_on) =
            (local.time(), |day: Weekday| self.days[day.to_monday_zero_offset().unsigned_abs() as usize]);
        let overnight = self.to <= self.from;
        (starts_on(local.weekday()) && time >= self.from && (overnight || time < self.to))
            || (overnight && starts_on(local.weekday().previous()) && time < self.to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(from: &str, to: &str, days: &[Day]) -> Window {
        let text = |text: &str| Some(Located { value: text.to_owned(), place: Default::default() });
        let options = WindowOptions {
            from: text(from),
            to: text(to),
            days: Some(List(days.to_vec())),
            zone: text("Europe/Berlin"),
        };
        Window::new(&Located { value: options, place: Default::default() }).unwrap()
    }

    fn open_at(window: &Window, times: [&str; 4]) -> [bool; 4] {
        times.map(|time| window.is_open(time.parse().unwrap()))
    }

    #[test]
    fn an_overnight_window_belongs_to_the_day_it_starts_on() {
        let friday = ["2027-01-01T21:59+01", "2027-01-01T22:00+01", "2027-01-02T05:59+01", "2027-01-02T06:00+01"];
        assert_eq!(open_at(&window("22:00", "6:00", &[Day::Fri]), friday), [false, true, true, false]);
        assert_eq!(open_at(&window("22:00", "6:00", &[Day::Sat]), friday), [false; 4]);
    }

    #[test]
    fn a_window_follows_its_zones_summer_time() {
        let mondays = ["2027-01-04T07:30Z", "2027-01-04T08:30Z", "2027-07-05T07:30Z", "2027-07-05T08:30Z"];
        assert_eq!(open_at(&window("09:00", "10:00", &[Day::Mon]), mondays), [false, true, true, false]);
    }
}
