//! The published schemas are the ones that writes are held to.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use warrant_events::{AnswerWithdrawn, Draft, Malformed, Name, PersonEnrolled, Reason};
use warrant_log::Subjects;
use warrant_method::language::Workflow;

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    let events = warrant_events::schemas().into_iter();
    let mut generated: BTreeMap<_, _> =
        events.map(|(name, schema)| (folder.join("events").join(name), schema)).collect();
    generated.insert(folder.join("workflow.json"), schemars::schema_for!(Workflow).to_value());

    let update = std::env::var("WARRANT_UPDATE_SCHEMAS").is_ok_and(|value| value == "1");
    for (path, schema) in &generated {
        if update {
            fs::write(path, format!("{schema:#}\n")).unwrap();
        }
        let published = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        assert!(
            published.as_ref() == Some(schema),
            "{} differs from its type. If no release has it, set WARRANT_UPDATE_SCHEMAS=1.",
            path.display()
        );
    }
    for file in fs::read_dir(folder.join("events")).unwrap() {
        let path = file.unwrap().path();
        assert!(generated.contains_key(&path), "{} has no type", path.display());
    }
}

#[test]
fn a_write_that_breaks_its_schema_is_refused_without_showing_its_words() {
    let enrol = |name: String| Draft::new(Subjects::default(), PersonEnrolled {}, &Name { name });
    assert!(enrol("Ada".into()).is_ok());
    for name in [String::new(), "Ada".repeat(67)] {
        let refusal = enrol(name).unwrap_err().to_string();
        assert!(refusal.contains("/body/name") && !refusal.contains("Ada"), "{refusal}");
    }
}

#[test]
fn a_number_that_json_would_round_is_refused() {
    let (facts, reason) = (AnswerWithdrawn { accepted: u64::MAX }, "Wrong.".into());
    let draft = Draft::new(Subjects::default(), facts, &Reason { reason });
    assert!(matches!(draft, Err(Malformed::Shape { .. })));
}
