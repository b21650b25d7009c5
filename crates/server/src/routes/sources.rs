//! Sources, and matching quotes against them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_formats::{MAX_FILE_BYTES, sent_attributes, sent_documents};
use warrant_ledger::{
    AddSources, AttributeReader, Described, ErrorKind, Files, GivenRow, Located, NewText, Project,
    SourceView, SourcesChanged,
};
use warrant_log::Hash;
use warrant_method::code::as_cell;

use super::Paging;
use crate::exchange::{Input, Json, Written, json_content};
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /sources",
            Need::Writer,
            ("add_sources", "Add, revise or describe sources"),
            add,
        )
        .long(),
        Route::new("GET /sources", Need::Reader, ("list_sources", "The sources, by name"), list),
        Route::new(
            "GET /sources/{name}",
            Need::Words,
            ("get_source", "A source with its text"),
            get,
        ),
        Route::new(
            "DELETE /sources/{name}",
            Need::Writer,
            ("remove_source", "Leave a source out of later runs"),
            remove_one,
        ),
        Route::new(
            "POST /removals",
            Need::Writer,
            ("remove_sources", "Leave several sources out, all or none"),
            remove,
        ),
        Route::new(
            "POST /matches",
            Need::Words,
            ("match_quotes", "Find quotes in the sources, recording nothing"),
            locate,
        ),
    ]
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GivenSource {
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    /// Stored exactly as sent. Without it, a source that exists is only described.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Text, numbers or booleans. Null makes an attribute blank.
    #[serde(default)]
    pub attributes: BTreeMap<String, Value>,
    /// A background document is never evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub background: Option<bool>,
}

/// Added all together, or not at all.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GivenSources {
    pub sources: Vec<GivenSource>,
}

