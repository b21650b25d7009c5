//! Logs whose every signature holds, because the key's holder made them, and which are not true.

use serde_json::{Value, json};
use warrant_audit::report::Outcome;
use warrant_log::{Hash, Head, SigningKey};

use crate::forger::Run::{Keywords, Model, Reused, Supplied};
use crate::forger::{COUNT, DRAW, Forgery, JUDGE, READ, fresh_id};
use crate::sandbox::Sandbox;

const QUOTE: &str = "quote.matched";
const CALL: &str = "model.called";

/// `forge` edits the log, and gives the position that the audit must blame for `cause`.
#[track_caller]
fn caught(cause: &str, forge: impl FnOnce(&mut Forgery) -> usize) {
    let mut log = Forgery::unedited();
    let blamed = forge(&mut log);
    let (code, report) = log.report(&[]);
    let failure = &report["failure"];
    assert_eq!((code, &failure["position"]), (Some(1), &json!(blamed)), "{failure}");
    assert!(failure["problem"].as_str().unwrap().contains(cause), "{failure}");
    assert!(!report.to_string().contains(r#""verified":true"#));
}

/// Sets one value, by a path that starts with `facts` or `body`.
fn set(log: &mut Forgery, at: usize, path: &str, value: impl Into<Value>) -> usize {
    let mut keys = path.split('.');
    let event = &mut log[at];
    let part = if keys.next() == Some("facts") { &mut event.facts } else { &mut event.body };
    *keys.fold(part, |within, key| &mut within[key]) = value.into();
    at
}

fn unset(part: &mut Value, keys: &[&str]) {
    part.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()));
}

#[test]
fn a_log_signed_again_unedited_verifies() {
    let (code, report) = Forgery::unedited().report(&[]);
    assert_eq!(code, Some(0), "{report}");
    let runs = &report["questions"][0]["runs"];
    assert_eq!(runs[1]["calls"], json!({"made": 0, "reused": 3, "reported": 0}));
    assert_eq!(report["questions"][2]["runs"][0]["supplied_by"], json!(["Ada"]));
}

#[test]
fn a_log_whose_entries_all_moved_verifies() {
    let mut log = Forgery::unedited();
    let mut second_person = log[1].copy();
    second_person.statement.subjects.person = Some(fresh_id());
    log.insert(1, second_person);
    assert_eq!(log.audit(&[]).code, Some(0));
}

#[test]
fn a_run_cut_short_between_sources_verifies_as_unfinished() {
    let mut log = Forgery::unedited();
    let second_source = log.all(Keywords, CALL)[1];
    log.truncate(second_source);
    let ran = log.audit(&[]);
    assert!(ran.code == Some(0) && ran.stdout.contains("The run is unfinished"), "{ran:?}");
}

#[test]
fn a_wrong_figure_base_or_verdict() {
    for (step, path, value) in [
        (COUNT, "table.figures.losing.value", json!(0.25)),
        (COUNT, "table.figures.losing.base", json!(4)),
        (READ, "quotes.dropped", json!(0)),
        (JUDGE, "judgement.verdict", json!("good")),
    ] {
        caught(&format!("`result.{path}` as {value}"), |log| {
            set(log, log.result(Model, step), &format!("body.result.{path}"), value.clone())
        });
    }
}

#[test]
fn a_failure_names_its_source_and_tells_no_story() {
    let mut log = Forgery::unedited();
    let at = log.all(Keywords, QUOTE)[3];
    set(&mut log, at, "body.text", "Nothing rotted.");
    let name = log[log.source_of(at)].body["name"].as_str().unwrap();
    let run = log.id_of(Keywords).short();
    let told = log.audit(&[]).stdout;
    let expected = format!("FAILED at entry {at} (quote.matched for source {name} in run {run})");
    assert!(told.contains(&expected) && !told.contains("Question"), "{told}");
}

#[test]
fn an_invented_quote() {
    caught("as 0, but the replay gives null", |log| {
        let at = log.all(Model, QUOTE)[1];
        log[at].body["text"] = log[at].body["given"].take();
        unset(&mut log[at].body, &["given"]);
        for (fact, value) in [("outcome", "kept"), ("tier", "exact")] {
            log[at].facts[fact] = json!(value);
        }
        set(log, at, "facts.start", 0);
        set(log, at, "facts.end", 0)
    });
    caught("the replay gives null", |log| {
        set(log, log.first(Supplied, QUOTE), "body.text", "We bought a tractor.")
    });
}

