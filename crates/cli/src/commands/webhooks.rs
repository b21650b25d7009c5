//! `warrant webhook`.

use serde_json::json;
use warrant_ledger::{AddedWebhook, NewWebhook, Result, Selection, WebhookState, WebhookView};

use crate::arguments::{WebhookArguments, WebhookCommand};
use crate::context::Context;
use crate::output::{Output, say, when};

pub fn webhook(context: &mut Context, command: WebhookCommand) -> Result<()> {
    let project = context.backend()?;
    match command {
        WebhookCommand::Add(arguments) => {
            let guard = arguments.reach.guard();
            let added = project.add_webhook(&wanted(*arguments), &guard)?;
            context.out.reply(&added, |out, AddedWebhook { secret, view }| {
                // The secret stands alone, so that a script can capture it.
                out.line(secret);
                out.warn(format!(
                    "added webhook {}, which `warrant serve` delivers. Its secret cannot be shown again.",
                    view.webhook.id
                ));
            });
        }
        WebhookCommand::List => {
            let webhooks = project.webhooks()?;
            context.out.reply(&json!({"webhooks": webhooks}), |out, _| {
                if webhooks.is_empty() {
                    say!(out, "No webhooks yet. Add one with `warrant webhook add URL`.");
                }
                webhooks.iter().for_each(|view| describe(out, view));
            });
        }
        WebhookCommand::Remove { id } => {
            context.out.reply(&project.remove_webhook(&id)?, |out, view| {
                say!(out, "Removed webhook {id}, with a backlog of {}.", view.backlog)
            });
        }
        WebhookCommand::Retry { id } => {
            context.out.reply(&project.retry_webhook(&id)?, |out, view| {
                say!(out, "Webhook {id} goes on from position {}.", view.webhook.cursor)
            });
        }
    }
    Ok(())
}

fn wanted(arguments: WebhookArguments) -> NewWebhook {
    let WebhookArguments { url, types, subject, run, question, source, after, words, .. } =
        arguments;
    let types = Some(types.join(",")).filter(|_| !types.is_empty());
    NewWebhook { url, selection: Selection { types, subject, run, question, source }, words, after }
}

fn describe(out: &mut Output, WebhookView { webhook, backlog }: &WebhookView) {
    let Selection { types, subject, run, question, source } = &webhook.selection;
    let ids = [("subject", subject), ("run", run), ("question", question), ("source", source)];
    let about = ids.map(|(noun, id)| id.map(|id| format!(", of {noun} {id}")).unwrap_or_default());
    let words = if webhook.words { "with words" } else { "without words" };
    let state = match (webhook.state, &webhook.next_try) {
        (WebhookState::Disabled, _) => "disabled until `warrant webhook retry`".into(),
        (_, Some(next)) => format!("failing, next try {}", when(next)),
        _ => "active".into(),
    };
    say!(out, "{}  {}", webhook.id, webhook.url);
    say!(out, "  {}{}, {words}", types.as_deref().unwrap_or("every event"), about.concat());
    say!(out, "  {state}; at position {}, with a backlog of {backlog}", webhook.cursor);
    webhook.last_error.iter().for_each(|error| say!(out, "  last error: {error}"));
}
