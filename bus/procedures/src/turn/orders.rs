//! What an operator can have an instance do.

use std::collections::BTreeMap;

use wsmb_pipeline::mask::Secrets;
use wsmb_pipeline::options::nearest;
use wsmb_xml::{Document, Limits, is_xml_char};

use super::{MOST_DATA, Turn};
use crate::data::Value;
use crate::state::{Course, Job, Phase, Trouble};

#[derive(Debug, Clone)]
pub enum Order {
    Cancel {
        undo: bool,
    },
    Resume {
        /// Values for data that is missing.
        set: BTreeMap<String, String>,
        /// What has failed was done by hand, and is not to be sent again.
        skip: bool,
    },
}

impl Turn<'_> {
    /// Gives why it cannot be obeyed.
    pub fn obey(&mut self, order: &Order) -> Result<(), String> {
        match order {
            Order::Cancel { undo: true } if self.state.has_forgone_undo => {
                return Err("it is being cancelled without undos, and has given up a task that may need its undo, \
                            so it can no longer be compensated"
                    .into());
            }
            Order::Cancel { undo } => self.cancel(if *undo { Course::Compensate } else { Course::Cancel }),
            Order::Resume { set, skip } => self.resume(set, *skip)?,
        }
        Ok(())
    }

    fn cancel(&mut self, course: Course) {
        let former = self.state.trouble.take().filter(|trouble| trouble.course != Course::Restart);
        let how = if course == Course::Cancel { ", without undoing anything more" } else { "" };
        self.note(format!("an operator cancelled it{how}"), None);
        let reason = former.map_or("an operator cancelled it".into(), |trouble| trouble.reason);
        self.state.trouble = Some(Trouble { course, reason });
    }

    fn resume(&mut self, set: &BTreeMap<String, String>, skip: bool) -> Result<(), String> {
        // A word about what has failed is none about a task beside it, which only lacks data.
        let has_failed = self.state.jobs.iter().any(|job| job.phase == Phase::Failed);
        let phase = if skip && !has_failed { Phase::Due } else { Phase::Failed };
        let stuck: Vec<_> = self.state.jobs.extract_if(.., |job| job.phase == phase).collect();
        if stuck.is_empty() && set.is_empty() {
            let needs: Vec<_> = self.state.needs.iter().map(|key| format!("--set {key}=VALUE")).collect();
            return Err(match self.state.stage() {
                _ if !needs.is_empty() => format!("it needs data; give {}", needs.join(" ")),
                "in-doubt" => "a task is in doubt; it goes on by itself after `wsmb queue resolve`".into(),
                _ => "it is not stopped".into(),
            });
        }
        self.state.deadline.take_if(|deadline| *deadline <= self.now);
        for job in stuck {
            self.note(
                format!("an operator {} {}", if skip { "vouched for" } else { "resumed" }, self.title(&job)),
                None,
            );
            match skip {
                true => {
                    // What it leaves missing is known by its number, and it may never have been given one.
                    self.state.queued += 1;
                    self.done(Job { number: self.state.queued, ..job }, None, None).map_err(|failure| failure.reason)?
                }
                false => self.state.jobs.push(Job { phase: Phase::Due, avoid: Vec::new(), ..job }),
            }
        }
        // Last, since it can be what a task that was done by hand would have saved.
        set.iter().try_for_each(|(key, text)| self.supply(key, text))
    }

    /// A round of a loop can miss the same name as another, so only the one that is needed first is given.
    fn supply(&mut self, key: &str, text: &str) -> Result<(), String> {
        let state = &mut self.state;
        let undos = state.jobs.iter_mut().flat_map(|job| &mut job.undoes);
        let deeds = state.deeds.iter_mut().rev().map(|deed| &mut deed.data);
        let mut all: Vec<_> = undos.chain([&mut state.data]).chain(deeds).chain([&mut state.sync.data]).collect();
        let missing =
            || all.iter().flat_map(|data| data.iter()).filter(|(_, own)| matches!(own, Value::Missing { .. }));
        let Some(gap) = missing().find(|(own, _)| *own == key).map(|(_, gap)| gap.clone()) else {
            let names: std::collections::BTreeSet<_> = missing().map(|(own, _)| own.as_str()).collect();
            let advice = if names.is_empty() { "nothing is".to_owned() } else { nearest(key, names) };
            return Err(format!("`{key:.100}` is not missing; {advice}"));
        };
        let is_xml = matches!(gap, Value::Missing { is_xml: true, .. });
        if text.len() > MOST_DATA / 2 || !text.chars().all(is_xml_char) {
            return Err(format!("the value for `{key}` is too long, or has a character that XML cannot hold"));
        }
        if is_xml && let Err(error) = Document::parse(format!("<value>{text}</value>").into(), Limits::default()) {
            return Err(format!("`{key}` takes well-formed elements that declare their namespaces: {error}"));
        }
        let value = if is_xml { Value::Xml(text.to_owned()) } else { Value::Text(text.to_owned()) };
        all.iter_mut()
            .filter_map(|data| data.get_mut(key))
            .filter(|own| **own == gap)
            .for_each(|own| *own = value.clone());
        // No mask has seen the field that it stands for.
        if !self.backstage.masks().is_empty() && !is_xml && !key.ends_with(".offer") {
            self.secrets.absorb(&Secrets::stored(Some(&[text.trim().into()])));
        }
        self.note(format!("an operator gave ${key}"), None);
        Ok(())
    }
}
