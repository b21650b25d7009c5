//! Every state that every source has been in.

use std::collections::HashMap;

use warrant_log::Id;
use warrant_method::corpus::{Attributes, Corpus, Source};

use crate::report::LeftOut;
use crate::spool::Place;

#[derive(Default)]
pub(crate) struct Library {
    lives: HashMap<Id, Vec<(u64, State)>>,
    ids_by_name: HashMap<String, Id>,
    /// Where the spool holds the entry at each revision.
    texts: HashMap<u64, Place>,
}

enum State {
    Present(Source),
    Removed,
    /// The body at this position is missing.
    Withheld(u64),
}

impl Library {
    /// `text` is `None` where the entry's body is withheld.
    pub fn give_text(
        &mut self,
        id: Id,
        position: u64,
        text: Option<(Source, Place)>,
    ) -> Result<(), &'static str> {
        let Some((source, place)) = text else {
            self.enter(id, position, State::Withheld(position));
            return Ok(());
        };
        if self.name(id).is_some_and(|name| name != source.name) {
            return Err("it gives a source another name, which would change its lot in a draw");
        }
        if *self.ids_by_name.entry(source.name.clone()).or_insert(id) != id {
            return Err("it gives a source the name of another");
        }
        self.texts.insert(position, place);
        self.enter(id, position, State::Present(source));
        Ok(())
    }

    pub fn describe(&mut self, id: Id, position: u64, description: Option<(Attributes, bool)>) {
        let state = match (self.state(id, position), description) {
            (Some(State::Present(source)), Some((attributes, background))) => {
                State::Present(Source { attributes, background, ..source.clone() })
            }
            (Some(State::Withheld(earlier)), Some(_)) => State::Withheld(*earlier),
            _ => State::Withheld(position),
        };
        self.enter(id, position, state);
    }

    pub fn remove(&mut self, id: Id, position: u64) {
        self.enter(id, position, State::Removed);
    }

    fn enter(&mut self, id: Id, position: u64, state: State) {
        self.lives.entry(id).or_default().push((position, state));
    }

    fn state(&self, id: Id, before: u64) -> Option<&State> {
        let life = self.lives.get(&id)?;
        life[..life.partition_point(|(position, _)| *position < before)].last().map(|(_, s)| s)
    }

    /// The source just before `position`, if it stood, or the position of the body that it lacks.
    pub fn source_at(&self, id: Id, position: u64) -> Result<Option<&Source>, u64> {
        match self.state(id, position) {
            Some(State::Present(source)) => Ok(Some(source)),
            Some(State::Withheld(at)) => Err(*at),
            Some(State::Removed) | None => Ok(None),
        }
    }

    pub fn corpus_at(&self, position: u64) -> Result<Corpus, u64> {
        let states = || self.ids().map(|id| self.source_at(id, position));
        match states().filter_map(Result::err).min() {
            Some(withheld) => Err(withheld),
            None => Ok(Corpus::new(states().flatten().flatten().cloned().collect())),
        }
    }

    pub fn left_out_at(&self, position: u64) -> LeftOut {
        let mut left_out = LeftOut::default();
        for id in self.ids() {
            match self.state(id, position) {
                Some(State::Removed) => left_out.removed.push(self.label(id)),
                Some(State::Present(source)) if source.background => {
                    left_out.background.push(source.name.clone());
                }
                _ => {}
            }
        }
        left_out.removed.sort();
        left_out.background.sort();
        left_out
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.lives.keys().copied()
    }

    /// The source's name, or the start of its id if every body that names it is missing.
    pub fn label(&self, id: Id) -> String {
        self.name(id).map_or_else(|| id.short(), str::to_owned)
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.lives.get(&id)?.iter().find_map(|(_, state)| match state {
            State::Present(source) => Some(source.name.as_str()),
            _ => None,
        })
    }

    pub fn text(&self, revision: u64) -> Option<&Place> {
        self.texts.get(&revision)
    }
}
