//! The checks on one entry that need no other, which run side by side.

use warrant_events::{Claim, Facts, Kind, Malformed, SourceAdded, SourceRevised, read_body};
use warrant_log::Id;
use warrant_method::corpus::Source;

use crate::scan::{Fault, Verified};
use crate::spool::Line;

pub(crate) struct Decoded {
    pub id: Id,
    pub claim: Claim,
    /// The entry as a line of the spool.
    pub line: String,
    /// Absent from the bulk of a run's events, whose times the story never tells.
    pub recorded: Option<String>,
    /// The source to which this entry gives a text, unless its body is withheld.
    pub source: Option<Box<Source>>,
}

/// An event outside the bulk of a run's.
pub(crate) struct Event<'a> {
    pub claim: &'a Claim,
    pub recorded: &'a str,
    pub body: Option<&'a str>,
}

impl Event<'_> {
    /// `None` where the body is withheld.
    pub fn words<K: Kind>(&self) -> Result<Option<K::Body>, Malformed> {
        self.body.map(read_body::<K>).transpose()
    }
}

pub(crate) fn decode(verified: &Verified) -> Result<Decoded, Fault> {
    let (entry, body) = (verified.entry(), verified.body());
    let malformed = |error| Fault::in_event(entry, error);
    let claim = Claim::of(entry).map_err(malformed)?;
    claim.facts.check_spelling(&entry.statement.facts).map_err(malformed)?;
    if entry.statement.seen.is_some() {
        let problem = "it names a log that it saw, as only a person's own key may";
        return Err(Fault::in_event(entry, problem));
    }
    if body.is_some_and(|body| !body.starts_with('{')) {
        return Err(Fault::in_event(entry, "its body is not an object"));
    }
    let mut source = None;
    // The other bodies are read by the replay of their run.
    if let Some(body) = body.filter(|_| claim.moves_state()) {
        claim.facts.check_body(body).map_err(malformed)?;
        if let Facts::SourceAdded(SourceAdded { background })
        | Facts::SourceRevised(SourceRevised { background }) = claim.facts
        {
            let document = read_body::<SourceAdded>(body).map_err(malformed)?;
            document.check().map_err(|problem| Fault::in_event(entry, problem))?;
            let id = claim.subjects.source;
            source = id.map(|id| Box::new(document.as_source(id, background, entry.position)));
        }
    }
    Ok(Decoded {
        id: entry.statement.id,
        line: Line::write(entry, body),
        recorded: claim.moves_state().then(|| entry.recorded.to_owned()),
        claim,
        source,
    })
}
