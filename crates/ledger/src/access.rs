//! Who may read and write a project through a service: tokens, their roles, and the public.
//!
//! These are records beside the log, so no bundle holds them. A token itself is never stored.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warrant_log::{Hash, Id};

use crate::project::lock;
use crate::signing::random;
use crate::{Actor, Error, ErrorKind, Project, Result};

const TOKENS: &str = "token/";
const SHARING: &str = "sharing";
const DEFAULT_SECONDS: u32 = 90 * 24 * 3600;
/// How long a service may go on what it last read. Whatever takes access away waits this long
/// before it says so, and is therefore in force everywhere by then.
const REMEMBERED_FOR: Duration = Duration::from_millis(200);

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads views and events.
    Reader,
    /// Also reads all words, adds sources, runs workflows and accepts answers.
    Writer,
    /// Also manages tokens, sharing and webhooks.
    Owner,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub role: Role,
    /// Whose name its events carry. By default, that of whoever creates it.
    #[serde(default)]
    #[schemars(length(min = 1, max = 200))]
    pub person: Option<String>,
    /// Seconds until it expires. By default, 90 days.
    #[serde(default)]
    #[schemars(range(min = 1))]
    pub expires_in: Option<u32>,
    /// Lets a reader see source text, prompts, replies and quotes. The other roles always can.
    #[serde(default)]
    pub words: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TokenView {
    pub id: String,
    pub person: String,
    pub role: Role,
    pub words: bool,
    pub created: String,
    pub expires: String,
    pub revoked: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    /// It cannot be shown again.
    pub token: String,
    #[serde(flatten)]
    pub view: TokenView,
}

/// What anyone may do without a token.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sharing {
    /// Anyone may read, as a reader's token would.
    pub public: bool,
    /// The public also sees source text, prompts, replies and quotes.
    #[serde(default)]
    pub words: bool,
}

/// What a token, or the lack of one, allows.
#[derive(Debug, Clone)]
pub struct Grant {
    /// `None` for the public.
    pub actor: Option<Actor>,
    pub role: Role,
    pub words: bool,
    expires: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    hash: Hash,
    person: Id,
    /// Tells a retry of the request that made it from another use of the same idempotency key.
    request: Option<Id>,
    view: TokenView,
}

/// Recent grants, by the hash of their token. Refusals are not kept, so strangers cannot fill it.
#[derive(Default)]
pub(crate) struct Grants(Mutex<HashMap<Option<Hash>, ReadAt>>);

type ReadAt = (Instant, Arc<Grant>);

