//! `warrant token` and `warrant share`.

use serde_json::json;
use warrant_ledger::{NewToken, Result, Sharing, TokenView};

use crate::arguments::{Audience, TokenCommand};
use crate::context::Context;
use crate::output::{say, when};

pub fn token(context: &mut Context, command: TokenCommand) -> Result<()> {
    let project = context.backend()?;
    match command {
        TokenCommand::Create { role, person, expires, words } => {
            let new = NewToken { role, person, expires_in: expires, words };
            let issued = project.create_token(&new)?;
            // The token stands alone, so that a script can capture it.
            context.out.reply(&issued, |out, issued| out.line(&issued.token));
        }
        TokenCommand::List => {
            let tokens = project.tokens()?;
            context.out.reply(&json!({"tokens": tokens}), |out, _| match tokens.is_empty() {
                true => {
                    say!(out, "No tokens yet. Make one with `warrant token create --role ROLE`.")
                }
                false => out.table("", &tokens.iter().map(row).collect::<Vec<_>>()),
            });
        }
        TokenCommand::Revoke { id } => {
            let revoked = project.revoke_token(&id)?;
            context.out.reply(&revoked, |out, token| {
                say!(out, "Revoked {}'s token {}.", token.person, token.id)
            });
        }
    }
    Ok(())
}

fn row(token: &TokenView) -> Vec<String> {
    let role = json!(token.role).as_str().unwrap_or_default().to_owned();
    let words = if token.words { "with words" } else { "without words" };
    let end = token
        .revoked
        .as_ref()
        .map_or(format!("until {}", when(&token.expires)), |at| format!("revoked {}", when(at)));
    vec![token.id.clone(), token.person.clone(), role, words.into(), end]
}

pub fn share(context: &mut Context, audience: Option<Audience>, words: bool) -> Result<()> {
    let project = context.backend()?;
    let sharing = match audience {
        Some(audience) => {
            project.share(Sharing { public: matches!(audience, Audience::Public), words })
        }
        None => project.sharing(),
    }?;
    context.out.reply(&sharing, |out, sharing| match (sharing.public, sharing.words) {
        (false, _) => say!(out, "The project is private: nothing is served without a token."),
        (true, false) => say!(out, "The project is public. Anyone can read its sources' names and attributes, its methods and its results, but no text, prompt, reply or quote."),
        (true, true) => say!(out, "The project is public with its words. Anyone can read every source in full."),
    });
    Ok(())
}
