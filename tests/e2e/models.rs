//! What a model is asked, and what becomes of its replies.

use serde_json::{Value, json};
use warrant_models::fake::Response;

use crate::sandbox::Sandbox;
use crate::scripted::{Asked, Model, RUN, TROUBLE, broken, places, rows, unread, villages};

#[test]
fn repeats_of_a_phrase_spread_over_its_occurrences() {
    let text = "In May the pump broke. We fixed it. In July the pump broke. We gave up.";
    let mut sandbox = Sandbox::with_sources(&[("a", text)]);
    let _model = Model::serve(&mut sandbox, &[], |_| broken(&[TROUBLE, "We fixed it", TROUBLE]));

    assert_eq!(places(&sandbox.json(RUN)), ["a 7..21", "a 23..34", "a 44..58"]);
    sandbox.audit();
}

#[test]
fn a_repeated_row_counts_once_and_another_code_on_the_same_words_counts_too() {
    let mut sandbox = villages(1);
    let _model = Model::serve(&mut sandbox, &[], |_| {
        rows(["broken", "Broken ", "working"].map(|s| json!({"quote": TROUBLE, "state": s})).into())
    });

    let quotes = &sandbox.json(RUN)["results"]["quotes"];
    assert_eq!((&quotes["count"], &quotes["repeated"]), (&json!(2), &json!(1)));
    assert_eq!(quotes["rows"][0]["fields"], json!({"state": "broken"}));
    assert_eq!(quotes["rows"][1]["fields"], json!({"state": "working"}));
    sandbox.audit();
}

#[test]
fn a_draft_in_a_thinking_block_is_recorded_and_not_read() {
    const REPLY: &str = "<think>Maybe {\"quotes\":[{\"quote\":\"fees rose\",\"state\":\"broken\"}]}? \
        No.</think>\n```json\n{\"quotes\":[{\"quote\":\"fees fell\",\"state\":\"broken\"}]}\n```";
    let mut sandbox = Sandbox::with_sources(&[("a", "First fees rose. Then fees fell.")]);
    let _model = Model::serve(&mut sandbox, &[], |_| Response::content(REPLY));

    assert_eq!(places(&sandbox.json(RUN)), ["a 22..31"]);
    assert_eq!(sandbox.events("model.called")[0]["body"]["reply"], REPLY);
    sandbox.audit();
}

#[test]
fn a_request_is_held_to_the_columns_and_recorded_as_sent() {
    let mut sandbox = villages(1);
    let model = Model::faultless(&mut sandbox, &[]);
    sandbox.ok(RUN);

    let sent = &model.requests()[0];
    let format = &sent["response_format"]["json_schema"];
    let row = &format["schema"]["properties"]["quotes"]["items"];
    assert_eq!((&sent["model"], &format["strict"]), (&json!("reader"), &json!(true)));
    assert_eq!(row["properties"]["state"]["enum"], json!(["broken", "working"]));
    assert_eq!(row["required"], json!(["quote", "segment", "state", "days"]));
    assert_eq!(row["additionalProperties"], false);

    let recorded = &sandbox.events("model.called")[0]["body"]["request"];
    assert_eq!(recorded["system"], sent["messages"][0]["content"]);
    assert_eq!(recorded["user"], sent["messages"][1]["content"]);
    assert_eq!(recorded["schema"], format["schema"]);
    sandbox.audit();
}

/// The numbered segments of a request's text.
fn segments(text: &str) -> Vec<(usize, String)> {
    let marked = text.split("[§").skip(1).map(|piece| piece.split_once("] ").unwrap());
    marked.map(|(number, words)| (number.parse().unwrap(), words.into())).collect()
}

#[test]
fn a_long_source_is_read_whole_in_numbered_segments_with_offsets_in_code_points() {
    let text: String =
        (0..60).map(|day| format!("Día {day} 🌽🌽 水井, {TROUBLE} again.\n")).collect();
    let mut sandbox = Sandbox::with_sources(&[("diary", &text)]);
    // The same words stand in every segment, so only its number tells which are meant.
    let model = Model::serve(&mut sandbox, &["chunk_size: 800"], |asked| {
        let (last, _) = segments(asked.text).pop().unwrap();
        rows(json!([{"segment": last, "quote": TROUBLE, "state": "broken"}]))
    });
    let run = sandbox.json(RUN);

    let of_request = |sent: &Value| segments(sent["messages"][1]["content"].as_str().unwrap());
    let mut chunks: Vec<_> = model.requests().iter().map(of_request).collect();
    chunks.sort();
    assert!(chunks.len() >= 3 && chunks.iter().all(|chunk| chunk.len() > 1), "{chunks:?}");
    let (mut read, mut numbers, mut expected) = (String::new(), 1.., Vec::new());
    for chunk in &chunks {
        for (number, words) in chunk {
            assert_eq!(Some(*number), numbers.next());
            read += words;
        }
        let last = &chunk.last().unwrap().1;
        let start = read[..read.len() - last.len() + last.find(TROUBLE).unwrap()].chars().count();
        expected.push(format!("diary {start}..{}", start + TROUBLE.len()));
    }
    assert_eq!(read, text);
    assert_eq!(places(&run), expected);
    sandbox.audit();
}