#[test]
fn altered_quote_text() {
    for run in [Model, Keywords] {
        caught("`text`", |log| {
            set(log, log.first(run, QUOTE), "body.text", "Our harvest lasted until August.")
        });
    }
}

#[test]
fn a_near_match_that_hides_its_omission_or_moves() {
    caught("`omitted`", |log| {
        let at = log.all(Model, QUOTE)[3];
        unset(&mut log[at].body, &["omitted"]);
        at
    });
    caught("`start`", |log| set(log, log.all(Model, QUOTE)[3], "facts.start", 0));
}

#[test]
fn a_true_quote_marked_dropped() {
    for run in [Model, Keywords, Supplied] {
        caught(r#"`outcome` as "dropped", but the replay gives "kept""#, |log| {
            let at = log.first(run, QUOTE);
            unset(&mut log[at].facts, &["tier", "start", "end"]);
            log[at].body["given"] = log[at].body["text"].take();
            unset(&mut log[at].body, &["text"]);
            set(log, at, "facts.outcome", "dropped")
        });
    }
}

#[test]
fn a_suppressed_row() {
    for (run, last_of_source) in [(Model, 3), (Keywords, 1)] {
        caught("the log leaves it out", |log| {
            let at = log.all(run, QUOTE)[last_of_source];
            log.remove(at);
            at - 1
        });
    }
    caught("`row` as 1, but the replay gives 0", |log| {
        let at = log.first(Supplied, QUOTE);
        log.remove(at);
        at
    });
}

#[test]
fn a_row_with_another_code() {
    for run in [Model, Reused, Keywords] {
        caught("`fields.finding`", |log| {
            set(log, log.first(run, QUOTE), "body.fields.finding", "loss")
        });
    }
    caught("the replay gives null", |log| {
        set(log, log.first(Supplied, QUOTE), "body.fields.finding", "windfall")
    });
}

#[test]
fn an_extra_row() {
    for (run, rows_of_source) in [(Model, 4), (Keywords, 2)] {
        caught("nothing in the registered method gives rise", |log| {
            let last = log.all(run, QUOTE)[rows_of_source - 1];
            let extra = log[last].copy();
            log.insert(last + 1, extra);
            set(log, last + 1, "facts.row", rows_of_source)
        });
    }
}

#[test]
fn a_second_reply_to_a_chunk_that_was_read() {
    caught("nothing in the registered method gives rise", |log| {
        let (again, at) = (log[log.first(Model, CALL)].copy(), log.result(Model, READ));
        log.insert(at, again);
        set(log, at, "facts.attempt", 1)
    });
}

#[test]
fn a_draw_that_the_seed_does_not_give() {
    caught("`result.source_set.sources.0`", |log| {
        let at = log.result(Keywords, DRAW);
        log[at].body["result"]["source_set"]["sources"][0] = json!(log.undrawn());
        at
    });
}

#[test]
fn a_changed_prompt() {
    for part in ["system", "user", "model"] {
        caught(&format!("`request.{part}`"), |log| {
            set(log, log.first(Model, CALL), &format!("body.request.{part}"), "Find only gains.")
        });
    }
}

#[test]
fn a_false_reuse() {
    let not_reusable = "not a reusable reply to the same request";
    caught(not_reusable, |log| {
        let at = log.first(Reused, CALL);
        let other = log.all(Model, CALL).into_iter().find(|&call| log[at].facts["reused"] != call);
        set(log, at, "facts.reused", other)
    });
    caught(not_reusable, |log| set(log, log.first(Reused, CALL), "facts.reused", 0));
    caught("not what it is cited as", |log| {
        set(log, log.first(Reused, CALL), "facts.reused", log.first(Keywords, CALL))
    });
}

#[test]
fn illegal_cuts() {
    caught("rule for chunks", |log| {
        let at = log.first(Model, "source.cut");
        let halves = json!([13, log[at].body["chunks"][0]]);
        log[at].body = json!({"chunks": halves, "segments": halves});
        at
    });
    for cuts in ["[]", "[[0,13]]", "[[9,4]]", "[[0,4294967295]]", "all of it"] {
        caught("rule for sentences", |log| set(log, log.first(Keywords, CALL), "body.reply", cuts));
    }
}

#[test]
fn a_source_skipped() {
    for run in [Model, Keywords] {
        caught("lacks some of the work", |log| {
            let skipped = log[log.first(run, CALL)].statement.subjects;
            log.retain(|event| event.statement.subjects != skipped);

            log.result(run, READ)
        });
    }
}