impl From<AddSources> for GivenSources {
    fn from(AddSources { texts, mut descriptions }: AddSources) -> Self {
        let given = |name, text, Described { attributes, background }| {
            let attributes =
                attributes.into_iter().map(|(column, cell)| (column, cell.into())).collect();
            GivenSource { name, text, attributes, background }
        };
        let with_text = texts.into_iter().map(|NewText { name, text }| {
            let described = descriptions.remove(&name).unwrap_or_default();
            given(name, Some(text), described)
        });
        let mut sources: Vec<_> = with_text.collect();
        sources
            .extend(descriptions.into_iter().map(|(name, described)| given(name, None, described)));
        Self { sources }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Added {
    #[serde(flatten)]
    pub changed: SourcesChanged,
    /// What someone should know about the uploaded files.
    pub notes: Vec<String>,
}

enum NewSources {
    Given(Vec<GivenSource>),
    Uploaded(Upload),
}

#[derive(Default)]
struct Upload {
    documents: Vec<(PathBuf, Vec<u8>)>,
    attributes: Option<(PathBuf, Vec<u8>)>,
    background: Option<bool>,
}

impl Input for NewSources {
    const MAX_BYTES: usize = MAX_FILE_BYTES as usize;

    async fn read(headers: &HeaderMap, bytes: Bytes) -> Result<Self> {
        #[derive(Deserialize, JsonSchema)]
        struct Shape {
            #[schemars(skip)]
            sources: Option<serde::de::IgnoredAny>,
        }
        let media_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if let Ok(boundary) = multer::parse_boundary(media_type.unwrap_or_default()) {
            return read_upload(bytes, boundary).await.map(Self::Uploaded);
        }
        Ok(Self::Given(match Json::<Shape>::read(headers, bytes.clone()).await?.0.sources {
            Some(_) => Json::<GivenSources>::read(headers, bytes).await?.0.sources,
            None => vec![Json::read(headers, bytes).await?.0],
        }))
    }

    fn content(schemas: &mut SchemaGenerator) -> Option<Value> {
        let mut content = json_content::<GivenSource>(schemas);
        let one = content["application/json"]["schema"].take();
        content["application/json"]["schema"] =
            json!({"anyOf": [one, schemas.subschema_for::<GivenSources>()]});
        let file = json!({"type": "string", "format": "binary"});
        let parts = json!({"file": {"type": "array", "items": file}, "attributes": file, "background": {"type": "boolean"}});
        content["multipart/form-data"] = json!({"schema": {"type": "object", "properties": parts}});
        Some(content)
    }
}

async fn read_upload(bytes: Bytes, boundary: String) -> Result<Upload> {
    let unreadable =
        |error: multer::Error| Problem::malformed(format!("the upload cannot be read: {error}"));
    let whole = futures::stream::iter([Ok::<_, std::convert::Infallible>(bytes)]);
    let (mut parts, mut upload) = (multer::Multipart::new(whole, boundary), Upload::default());
    while let Some(part) = parts.next_field().await.map_err(unreadable)? {
        let (name, file) =
            (part.name().unwrap_or_default().to_owned(), part.file_name().map(PathBuf::from));
        let content = Vec::from(part.bytes().await.map_err(unreadable)?);
        match (name.as_str(), file, content.as_slice()) {
            ("attributes", Some(file), _) if upload.attributes.is_none() => {
                upload.attributes = Some((file, content))
            }
            ("background", _, b"true" | b"false") => upload.background = Some(content == b"true"),
            (name, Some(file), _) if name != "attributes" => upload.documents.push((file, content)),
            _ => {
                let detail = "an upload takes files, one `attributes` file, and `background` as true or false";
                return Err(Problem::malformed(format!(
                    "{detail}; its part {name:?} is none of these"
                )));
            }
        }
    }
    Ok(upload)
}

async fn add(call: Call, _: NoQuery, new: NewSources) -> Result<Json<Added>> {
    let actor = tokio::task::block_in_place(|| match &new {
        NewSources::Given(sources) => call.actor(sources),
        NewSources::Uploaded(Upload { documents, attributes, background }) => {
            let files =
                documents.iter().chain(attributes).map(|(name, bytes)| (name, Hash::of(bytes)));
            call.actor(&(files.collect::<Vec<_>>(), background))
        }
    })?;
    let added = call.on_project(move |project| {
        let (command, notes) = match new {
            NewSources::Given(sources) => (as_command(sources)?, Vec::new()),
            NewSources::Uploaded(upload) => upload.into_command(project)?,
        };
        Ok(Added { changed: project.add_sources(&actor, command)?, notes })
    });
    added.await.map(Json)
}

impl Upload {
    fn into_command(self, project: &Project) -> warrant_ledger::Result<(AddSources, Vec<String>)> {
        let attributes = self.attributes.map(|(file, bytes)| {
            let name = file.display().to_string();
            (
                name,
                Box::new(move |names: &[&str]| sent_attributes(&file, bytes, names))
                    as AttributeReader,
            )
        });
        let files = Files {
            found: sent_documents(self.documents)?,
            attributes,
            background: self.background,
        };
        files.into_command(|| project.sources())
    }
}

fn as_command(sources: Vec<GivenSource>) -> warrant_ledger::Result<AddSources> {
    let mut command = AddSources::default();
    for GivenSource { name, text, attributes, background } in sources {
        let refuse = |fault: String| {
            Err(ErrorKind::Invalid.with(fault, "Nothing was added. Mend it and send it again."))
        };
        if let Some((column, _)) =
            attributes.iter().find(|(_, cell)| cell.is_array() || cell.is_object())
        {
            return refuse(format!(
                "the attribute {column:?} of {name:?} must be text, a number or a boolean"
            ));
        }
        let attributes =
            attributes.iter().map(|(column, cell)| (column.clone(), as_cell(cell))).collect();
        if command.descriptions.insert(name.clone(), Described { attributes, background }).is_some()
        {
            return refuse(format!("the source {name:?} is given twice"));
        }
        command.texts.extend(text.map(|text| NewText { name, text }));
    }
    Ok(command)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SourcePage {
    pub sources: Vec<SourceView>,
    /// Give it as `after` for the next page. Null on the last.
    pub next: Option<String>,
}

async fn list(call: Call, paging: Paging<String>, (): ()) -> Result<Json<SourcePage>> {
    let (after, most) = (paging.after.clone().unwrap_or_default(), paging.to_fetch()?);
    let mut sources = call.on_project(move |project| project.sources_after(&after, most)).await?;
    Ok(Json(SourcePage { next: paging.cut(&mut sources, |source| source.name.clone()), sources }))
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SourceWithText {
    #[serde(flatten)]
    pub source: SourceView,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Naming {
    /// Takes the place of the name in the path, where `.` and `..` cannot stand.
    name: Option<String>,
}

async fn get(call: Call, Naming { name }: Naming, (): ()) -> Result<Json<SourceWithText>> {
    let name = name.unwrap_or_else(|| call.param("name").to_owned());
    let (source, text) = call.on_project(move |project| project.source_text(&name)).await?;
    Ok(Json(SourceWithText { source, text }))
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub removed: Vec<String>,
}

async fn remove_one(call: Call, query: NoQuery, (): ()) -> Result<Json<Removed>> {
    let names = vec![call.param("name").to_owned()];
    remove(call, query, Json(Removal { names })).await
}

async fn remove(call: Call, _: NoQuery, Json(removal): Json<Removal>) -> Result<Json<Removed>> {
    let actor = call.actor(&removal)?;
    let removed =
        call.on_project(move |project| project.remove_sources(&actor, &removal.names)).await?;
    Ok(Json(Removed { removed }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Quotes {
    quotes: Vec<GivenRow>,
}

async fn locate(
    call: Call,
    _: NoQuery,
    Json(Quotes { quotes }): Json<Quotes>,
) -> Result<Written<Located<'static>>> {
    let rows = GivenRow::into_table(quotes);
    let json = call
        .on_project(move |project| project.locate(&rows, |located| serde_json::to_vec(&located)))
        .await?;
    Ok(Body::from(json.map_err(|_| Problem::internal())?).into())
}
