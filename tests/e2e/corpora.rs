//! The example workflows on two public corpora, against counts made here by other means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

type Row = BTreeMap<String, String>;

fn data(path: &str) -> String {
    let root = PathBuf::from(std::env::var_os("WARRANT_TEST_DATA").expect("WARRANT_TEST_DATA"));
    root.join(path).to_str().unwrap().into()
}

fn table(path: &str) -> Vec<Row> {
    csv::Reader::from_path(data(path)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn project_of(corpus: &str) -> Sandbox {
    let sandbox = Sandbox::with_sources(&[]);
    let [docs, attributes] =
        ["docs", "attributes.csv"].map(|p| data(&format!("corpora/{corpus}/{p}")));
    sandbox.ok(&["source", "add", &docs, "--attributes", &attributes]);
    sandbox
}

fn text(corpus: &str, source: &str) -> String {
    std::fs::read_to_string(data(&format!("corpora/{corpus}/docs/{source}.txt"))).unwrap()
}

fn groups(figure: &Value) -> BTreeMap<Vec<String>, usize> {
    let group = |group: &Value| {
        let key = serde_json::from_value(group["key"].clone()).unwrap();
        (key, group["value"].as_f64().unwrap() as usize)
    };
    figure["groups"].as_array().unwrap().iter().map(group).collect()
}

fn assert_rows_stand_in_their_sources(corpus: &str, rows: &Value) {
    for row in rows.as_array().unwrap() {
        let [start, end] = ["start", "end"].map(|key| row[key].as_u64().unwrap() as usize);
        let text = text(corpus, row["source"].as_str().unwrap());
        assert_eq!(row["text"], text.chars().take(end).skip(start).collect::<String>());
    }
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn keywords_count_the_diaries_as_a_plain_word_search_does() {
    let diaries = table("corpora/diaries/attributes.csv");
    let naming = |hit: &dyn Fn(&str) -> bool| -> Vec<&Row> {
        let has = |row: &&Row| {
            let text = text("diaries", &row["source"]).to_lowercase();
            text.split(|c: char| !c.is_alphanumeric()).any(hit)
        };
        diaries.iter().filter(has).collect()
    };
    let chat = naming(&|word| ["slack", "discord", "telegram"].contains(&word));
    let meeting = naming(&|word| word.starts_with("meeting") || word == "zoom");
    let post = naming(&|word| word.starts_with("postcard") || word.starts_with("envelope"));
    let people: BTreeSet<_> = chat.iter().map(|row| &row["participant"]).collect();

    let (sandbox, workflow) = (project_of("diaries"), data("../examples/diaries-keywords.yaml"));
    let results = &sandbox.json(&["run", &workflow])["results"];
    let (figures, share) = (&results["figures"]["figures"], chat.len() as f64 / 48.0);
    assert_eq!(
        (&figures["chat_share"]["value"], &figures["chat_share"]["base"]),
        (&json!(share), &json!(48))
    );
    let expected = [("chat", chat.len()), ("meeting", meeting.len()), ("post", post.len())];
    assert_eq!(
        groups(&figures["diaries_by_channel"]),
        expected.map(|(key, n)| (vec![key.into()], n)).into()
    );
    let on_chat = &results["people"]["figures"]["people_on_chat"];
    assert_eq!(
        (on_chat["value"].as_f64(), &on_chat["base"]),
        (Some(people.len() as f64), &json!(5))
    );
    assert!((0.4..0.8).contains(&share));
    assert_eq!(results["verdict"]["verdict"], "adequate");
    assert_rows_stand_in_their_sources("diaries", &results["mentions"]["rows"]);

    assert_eq!(sandbox.json(&["run", &workflow])["calls"]["made"], 0);
    sandbox.ok(&["accept", "last/verdict"]);
    assert_eq!(sandbox.audit()["questions"][0]["answers"][0]["verified"], true);
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn supplied_codings_count_as_their_table_does() {
    let codings = table("corpora/mobility/codings.csv");
    let cities: BTreeMap<_, _> = (table("corpora/mobility/attributes.csv").into_iter())
        .map(|row| (row["source"].clone(), row["city"].clone()))
        .collect();
    let mut by_city_and_code = BTreeMap::new();
    for row in &codings {
        *by_city_and_code
            .entry(vec![cities[&row["source"]].clone(), row["code"].clone()])
            .or_insert(0) += 1;
    }
    let coded = |code: &str| codings.iter().filter(|row| row["code"] == code).count() as f64;
    let reasons = codings.iter().filter(|row| row["code"].contains("premise"));
    let with_reason: BTreeSet<_> = reasons.map(|row| &row["source"]).collect();

    let sandbox = project_of("mobility");
    let supply = format!("coders={}", data("corpora/mobility/codings.csv"));
    let run =
        sandbox.json(&["run", &data("../examples/mobility-supplied.yaml"), "--supply", &supply]);
    let (sentences, figures) =
        (&run["results"]["sentences"], &run["results"]["figures"]["figures"]);
    let place = |row: &Value| {
        format!("{} {} {}", row["source"].as_str().unwrap(), row["start"], row["end"])
    };
    let places: BTreeSet<_> = sentences["rows"].as_array().unwrap().iter().map(place).collect();
    let given =
        codings.iter().map(|row| format!("{} {} {}", row["source"], row["start"], row["end"]));
    assert_eq!(places, given.collect());
    assert_eq!((places.len(), &sentences["dropped"]), (789, &json!(0)));

    assert_eq!(figures["with_reason"]["value"], with_reason.len() as f64 / cities.len() as f64);
    assert_eq!(figures["reasons_per_proposal"]["value"], coded("premise") / coded("mpos"));
    let mut cells = groups(&figures["by_city_and_code"]);
    cells.retain(|_, count| *count > 0);
    assert_eq!(cells, by_city_and_code);
    assert_eq!(sandbox.audit()["outcome"], "verified");
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA and a real model at WARRANT_TEST_MODEL_URL"]
fn a_real_model_reads_the_diaries_once() {
    // This model would repeat itself for a quarter of an hour, so its replies are kept short, and
    // more of them may go unread.
    let example = std::fs::read_to_string(data("../examples/diaries-model.yaml")).unwrap();
    let (mut sandbox, workflow) = (project_of("diaries"), "short.yaml");
    sandbox.write(
        workflow,
        example.replace(
            "max_unread_share: 0.6",
            "max_output_tokens: 340\n      max_unread_share: 0.8",
        ),
    );
    sandbox.set("WARRANT_LOCAL_URL", &std::env::var("WARRANT_TEST_MODEL_URL").unwrap());
    let first = sandbox.json(&["run", workflow]);
    let (coding, figures) =
        (&first["results"]["obstacles"], &first["results"]["figures"]["figures"]);
    assert_rows_stand_in_their_sources("diaries", &coding["rows"]);

    let rows = coding["rows"].as_array().unwrap();
    assert!(!rows.is_empty());
    assert_eq!(groups(&figures["passages"]).values().sum::<usize>(), rows.len());
    let blaming = rows.iter().filter(|row| row["fields"]["obstacle"] == "people");
    let blaming: BTreeSet<_> = blaming.map(|row| row["source"].as_str()).collect();
    let read = 5 - coding["unread"].as_array().unwrap().len();
    assert_eq!(figures["diaries_blaming_people"]["value"], blaming.len() as f64 / read as f64);

    let second = sandbox.json(&["run", workflow]);
    assert_eq!(
        (&second["calls"]["made"], &second["calls"]["reused"]),
        (&json!(0), &first["calls"]["made"])
    );
    assert_eq!(&second["results"]["figures"]["figures"], figures);
    assert_eq!(sandbox.audit()["outcome"], "verified");
}
