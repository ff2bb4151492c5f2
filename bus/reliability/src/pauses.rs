//! Operators' pauses. One names a destination, so it is carried over when that gets another name or URL.
//!
//! The pause under the former name stays until its heir is resumed: another node may still go by that name.

use wsmb_pipeline::lock;
use wsmb_store::{Error, QueueName};

use crate::change::Stored;
use crate::directory::stored_label;
use crate::held::Holder;
use crate::{Directory, Layer};

/// A service and a destination's name. An empty one stands for all.
pub(crate) type Pause = (String, String);

fn fits(pattern: &str, name: &str) -> bool {
    pattern.is_empty() || pattern == name
}

fn covers(pause: &Pause, service: &str, destination: &str) -> bool {
    fits(&pause.0, service) && fits(&pause.1, destination)
}

/// The queue that each destination of a service or a procedure has, or would have after its first message.
fn possible_queues(directory: &Directory) -> impl Iterator<Item = QueueName> {
    let services =
        directory.listings().flat_map(|own| [&own.endpoints, &own.entrances].map(|all| (&own.service.name, all)));
    services.chain(&directory.performers).flat_map(|(owner, endpoints)| {
        endpoints.iter().map(|own| QueueName {
            service: owner.clone(),
            operation: "".into(),
            destination: own.id.clone(),
        })
    })
}

/// Whether a pause's names still stand for a destination or a backlog.
fn is_in_use(pause: &Pause, directory: &Directory, stored: &[Stored]) -> bool {
    let backlogs = stored.iter().filter(|own| own.unresolved > 0).map(|own| own.name.clone());
    possible_queues(directory).chain(backlogs).any(|queue| covers(pause, &queue.service, &directory.label(&queue)))
}

/// The pauses that follow from one, as far as the store tells what its destination has become.
fn heirs(pause: &Pause, directory: &Directory, stored: &[Stored]) -> Vec<Pause> {
    let own = || stored.iter().filter(|own| fits(&pause.0, &own.name.service) && !pause.1.is_empty());
    let had_name = |own: &Stored| stored_label(&own.name.destination) == pause.1;
    let is_former = !is_in_use(pause, directory, stored);
    // A backlog may have had the name between two changes, and the store has no trace of that.
    let is_untraced = is_former && !own().any(had_name);
    let heir = |own: &Stored| {
        let route = directory.route(&own.name).filter(|_| !Holder::owns(&own.name.service))?;
        let was_held = match own.unresolved {
            0 => is_former && had_name(own),
            _ => had_name(own) || (is_untraced && route.endpoint.id != own.name.destination),
        };
        (was_held && *route.label != pause.1).then(|| (route.owner.to_string(), route.label.to_string()))
    };
    own().filter_map(heir).collect()
}

impl Layer {
    pub(crate) fn is_paused(&self, service: &str, destination: &str) -> bool {
        lock(&self.pauses).iter().any(|pause| covers(pause, service, destination))
    }

    /// Whether it would stay paused if its whole service were not.
    fn is_paused_by_name(&self, service: &str, destination: &str) -> bool {
        lock(&self.pauses).iter().any(|pause| fits(&pause.0, service) && pause.1 == destination)
    }

    pub(crate) async fn read_pauses(&self) -> Result<Vec<Pause>, Error> {
        let _turn = self.reading_pauses.lock().await;
        let pauses = self.store().pauses().await?;
        lock(&self.pauses).clone_from(&pauses);
        Ok(pauses)
    }

    /// Gives a note on each that was not in force yet.
    async fn add_pauses(&self, heirs: Vec<Pause>) -> Result<Vec<String>, Error> {
        let mut notes = Vec::new();
        for (service, destination) in heirs {
            if !self.is_paused_by_name(&service, &destination) {
                notes.push(format!("`{service}` stays paused for {destination}, which follows a paused destination"));
                self.store().set_paused(service, destination, true).await?;
                self.read_pauses().await?;
            }
        }
        Ok(notes)
    }

    pub(crate) async fn carry_pauses_over_restart(&self) -> Result<(), Error> {
        let (pauses, stored, directory) = (self.read_pauses().await?, self.stored().await?, self.directory());
        let heirs = pauses.iter().flat_map(|pause| heirs(pause, &directory, &stored)).collect();
        self.add_pauses(heirs).await?.iter().for_each(|note| tracing::warn!(note, "a pause is carried over"));
        Ok(())
    }

    /// Pauses what follows each paused destination in the last build, before that takes over. Gives warnings.
    pub async fn carry_pauses(&self) -> Result<Vec<String>, Error> {
        let Some(next) = self.next() else { return Ok(Vec::new()) };
        let (pauses, stored, now) = (self.read_pauses().await?, self.stored().await?, self.directory());
        let backlogs = stored.iter().filter(|own| own.unresolved > 0).map(|own| own.name.clone());
        let held =
            possible_queues(&now).chain(backlogs).filter(|queue| self.is_paused(&queue.service, &now.label(queue)));
        let held: Vec<_> = held.collect();
        let by_name = held.iter().filter(|queue| self.is_paused_by_name(&queue.service, &now.label(queue)));
        let routes = by_name.filter_map(|queue| next.route(queue));
        let heirs = routes.map(|route| (route.owner.to_string(), route.label.to_string())).collect();
        let mut warnings = self.add_pauses(heirs).await?;
        for pause in pauses.iter().filter(|pause| !is_in_use(pause, &next, &stored)) {
            let mut own = held.iter().filter(|queue| covers(pause, &queue.service, &now.label(queue))).peekable();
            if own.peek().is_some() && own.all(|queue| next.route(queue).is_none()) {
                let names = format!("{} {}", pause.0, pause.1);
                warnings.push(format!("the pause of `{}` no longer holds anything back", names.trim()));
            }
        }
        Ok(warnings)
    }

    /// Ends the pauses that those which are being resumed were carried over from, or a start would carry them again.
    pub(crate) async fn end_former_pauses(&self, resumed: &Pause) -> Result<(), Error> {
        let (stored, directory) = (self.stored().await?, self.directory());
        for pause in self.read_pauses().await?.into_iter().filter(|pause| !is_in_use(pause, &directory, &stored)) {
            if heirs(&pause, &directory, &stored).iter().any(|heir| covers(resumed, &heir.0, &heir.1)) {
                self.store().set_paused(pause.0, pause.1, false).await?;
            }
        }
        Ok(())
    }
}
