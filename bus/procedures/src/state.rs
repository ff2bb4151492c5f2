//! Where an instance stands.
//!
//! This is a storage format. A field may be added with a default; none may change its name or meaning.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wsmb_pipeline::Message;
use wsmb_pipeline::mask::Secrets;
use wsmb_xml::xpath::Scalar;

use crate::data::{self, Data};

/// So many of the latest events are kept.
const EVENTS: usize = 100;

/// The names that operators see. The first four are those of an instance that has not ended.
pub const STAGES: [&str; 7] =
    ["running", "compensating", "in-doubt", "stopped", "completed", "compensated", "cancelled"];
pub(crate) const UNDER_WAY: &[&str] = STAGES.split_at(4).0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    /// Random, to give its tasks ids that no others have.
    pub token: String,
    pub priority: i64,
    pub deadline: Option<i64>,
    pub run: Run,
    pub data: Data,
    /// The masked values among the data, which no mask may find any more under their new names.
    pub secrets: Vec<Arc<str>>,
    pub too_many_secrets: bool,
    pub jobs: Vec<Job>,
    /// How many jobs have been queued, which numbers them.
    pub queued: i64,
    /// A task has been done, or may have been.
    pub has_effects: bool,
    /// Being cancelled without undos, it has let go of something that compensation would have had to undo.
    pub has_forgone_undo: bool,
    /// Those that have an undo, in the order in which they were done.
    pub deeds: Vec<Deed>,
    /// By the keys of tasks.
    pub bookings: BTreeMap<String, Booking>,
    pub sync: SyncPoint,
    pub restarts: u32,
    /// After a restart it rests until then.
    pub rests_until: i64,
    pub trouble: Option<Trouble>,
    /// The keys of the data that it cannot go on without.
    pub needs: BTreeSet<String>,
    /// The steps that it is at, and what it does there.
    pub at: Vec<(usize, String)>,
    /// What last became of each task.
    pub marks: BTreeMap<usize, String>,
    pub events: VecDeque<Event>,
}

/// How far one step has got.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Run {
    #[default]
    Fresh,
    /// A task that has been given a job. It is done once that has gone.
    Begun,
    Until(i64),
    /// In this step of a sequence, alternative or round.
    At(usize, Box<Run>),
    Branches(Vec<Run>),
    Done,
}

/// A task or an undo that is under way.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Job {
    pub step: usize,
    pub round: Option<usize>,
    /// For an undo, the data of its deed.
    pub undoes: Option<Data>,
    pub phase: Phase,
    /// Its number, from when it was last queued.
    pub number: i64,
    /// The offers that have failed it.
    pub avoid: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// To be queued.
    #[default]
    Due,
    Queued,
    InDoubt,
    /// It waits for an operator.
    Failed,
}

/// A task that has been done, with the data that its undo reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Deed {
    pub step: usize,
    pub round: Option<usize>,
    pub data: Data,
}

/// The offer that a task is to go to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Booking {
    pub step: usize,
    pub offer: String,
    pub reservation: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SyncPoint {
    pub run: Run,
    pub data: Data,
    /// So many deeds came before it.
    pub deeds: usize,
}

/// Why an instance goes no further, and what is to become of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub course: Course,
    /// For the initiator. It names no back end, and quotes no message.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Course {
    Restart,
    Compensate,
    Cancel,
}

/// For operators. It holds none of the data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub at: i64,
    pub text: String,
    /// The stored message that it is about.
    pub message: Option<i64>,
}

impl State {
    pub fn note(&mut self, at: i64, text: String, message: Option<i64>) {
        if self.events.len() == EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(Event { at, text, message });
    }

    /// The bytes of its data, with what undos will need.
    pub fn size(&self) -> usize {
        self.deeds.iter().map(|deed| &deed.data).chain([&self.data]).map(data::size).sum()
    }

    /// The stage of one that has not ended.
    pub fn stage(&self) -> &'static str {
        let has = |phase| self.jobs.iter().any(|job| job.phase == phase);
        match self.trouble {
            _ if has(Phase::InDoubt) => "in-doubt",
            _ if has(Phase::Failed) || !self.needs.is_empty() => "stopped",
            Some(_) => "compensating",
            None => "running",
        }
    }

    /// Notes the masked values that the first message or the data hold, and so puts nothing new on disk.
    pub fn keep_secrets(&mut self, known: &Secrets, first: &Message) {
        let undos = self.deeds.iter().map(|deed| &deed.data).chain(self.jobs.iter().flat_map(|job| &job.undoes));
        let values = undos.chain([&self.data, &self.sync.data]).flat_map(|data| data.values());
        let mut holder = first.clone();
        holder.context.variables = values.map(|value| ("".into(), Scalar::Text(value.text().to_owned()))).collect();
        let held = known.held_by(&holder);
        (self.too_many_secrets, self.secrets) = (held.is_none(), held.unwrap_or_default());
    }

    /// Leaves only what operators are shown.
    pub fn erase(&mut self) {
        let Self { priority, deadline, restarts, trouble, marks, events, .. } = std::mem::take(self);
        *self = Self { priority, deadline, restarts, trouble, marks, events, ..Self::default() };
    }
}