impl Project {
    pub fn create_token(&self, actor: &Actor, new: &NewToken) -> Result<IssuedToken> {
        let holder = Actor::named(new.person.as_deref().unwrap_or(actor.name()))?;
        let lifetime = match new.expires_in {
            Some(0) => {
                Err(ErrorKind::Invalid.with("a token lasts at least a second", "Give it longer."))
            }
            seconds => Ok(SignedDuration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS).into())),
        }?;
        let retry = actor.retry_id(self.signer()?);
        let token =
            format!("wrt_{}", hex::encode(retry.map_or_else(random, |retry| Ok(retry.secret()))?));
        let (hash, now) = (Hash::of(token.as_bytes()), Timestamp::now());
        let view = TokenView {
            id: token_id(&hash),
            person: holder.name().into(),
            role: new.role,
            words: new.words || new.role > Role::Reader,
            created: format!("{now:.3}"),
            expires: format!("{:.3}", now + lifetime),
            revoked: None,
        };
        let key = format!("{TOKENS}{}", view.id);
        let request = retry.map(|retry| retry.first_statement());
        let new = Kept { hash, person: self.enrol(&holder)?, request, view };
        let kept = self.update_record(&key, |earlier: Option<Kept>| match earlier {
            Some(earlier) => {
                retry
                    .zip(earlier.request)
                    .map(|(retry, first)| retry.repeats(first))
                    .transpose()?;
                Ok(earlier)
            }
            None => Ok(Kept { view: new.view.clone(), ..new }),
        })?;
        Ok(IssuedToken { token, view: kept.view })
    }

    /// Every token ever made, in order of id.
    pub fn tokens(&self) -> Result<Vec<TokenView>> {
        let records = block_on(self.store.records(TOKENS))?;
        records.iter().map(|record| Ok(parsed::<Kept>(&record.value)?.view)).collect()
    }

    /// The token works nowhere once this returns.
    pub fn revoke_token(&self, id: &str) -> Result<TokenView> {
        let kept = self.update_record(&format!("{TOKENS}{id}"), |kept: Option<Kept>| {
            let mut kept = kept.ok_or_else(|| {
                ErrorKind::NotFound
                    .with("the project has no token with that id", "List the tokens for their ids.")
            })?;
            kept.view.revoked.get_or_insert_with(|| format!("{:.3}", Timestamp::now()));
            Ok(kept)
        })?;
        std::thread::sleep(REMEMBERED_FOR);
        Ok(kept.view)
    }

    pub fn sharing(&self) -> Result<Sharing> {
        Ok(block_on(self.record(SHARING))?.map(|(_, sharing)| sharing).unwrap_or_default())
    }

    /// It is in force everywhere once this returns.
    pub fn share(&self, sharing: Sharing) -> Result<Sharing> {
        let sharing = Sharing { words: sharing.public && sharing.words, ..sharing };
        self.update_record(SHARING, |_| Ok(sharing))?;
        std::thread::sleep(REMEMBERED_FOR);
        Ok(sharing)
    }

    /// `None` if the token is unknown, revoked or expired, or there is none and the project is private.
    pub async fn grant(&self, token: Option<&str>) -> Result<Option<Arc<Grant>>> {
        let (hash, asked) = (token.map(|token| Hash::of(token.as_bytes())), Instant::now());
        let recent = lock(&self.grants.0)
            .get(&hash)
            .filter(|(read, _)| asked < *read + REMEMBERED_FOR)
            .cloned();
        let grant = match recent {
            Some((_, grant)) => Some(grant),
            None => self.read_grant(hash).await?.map(Arc::new).inspect(|grant| {
                lock(&self.grants.0).insert(hash, (asked, grant.clone()));
            }),
        };
        Ok(grant.filter(|grant| Timestamp::now() < grant.expires))
    }

    async fn read_grant(&self, hash: Option<Hash>) -> Result<Option<Grant>> {
        let Some(hash) = hash else {
            let sharing =
                self.record::<Sharing>(SHARING).await?.filter(|(_, sharing)| sharing.public);
            let public =
                |words| Grant { actor: None, role: Role::Reader, words, expires: Timestamp::MAX };
            return Ok(sharing.map(|(_, sharing)| public(sharing.words)));
        };
        let kept = self.record::<Kept>(&format!("{TOKENS}{}", token_id(&hash))).await?;
        let kept = kept.filter(|(_, kept)| kept.hash == hash && kept.view.revoked.is_none());
        let Some((_, Kept { person, view, .. })) = kept else { return Ok(None) };
        let mut actor = Actor::named(&view.person)?;
        actor.id = Some(person);
        let expires = view.expires.parse().map_err(Error::damaged)?;
        Ok(Some(Grant { actor: Some(actor), role: view.role, words: view.words, expires }))
    }

    /// A record beside the log, with its version.
    pub(crate) async fn record<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(u64, T)>> {
        let found = self.store.records(key).await?.into_iter().find(|record| record.key == key);
        found.map(|record| Ok((record.version, parsed(&record.value)?))).transpose()
    }

    /// Writes what `change` makes of a record, and tries again if another writer came between.
    pub(crate) fn update_record<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        change: impl Fn(Option<T>) -> Result<T>,
    ) -> Result<T> {
        loop {
            let (version, earlier) = block_on(self.record(key))?.unzip();
            let value = change(earlier)?;
            let json = serde_json::to_string(&value).map_err(Error::damaged)?;
            if block_on(self.store.swap(key, version, Some(json)))? {
                return Ok(value);
            }
        }
    }
}

fn token_id(hash: &Hash) -> String {
    hex::encode(&hash.0[..8])
}

pub(crate) fn parsed<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| Error::damaged("a record beside the log cannot be read"))
}
