//! `warrant accept` and `warrant withdraw`.

use warrant_ledger::{Accepted, Reference, Replaces, Result};

use super::status::answer_in_words;
use crate::context::Context;
use crate::output::{Output, say, some_of};

pub fn accept(context: &mut Context, result: &Reference, replaces: Option<Replaces>) -> Result<()> {
    let accepted = context.backend()?.accept(result, replaces)?;
    context.out.reply(&accepted, tell_accepted);
    Ok(())
}

pub fn tell_accepted(out: &mut Output, Accepted { question, answer, replaces, new }: &Accepted) {
    let opening = if *new { "Accepted" } else { "Already standing:" };
    say!(out, "{opening} {} as the answer to: {question}", answer_in_words(answer));
    if let Some(earlier) = replaces {
        say!(out, "It supersedes {}, which stays on the record.", answer_in_words(earlier));
    }
    if !answer.stale.is_empty() {
        say!(out, "It is stale already: since its run, {}.", some_of(&answer.stale));
    }
}

pub fn withdraw(context: &mut Context, result: &Reference, reason: &str) -> Result<()> {
    let withdrawn = context.backend()?.withdraw(result, reason)?;
    context.out.reply(&withdrawn, |out, withdrawn| {
        let (run, name) = (withdrawn.run.short(), &withdrawn.name);
        say!(out, "Withdrew {run}/{name}. No answer now stands to: {}", withdrawn.question);
    });
    Ok(())
}
