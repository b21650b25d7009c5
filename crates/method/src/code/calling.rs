//! Where a reply comes from: this run's log, an identical earlier call, or the coder itself.

use super::Pass;
use crate::asking::{Ending, Reply, Request, Usage};
use crate::record::{Caller, Exchange, ModelCalled, Record, Recorded};
use crate::tape::{Tape, uncalled_for};
use crate::world::{Halt, World};

/// One attempt at one chunk.
pub(super) struct Call {
    pub chunk: u32,
    pub attempt: u32,
    pub coder: Caller,
    pub request: Request,
}

impl<W: World> Pass<'_, W> {
    /// Gets the reply and puts the call on `tape`. Only a reply that is `sound` may be reused, so
    /// that running again can repair one that was not.
    pub(super) async fn call(
        &self,
        tape: &mut Tape,
        call: Call,
        sound: impl Fn(&Reply) -> bool,
        live: impl AsyncFnOnce(&Request) -> Result<Reply, Halt>,
    ) -> Result<Reply, Halt> {
        let request = &call.request;
        let (reply, reused) = match tape.upcoming() {
            Some(Recorded { position, record: Record::Call { facts, body } }) => match facts.reused
            {
                None => (reply_of(facts, body), None),
                Some(original) => match self.reusable(original, request).await?.filter(sound) {
                    Some(reply) => (reply, Some(original)),
                    None => {
                        let problem = format!(
                            "it reuses entry {original}, which is not a reusable reply to the \
                             same request"
                        );
                        return Err(Halt::Mismatch { position: *position, problem });
                    }
                },
            },
            Some(other) => return Err(uncalled_for(other)),
            None => {
                let original = self.world.same_call(request)?;
                let earlier = match original {
                    Some(original) => self.reusable(original, request).await?.filter(sound),
                    None => None,
                };
                match earlier {
                    Some(reply) => (reply, original),
                    None => (live(request).await?, None),
                }
            }
        };
        let (usage, body) = match reused {
            Some(_) => (Usage::default(), Exchange::default()),
            None => (
                reply.usage,
                Exchange { request: Some(call.request), reply: Some(reply.text.clone()) },
            ),
        };
        let Call { chunk, attempt, coder, .. } = call;
        let (step, ending) = (self.step, reply.ending);
        let facts = ModelCalled { step, chunk, attempt, coder, ending, usage, cost: 0, reused };
        tape.put(Record::Call { facts, body: Box::new(body) })?;
        Ok(reply)
    }

    async fn reusable(&self, position: u64, request: &Request) -> Result<Option<Reply>, Halt> {
        if !self.spec.reuse {
            return Ok(None);
        }
        Ok(match self.world.call_at(position).await? {
            Some(Record::Call { facts, body })
                if facts.ending.is_answer() && body.request.as_ref() == Some(request) =>
            {
                Some(reply_of(&facts, &body))
            }
            _ => None,
        })
    }
}

impl Ending {
    /// The coder answered, so the same request would only get the same answer again.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Complete | Self::Truncated)
    }
}

fn reply_of(facts: &ModelCalled, body: &Exchange) -> Reply {
    Reply { ending: facts.ending, text: body.reply.clone().unwrap_or_default(), usage: facts.usage }
}
