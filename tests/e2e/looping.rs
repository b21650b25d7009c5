//! A small model may give one row over and over, until its reply is cut off.

use serde_json::{Value, json};
use warrant_models::fake::Response;

use crate::scripted::{Model, RUN, TROUBLE, broken, places, unread, villages};

#[test]
fn a_looping_reply_is_asked_for_again_within_bounds() {
    let mut sandbox = villages(2);
    let row = json!({"quote": TROUBLE, "state": "broken"});
    let model = Model::serve(&mut sandbox, &[], move |asked| match asked.before {
        0 => Response::truncated(format!(r#"{{"quotes":[{row}, {row}, {row}, {row}, {{"quo"#)),
        _ if asked.is_about("v0") => broken(&[TROUBLE; 3]),
        // This one fills its room with new rows, so it may have had more to give.
        _ => broken(&[TROUBLE, "the pump", "broke"]),
    });
    let run = sandbox.json(RUN);

    let room = |sent: &Value| {
        sent["response_format"]["json_schema"]["schema"]["properties"]["quotes"]["maxItems"]
            .as_u64()
    };
    assert_eq!(Vec::from_iter(model.requests().iter().filter_map(room)), [3, 3]);
    assert_eq!(places(&run).iter().filter(|place| place.starts_with("v0")).count(), 1);
    assert_eq!(unread(&run), ["v1 truncated"]);
    assert_eq!(sandbox.json(RUN)["calls"]["made"], 0);
    sandbox.audit();
}
