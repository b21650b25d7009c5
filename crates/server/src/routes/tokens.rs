//! Tokens, and what the public may read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{IssuedToken, NewToken, Sharing, TokenView};

use super::Paging;
use crate::exchange::Json;
use crate::problem::Result;
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /tokens", Need::Owner, ("create_token", "Give a person a token"), create),
        Route::new(
            "GET /tokens",
            Need::Owner,
            ("list_tokens", "The tokens, without their secrets"),
            list,
        ),
        Route::new(
            "DELETE /tokens/{id}",
            Need::Owner,
            ("revoke_token", "End a token at once"),
            revoke,
        ),
        Route::new(
            "GET /sharing",
            Need::Reader,
            ("get_sharing", "What the public may read"),
            sharing,
        ),
        Route::new(
            "PUT /sharing",
            Need::Owner,
            ("set_sharing", "Make the project public or private"),
            share,
        ),
    ]
}

async fn create(call: Call, _: NoQuery, Json(new): Json<NewToken>) -> Result<Json<IssuedToken>> {
    let actor = call.actor(&new)?;
    call.on_project(move |project| project.create_token(&actor, &new)).await.map(Json)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TokenList {
    pub tokens: Vec<TokenView>,
    /// Give it as `after` for the next page. Null on the last.
    pub next: Option<String>,
}

async fn list(call: Call, paging: Paging<String>, (): ()) -> Result<Json<TokenList>> {
    let all = call.on_project(|project| project.tokens()).await?.into_iter();
    let later = all.filter(|token| Some(&token.id) > paging.after.as_ref());
    let mut tokens = later.take(paging.to_fetch()? as usize).collect();
    Ok(Json(TokenList { next: paging.cut(&mut tokens, |token| token.id.clone()), tokens }))
}

async fn revoke(call: Call, _: NoQuery, (): ()) -> Result<Json<TokenView>> {
    let id = call.param("id").to_owned();
    call.on_project(move |project| project.revoke_token(&id)).await.map(Json)
}

async fn sharing(call: Call, _: NoQuery, (): ()) -> Result<Json<Sharing>> {
    call.on_project(|project| project.sharing()).await.map(Json)
}

async fn share(call: Call, _: NoQuery, Json(sharing): Json<Sharing>) -> Result<Json<Sharing>> {
    call.on_project(move |project| project.share(sharing)).await.map(Json)
}