#[test]
fn a_source_whose_reply_is_cut_off_twice_is_unread_and_leaves_the_verdict_open() {
    let mut sandbox = villages(3);
    let model = Model::serve(&mut sandbox, &[], |asked| match () {
        () if asked.is_about("v0") => broken(&[TROUBLE]),
        () if asked.is_about("v2") => broken(&[]),
        () => Response::truncated(
            r#"{"quotes":[{"quote":"in May","state":"broken"},{"quote":"the pu"#,
        ),
    });
    let run = sandbox.json(RUN);

    assert_eq!(
        (places(&run), unread(&run)),
        (vec!["v0 7..21".into()], vec!["v1 truncated".into()])
    );
    let limits: Vec<_> = model.requests().iter().map(|sent| sent["max_tokens"].as_u64()).collect();
    assert!(limits.len() == 4 && limits.iter().max() > limits.first(), "{limits:?}");

    let table = &run["results"]["figures"];
    let figure =
        ["value", "base", "low", "high"].map(|key| table["figures"]["broken"][key].as_f64());
    assert_eq!(figure, [0.5, 2.0, 1.0 / 3.0, 2.0 / 3.0].map(Some));
    assert_eq!(table["unread"], json!(["v1"]));
    let judgement = &run["results"]["verdict"];
    assert_eq!(judgement.get("verdict"), Some(&Value::Null));
    assert_eq!(judgement["criteria"][0]["tried"][0]["outcome"], "straddled");
    assert!(sandbox.ok(&["show", "last"]).contains("v1"));
    sandbox.audit();
}

#[test]
fn a_chunk_that_gives_nothing_usable_is_asked_once_more() {
    let mut sandbox = villages(5);
    let model = Model::serve(&mut sandbox, &[], |asked| match asked.before {
        _ if asked.is_about("v0") => broken(&["the goats ran off"]),
        0 if asked.is_about("v1") => broken(&["the goats ran off"]),
        0 if asked.is_about("v2") => rows(json!([{"quote": TROUBLE, "state": "stolen"}])),
        0 if asked.is_about("v3") => Response::truncated("{"),
        0 => Response::content("I found nothing."),
        _ => broken(&[TROUBLE]),
    });
    let run = sandbox.json(RUN);

    assert_eq!(model.count(), 10);
    assert_eq!(places(&run), ["v1 7..21", "v2 7..21", "v3 7..21", "v4 7..21"]);
    assert_eq!(unread(&run), ["v0 no_row_kept"]);
    assert_eq!(run["results"]["figures"]["figures"]["broken"]["coverage"]["dropped"], 4);
    assert_eq!(run["results"]["verdict"]["verdict"], "poor");
    sandbox.audit();
}

#[test]
fn a_row_that_breaks_a_column_is_refused_and_its_neighbours_stand() {
    let mut sandbox = villages(1);
    let _model = Model::serve(&mut sandbox, &[], |_| {
        rows(json!([
            {"quote": TROUBLE, "state": "stolen"},
            {"quote": TROUBLE, "state": null},
            {"quote": TROUBLE, "state": "broken", "days": "a few"},
            {"quote": TROUBLE, "state": "broken", "days": "3"},
        ]))
    });

    let quotes = &sandbox.json(RUN)["results"]["quotes"];
    assert_eq!((&quotes["count"], &quotes["refused"]), (&json!(1), &json!(3)));
    assert_eq!(quotes["rows"][0]["fields"], json!({"state": "broken", "days": 3}));
    let refused = quotes["dropped_rows"].as_array().unwrap().iter().map(|row| &row["refused_for"]);
    assert_eq!(refused.collect::<Vec<_>>(), ["state", "state", "days"]);
    sandbox.audit();
}

#[test]
fn a_coding_whose_every_row_is_refused_gives_no_answer() {
    let mut sandbox = villages(1);
    let _model =
        Model::serve(&mut sandbox, &[], |_| rows(json!([{"quote": TROUBLE, "state": "stolen"}])));

    assert!(sandbox.refused(RUN).contains("broke the declared columns"));
    assert!(sandbox.refused(&["accept", "last/verdict"]).contains("did not finish"));
    sandbox.audit();
}

