//! Dictionary coding. The one choice that it makes, where sentences end, is recorded as its reply.

use std::fmt::Write;

use warrant_log::Hash;
use warrant_text::{Keywords, Passage, Span, check_sentences, sentences};

use super::calling::Call;
use super::placing::{Batch, Offer};
use super::tally::Harvest;
use super::{Dictionary, Pass, check_fields};
use crate::asking::{Ending, Reply, Request, Usage};
use crate::corpus::Source;
use crate::record::Caller;
use crate::tape::Tape;
use crate::world::{Halt, World};

impl<W: World> Pass<'_, W> {
    pub(super) fn dictionary(&self) -> Dictionary {
        let columns = &self.spec.columns;
        let (mut lists, mut fields, mut listing) = (Vec::new(), Vec::new(), String::new());
        for column in columns {
            for level in column.values.iter().filter(|level| !level.keywords.is_empty()) {
                lists.push(level.keywords.clone());
                let cell = |name: &str| (name == column.name).then(|| level.name.clone());
                fields.push(check_fields(columns, cell));
                let _ = writeln!(listing, "{}: {}", level.name, level.keywords.join(", "));
            }
        }
        Dictionary { keywords: Keywords::new(&lists), fields, listing }
    }

    pub(super) async fn scan(
        &self,
        source: &Source,
        dictionary: &Dictionary,
    ) -> Result<Harvest, Halt> {
        let mut tape = Tape::new(self.world.recall(self.step, Some(source.id)).await?);
        let position = tape.upcoming().map(|call| call.position);
        let passage = Passage::new(self.world.text(source).await?);
        let request = Request {
            model: self.spec.model.clone(),
            system: dictionary.listing.clone(),
            user: format!("sha256:{}", Hash(source.fingerprint)),
            schema: serde_json::Value::Null,
            max_output_tokens: 0,
        };
        let call = Call { chunk: 0, attempt: 0, coder: Caller::Keywords, request };
        let reply = self.call(&mut tape, call, |_| true, async |_| Ok(cut_reply(&passage))).await?;
        let Some(sentences) = read_cuts(&reply).filter(|cuts| check_sentences(&passage, cuts))
        else {
            let problem = "its sentence cuts break the rule for sentences".into();
            return Err(Halt::Mismatch { position: position.unwrap_or(source.revision), problem });
        };

        let mut batch = Batch::new(tape, &passage, 0, 0, 0);
        for span in sentences {
            let sentence = passage.slice(span).unwrap_or_default();
            for hit in dictionary.keywords.hits(sentence) {
                let (quote, checked) = (sentence.to_owned(), Some(dictionary.fields[hit].clone()));
                self.placing.place(
                    &mut batch,
                    Offer { quote, start: Some(span.start), near: None, checked },
                )?;
            }
        }
        let mut harvest = Harvest { chunks: 1, ..Harvest::default() };
        batch.placed().settle(self.world, source.id, &mut harvest).await?;
        self.world.has_read(source.characters.into());
        Ok(harvest)
    }
}

fn cut_reply(passage: &Passage) -> Reply {
    let cuts: Vec<_> = sentences(passage).iter().map(|span| (span.start, span.end)).collect();
    let text = serde_json::to_string(&cuts).expect("pairs of numbers");
    Reply { ending: Ending::Complete, text, usage: Usage::default() }
}

fn read_cuts(reply: &Reply) -> Option<Vec<Span>> {
    let cuts: Vec<(u32, u32)> = serde_json::from_str(&reply.text).ok()?;
    let spans = cuts.into_iter().map(|(start, end)| Span { start, end });
    (reply.ending == Ending::Complete).then(|| spans.collect())
}
