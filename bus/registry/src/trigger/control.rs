//! What an operator sees of a trigger, and can change.

use serde::Serialize;
use wsmb_pipeline::options::Span;
use wsmb_pipeline::{Target, lock};

use super::episode::Phase;
use super::threshold::Setting;
use super::{Diversion, Trigger};

#[derive(Debug, Serialize)]
pub struct Status {
    service: String,
    name: String,
    measure: &'static str,
    window: Span,
    operations: Option<Vec<String>>,
    actions: Vec<&'static str>,
    /// `calm`, `firing`, or `recovering` for the end of an episode, when it no longer acts.
    state: &'static str,
    since: Option<String>,
    value: String,
    /// The value as a share of the threshold.
    level: f64,
    threshold: String,
    /// The file's threshold, while another overrides it.
    overrides: Option<String>,
}

impl Trigger {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its service, its name and the file's threshold.
    pub fn as_written(&self) -> String {
        format!("{} {:?} {}", self.service, self.name, lock(&self.memory.setting).in_file)
    }

    pub fn redirects_to(&self) -> &[Target] {
        if let Some(Diversion::Redirect(to)) = &self.diversion { to } else { &[] }
    }

    pub fn status(&self) -> Status {
        let (course, setting) = (lock(&self.memory.course), lock(&self.memory.setting));
        let actions = [
            ("queue", self.line.is_some()),
            ("redirect", matches!(self.diversion, Some(Diversion::Redirect(_)))),
            ("shed", matches!(self.diversion, Some(Diversion::Shed))),
            ("alert", !self.alarm.to.is_empty()),
        ];
        Status {
            service: self.service.to_string(),
            name: self.name.clone(),
            measure: self.measure.name(),
            window: Span(self.window.length),
            operations: self.operations.clone(),
            actions: actions.into_iter().filter_map(|(action, is_on)| is_on.then_some(action)).collect(),
            state: match course.phase {
                Phase::Calm => "calm",
                Phase::Acting(_) => "firing",
                Phase::OnTrial(_) => "recovering",
            },
            since: course.episode.as_ref().map(|episode| humantime::format_rfc3339_seconds(episode.since).to_string()),
            value: self.measure.show(course.value),
            level: course.value / setting.current.value(),
            threshold: setting.current.to_string(),
            overrides: (setting.current.value() != setting.in_file.value()).then(|| setting.in_file.to_string()),
        }
    }

    /// Puts a threshold in place of the file's, or with `None` goes back to that.
    pub fn override_threshold(&self, written: Option<&str>) -> Result<(), &'static str> {
        let mut setting = lock(&self.memory.setting);
        let in_file = setting.in_file;
        *setting = Setting::new(written.map_or(Ok(in_file), |text| in_file.parse_like(text))?, in_file);
        Ok(())
    }
}