#[test]
fn too_much_unread_refuses_the_run_and_exactly_the_share_does_not() {
    let mut sandbox = villages(4);
    let script = |asked: Asked| match asked.is_about("v0") {
        true => Response::finished("content_filter", ""),
        false => broken(&[TROUBLE]),
    };
    let _model = Model::serve(&mut sandbox, &["max_unread_share: 0.2"], script);
    assert!(sandbox.refused(RUN).contains("1 of 4 chunks went unread"));
    let run = sandbox.json(&["show", "last"]);
    assert_eq!(run["status"], "refused");
    assert!(run["results"].get("figures").is_none());

    let model = Model::serve(&mut sandbox, &["max_unread_share: 0.25"], script);
    assert_eq!(unread(&sandbox.json(RUN)), ["v0 declined"]);
    assert_eq!(model.count(), 1);
    sandbox.audit();
}

#[test]
fn a_hostile_reply_gives_no_row_and_is_replayed_alike() {
    let row = |cells: &str| format!(r#"{{"quotes":[{{"state":"broken",{cells}}}]}}"#);
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let replies = [
        (row(r#""quote":"the pump broke","days":1e999"#), "unreadable"),
        (row(r#""quote":"the pump broke","days":123456789012345678901234567890"#), "no_row_kept"),
        (row(r#""quote":"the pump broke","days":"NaN""#), "no_row_kept"),
        (row(&format!(r#""quote":"the pump broke","days":{}"#, nested(100))), "no_row_kept"),
        (format!(r#"{{"quotes":{}}}"#, nested(100_000)), "unreadable"),
        (row(r#""quote":"\u0000goats\u0000","segment":-1"#), "no_row_kept"),
        ("\0{\0}".into(), "unreadable"),
        (row(r#""quote":"the pump \ud800broke""#), "unreadable"),
        (r#"{"quotes":[null,7,true,[],[["x"]],"the pump broke"]}"#.into(), "no_row_kept"),
        (row(r#""quote":{"text":"the pump broke"},"segment":18446744073709551615"#), "no_row_kept"),
        (row(r#""quote":" ""#), "no_row_kept"),
        (format!(r#"{{"quotes":[{}0]}}"#, "0,".repeat(100_000)), "unreadable"),
    ];
    let mut expected: Vec<_> =
        replies.iter().enumerate().map(|(n, (_, why))| format!("v{n} {why}")).collect();
    expected.sort();
    let mut sandbox = villages(replies.len());
    let _model = Model::serve(&mut sandbox, &["max_unread_share: 1"], move |asked| {
        let about = (0..replies.len()).find(|n| asked.is_about(&format!("v{n}")));
        Response::content(&replies[about.unwrap()].0)
    });
    let run = sandbox.json(RUN);

    assert_eq!((places(&run), unread(&run)), (vec![], expected));
    assert_eq!(run["results"]["verdict"].get("verdict"), Some(&Value::Null));
    sandbox.ok(&["rebuild"]);
    sandbox.audit();
}

#[test]
fn a_quote_beyond_the_limit_is_dropped_even_though_it_stands_in_the_source() {
    let text: String = (0..2000).map(|n| format!("w{n:04} ")).collect();
    let (longest, too_long) = (text[..10_000].to_owned(), text[..10_001].to_owned());
    let text = format!("{longest}. Then {too_long}.");
    let mut sandbox = Sandbox::with_sources(&[("a", &text[..10_001]), ("b", &text[10_002..])]);
    let _model = Model::serve(&mut sandbox, &[], move |asked| {
        broken(&[if asked.text.contains("Then") { &too_long } else { &longest }])
    });
    let run = sandbox.json(RUN);

    assert_eq!(
        (places(&run), unread(&run)),
        (vec!["a 0..10000".into()], vec!["b no_row_kept".into()])
    );
    sandbox.audit();
}

#[test]
fn escape_sequences_from_a_model_never_reach_the_terminal() {
    const ESCAPES: &str = "\u{1b}[2J\u{1b}]0;owned\u{7}\u{9b}31m\r";
    let mut sandbox = villages(1);
    let _model = Model::serve(&mut sandbox, &[], |asked| match asked.before {
        0 => Response::finished(ESCAPES, ESCAPES),
        _ => rows(json!([
            {"quote": TROUBLE, "state": "broken"},
            {"quote": format!("{ESCAPES}goats"), "state": "broken"},
            {"quote": TROUBLE, "state": format!("{ESCAPES}stolen")},
        ])),
    });

    let ran = sandbox.run(RUN);
    let shown = sandbox.ok(&["show", "last/quotes"]);
    assert!(shown.contains("goats") && shown.contains("stolen"), "{shown}");
    for printed in [ran.stdout, ran.stderr, shown, sandbox.ok(&["events"])] {
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
    sandbox.audit();
}
