//! The checks on one entry that need no other, which run side by side.

use warrant_events::{Claim, Facts, SourceAdded, SourceRevised, read_body};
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

pub(crate) fn decode(verified: &Verified) -> Result<Decoded, Fault> {
    let (entry, body) = (verified.entry(), verified.body());
    let malformed = |error| Fault::in_event(entry, error);
    let claim = Claim::of(entry).map_err(malformed)?;
    let mut source = None;
    // The other bodies are read, as strictly, by the replay of their run.
    if let Some(body) = body.filter(|_| claim.moves_state()) {
        claim.facts.check_body(body).map_err(malformed)?;
        if let Facts::SourceAdded(SourceAdded { background })
        | Facts::SourceRevised(SourceRevised { background }) = claim.facts
        {
            let document = read_body::<SourceAdded>(body).map_err(malformed)?;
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