#[test]
fn rows_about_a_source_outside_the_sample() {
    for run in [Model, Keywords, Supplied] {
        caught("a source that the step does not read", |log| {
            let at = log.first(run, QUOTE);
            let mut stray = log[at].copy();
            stray.statement.subjects.source = Some(log.undrawn());
            log.insert(at, stray);
            at
        });
    }
}

#[test]
fn a_result_with_no_work_behind_it() {
    for run in [Keywords, Supplied] {
        caught("lacks some of the work", |log| {
            let work = log.result(run, DRAW) + 1..log.result(run, READ);
            log.drain(work);
            log.result(run, READ)
        });
    }
}

#[test]
fn a_result_that_cites_other_inputs() {
    caught("`inputs.0`", |log| {
        set(log, log.result(Model, JUDGE), "facts.inputs", vec![log.result(Model, DRAW)])
    });
}

#[test]
fn a_run_called_refused_that_was_not() {
    caught("the method does not refuse", |log| {
        let (at, end) = (log.result(Keywords, JUDGE), log.first(Keywords, "run.finished"));
        log.truncate(end + 1);
        log.remove(at);
        set(log, at, "facts.refused", JUDGE)
    });
}

#[test]
fn a_forgery_in_a_run_that_never_ended() {
    caught("`text`", |log| {
        let end = log.result(Keywords, READ);
        log.truncate(end);
        set(log, log.first(Keywords, QUOTE), "body.text", "Nothing rotted.")
    });
}

#[test]
fn a_forgery_beside_a_withheld_body() {
    caught("`text`", |log| {
        let rows = log.all(Keywords, QUOTE);
        log[rows[0]].withheld = true;
        set(log, rows[5], "body.text", "Nothing rotted.")
    });
}

#[test]
fn a_version_that_is_not_the_hash_of_its_method() {
    caught("not the hash of its method", |log| {
        set(log, log.registration(Keywords), "body.method.workflow.id", "other")
    });
}

#[test]
fn a_method_that_would_have_been_refused() {
    let edit = |log: &mut Forgery, from: &str, to: &str| {
        let at = log.registration(Keywords);
        log[at].body = log[at].body.to_string().replace(from, to).parse().unwrap();
        log.rehash(at);
        at
    };
    caught("not a valid one", |log| edit(log, r#""metric":"losing""#, r#""metric":"other""#));
    caught("may not run on these sources", |log| {
        edit(log, r#""where":{"finding""#, r#""where":{"no_such_column""#);
        log.first(Keywords, "run.started")
    });
}

#[test]
fn a_run_of_an_unregistered_method() {
    caught("a version that the ledger does not have", |log| {
        let at = log.registration(Keywords);
        log.swap(at, at + 1);
        at
    });
}

#[test]
fn two_standing_answers() {
    caught("not the one standing", |log| {
        let at = log.first(Reused, "answer.accepted");
        unset(&mut log[at].facts, &["replaces"]);
        at
    });
    caught("id and wording", |log| {
        let mut again = log[log.registration(Keywords)].copy();
        again.statement.subjects.question = Some(fresh_id());
        again.statement.subjects.version = Some(fresh_id());
        log.push(again);
        log.len() - 1
    });
}

#[test]
fn an_acceptance_of_an_unfinished_run() {
    caught("not finished", |log| {
        let at = log.first(Keywords, "run.finished");
        log.remove(at);
        at
    });
}

#[test]
fn a_source_renamed_to_change_its_lot() {
    let revision = |log: &Forgery| log.positions("source.revised")[0];
    caught("another name", |log| set(log, revision(log), "body.name", "zuri"));
    caught("the name of another", |log| set(log, revision(log) - 1, "body.name", "abena"));
}

#[test]
fn a_statement_that_the_ledger_would_not_have_signed() {
    let at = Forgery::unedited().first(Keywords, QUOTE);
    let with = |cause, edit: &dyn Fn(&mut Forgery)| {
        caught(cause, |log| {
            edit(log);
            at
        });
    };
    with("id occurs earlier", &|log| log[at].statement.id = log[0].statement.id);
    with("never enrolled", &|log| log[at].statement.actor = fresh_id());
    with("not in force", &|log| log[at].key = SigningKey::from_seed([9; 32]));
    with("subjects are not", &|log| log[at].statement.subjects.person = Some(fresh_id()));
    with("knows no event", &|log| log[at].statement.v = 2);
    with("a log that it saw", &|log| {
        log[at].statement.seen = Some(Head { size: 1, root: Hash([0; 32]) });
    });
}

#[test]
fn an_unknown_key_in_any_object_of_any_type() {
    let honest = Forgery::unedited();
    let mut tried = std::collections::HashSet::new();
    for (at, event) in honest.iter().enumerate() {
        for (part, value) in [("facts", &event.facts), ("body", &event.body)] {
            for path in paths(value).into_iter().filter(|p| value.pointer(p).unwrap().is_object()) {
                // A source may have any attribute, and a request's schema is compared as one value.
                let is_open = path == "/attributes" || path.starts_with("/request/schema/");
                if is_open || !tried.insert((&event.statement.kind, part, path.clone())) {
                    continue;
                }
                let mut log = honest.clone();
                log.truncate(at + 1);
                let event = &mut log[at];
                let value = if part == "facts" { &mut event.facts } else { &mut event.body };
                value.pointer_mut(&path).unwrap()["aside"] = json!("Chipo is ill");
                let blamed = log.audit_in_process().failure.and_then(|failure| failure.position);
                assert_eq!(blamed, Some(at as u64), "{} {part}{path}", log[at].statement.kind);
            }
        }
    }
    assert!(tried.len() > 60);
}

#[test]
fn another_spelling_of_the_same_facts_or_body() {
    let never_written = "a spelling that warrant never writes";
    caught(never_written, |log| set(log, log.all(Model, QUOTE)[1], "facts.tier", Value::Null));
    caught(never_written, |log| set(log, log.first(Model, CALL), "facts.usage", vec![100, 20]));
    caught("not an object", |log| {
        let at = log.first(Model, "source.cut");
        log[at].body = json!([log[at].body["chunks"], log[at].body["segments"]]);
        at
    });
}

#[test]
fn turns_outside_their_text() {
    let turn = json!({"start": 0, "end": 5000, "speaker": "A", "context": true});
    caught("its turns", |log| set(log, log.positions("source.added")[0], "body.turns", vec![turn]));
}

#[test]
fn a_template_that_would_swell_every_prompt() {
    caught("over 256 bytes", |log| {
        let at = set(log, log.registration(Model), "body.method.prompting.value", "x".repeat(257));
        log.rehash(at);
        at
    });
}

#[test]
fn a_lax_matching_rule_verifies_and_is_pointed_out() {
    let warning = "matching rule or prompts are not this release's";
    let mut log = Forgery::unedited();
    assert!(!log.audit(&[]).stdout.contains(warning));
    let at = log.registration(Model);
    set(&mut log, at, "body.method.matching.negations", json!([]));
    log.rehash(at);
    let ran = log.audit(&[]);
    assert!(ran.code == Some(0) && ran.stdout.contains(warning), "{ran:?}");
}

#[test]
fn sources_set_aside_before_a_run_are_named() {
    let sandbox = Sandbox::with_sources(&[("content", "It lasted."), ("critic", "It rotted.")]);
    sandbox.write("doubter.txt", "It rotted too.");
    sandbox.ok(&["source", "add", "doubter.txt", "--background"]);
    sandbox.ok(&["source", "remove", "critic"]);
    let step =
        "{id: all, type: sample, spec: {method: all}, outputs: [{name: s, type: source_set}]}";
    sandbox.write("all.yaml", format!("{{id: all, question: Who spoke, steps: [{step}]}}"));
    sandbox.ok(&["run", "all.yaml"]);
    let told = sandbox.ok(&["audit"]);
    assert!(told.contains("Removed before it started, so not evidence: critic."), "{told}");
    assert!(told.contains("Kept as background, so not evidence: doubter."), "{told}");
}

#[test]
fn whoever_gave_a_row_is_named_as_its_supplier() {
    let mut log = Forgery::unedited();
    let (mut other, id) = (log[1].copy(), fresh_id());
    (other.statement.subjects.person, other.body) = (Some(id), json!({"name": "Zed"}));
    log.insert(1, other);
    let at = log.all(Supplied, QUOTE)[1];
    log[at].statement.actor = id;
    assert!(log.audit(&[]).stdout.contains("supplied by Ada, Zed."));
}

/// Every value's JSON pointer. Of a long list, only the first few.
fn paths(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => (0..4).map(|index| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = children
        .into_iter()
        .flat_map(|(key, child)| paths(child).into_iter().map(move |path| format!("/{key}{path}")));
    std::iter::once(String::new()).chain(below).collect()
}

/// Values of the same type that lie at or past some edge.
fn extremes(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(_) => [0, 65_535, u32::MAX.into(), 1_u64 << 53].map(Value::from).into(),
        Value::String(_) => vec![json!(""), json!("{columns}{…*\u{301}\u{1b}[§")],
        Value::Array(items) => vec![json!([]), json!([&items[..], items].concat())],
        _ => Vec::new(),
    }
}

#[test]
fn a_step_or_span_out_of_range_is_blamed() {
    let honest = Forgery::unedited();
    let rows = [honest.all(Model, QUOTE)[3], honest.first(Supplied, QUOTE)];
    let others = [honest.first(Model, "source.cut"), honest.result(Model, DRAW)];
    for at in rows.into_iter().chain(others) {
        for fact in ["step", "start", "end"].into_iter().filter(|f| honest[at].facts[f].is_u64()) {
            for huge in [65_535, u32::MAX.into(), 1_u64 << 53] {
                let mut log = honest.clone();
                log.truncate(at + 1);
                set(&mut log, at, &format!("facts.{fact}"), huge);
                let blamed = log.audit_in_process().failure.and_then(|failure| failure.position);
                assert_eq!(blamed, Some(at as u64), "{fact}: {huge}");
            }
        }
    }
}

/// A panic or a hang is the failure here. `WARRANT_GARBAGE` tries more than the usual sample.
#[test]
fn signed_garbage_ends_in_a_report() {
    let honest = Forgery::unedited();
    let mut edits = Vec::new();
    for (at, event) in honest.iter().enumerate() {
        let whole = json!({"facts": event.facts, "body": event.body});
        for path in paths(&whole) {
            let values = extremes(whole.pointer(&path).unwrap());
            edits.extend(values.into_iter().map(|value| (at, path.clone(), value)));
        }
    }
    fastrand::Rng::with_seed(1).shuffle(&mut edits);
    edits.truncate(std::env::var("WARRANT_GARBAGE").map_or(80, |count| count.parse().unwrap()));
    let mut failed = 0;
    for (at, path, value) in &edits {
        let mut log = honest.clone();
        let mut whole = json!({"facts": log[*at].facts, "body": log[*at].body});
        *whole.pointer_mut(path).unwrap() = value.clone();
        (log[*at].facts, log[*at].body) = (whole["facts"].take(), whole["body"].take());
        if path.starts_with("/body/method") {
            log.rehash(*at);
        }
        let end = log.positions("run.finished").into_iter().find(|end| end >= at);
        log.truncate(end.unwrap_or(*at) + 1);
        failed += usize::from(log.audit_in_process().outcome == Outcome::Failed);
    }
    assert!(failed > edits.len() / 2);
}

#[test]
fn pinned_numbers_at_their_extremes_neither_panic_nor_hang() {
    for extreme in [0, u32::MAX] {
        for pinned in ["matching", "prompting"] {
            let mut log = Forgery::unedited();
            let at = log.registration(Model);
            let settings = log[at].body["method"][pinned].as_object_mut().unwrap().values_mut();
            settings.filter(|value| value.is_number()).for_each(|value| *value = json!(extreme));
            log.rehash(at);
            // No such rule allows the near match, and no such limit is the one that was sent.
            assert_eq!(log.audit(&[]).code, Some(1), "{pinned}: {extreme}");
        }
    }
}

#[test]
fn no_statement_holds_a_word_of_any_body() {
    let log = Forgery::unedited();
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
        words.map(str::to_lowercase).collect()
    };
    let strings = |value: &Value| -> Vec<String> {
        let at = |path: &String| value.pointer(path)?.as_str().map(str::to_owned);
        paths(value).iter().filter_map(at).collect()
    };
    let mut private = std::collections::HashSet::new();
    for event in log.iter() {
        for text in strings(&event.body) {
            private.insert(Hash::of(text.as_bytes()).to_string());
            private.extend(words(&text));
        }
    }
    for word in ["abena", "rotted", "ada", "trial", "granary", "kisumu", "spreadsheet"] {
        assert!(private.contains(word), "{word}");
    }
    // The enums that a prompt or a workflow happens to spell too.
    private.retain(|word| !["keywords", "model"].contains(&word.as_str()));
    for event in log.iter() {
        for word in strings(&event.facts).iter().filter(|_| event.facts["key"].is_null()) {
            assert!(words(word).iter().all(|word| !private.contains(word)), "{}", event.facts);
        }
        let ids = [strings(&json!(event.statement.subjects)), vec![event.statement.id.to_string()]];
        for id in ids.concat() {
            assert!(!private.iter().any(|hash| hash.len() == 64 && hash.contains(&id)), "{id}");
        }
    }
}
