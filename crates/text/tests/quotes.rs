//! What each tier accepts and refuses, by example.

use warrant_text::Tier::{Canonical, Exact, Fuzzy, Gapped};
use warrant_text::{
    MAX_QUOTE_CHARS, Match, MatchRule, Matcher, Passage, Placer, Span, Tier, marked,
};

fn find(source: &str, quote: &str) -> Vec<Match> {
    let (matcher, passage) = (Matcher::new(&MatchRule::default()), Passage::new(source));
    let places = matcher.find(&passage, quote);
    assert!(places.iter().all(|place| matcher.check(&passage, quote, place)), "{quote}");
    places
}

fn places(source: &str, quote: &str) -> Vec<(Tier, u32, u32)> {
    find(source, quote).iter().map(|m| (m.tier, m.span.start, m.span.end)).collect()
}

/// Each case is a source and a quote that covers all of it.
#[track_caller]
fn assert_whole(tier: Tier, cases: &[(&str, &str)]) {
    for (source, quote) in cases {
        assert_eq!(places(source, quote), [(tier, 0, source.chars().count() as u32)], "{quote}");
    }
}

#[track_caller]
fn assert_dropped(cases: &[(&str, &str)]) {
    for (source, quote) in cases {
        assert_eq!(places(source, quote), [], "{quote}");
    }
}

#[test]
fn a_script_without_spaces_gets_a_position() {
    let source = "村里的水井修好以后孩子们每天都能按时上学。";
    assert_eq!(places(source, "孩子们每天都能按时上学"), [(Exact, 9, 20)]);
}

#[test]
fn repeats_land_on_successive_occurrences() {
    let source = "In May the pump broke. We fixed it. In July the pump broke. We gave up.";
    let mut placer = Placer::new();
    let mut place = |key, quote| {
        let span = placer.choose(key, find(source, quote), None).unwrap().span;
        (span.start, span.end)
    };
    assert_eq!(place(1, "the pump broke"), (7, 21));
    assert_eq!(place(1, "We fixed it"), (23, 34));
    assert_eq!(place(1, "the pump broke"), (44, 58));
    assert_eq!(place(1, "the pump broke"), (7, 21), "the places have run out");
    assert_eq!(place(2, "the pump broke"), (7, 21), "another code starts afresh");
}

#[test]
fn a_named_segment_is_only_a_hint() {
    let source = "It broke. It broke. We left.";
    let start = |start, end| {
        let prefer = Some(Span { start, end });
        Placer::new().choose(0, find(source, "It broke"), prefer).unwrap().span.start
    };
    assert_eq!((start(10, 20), start(20, 28)), (10, 0));
}

#[test]
fn offsets_count_code_points() {
    let source = "Good harvest 🌽🌽 but the road is still closed.";
    assert_eq!(places(source, "the road is still closed"), [(Exact, 20, 44)]);
}

#[test]
fn pieces_keep_their_order_and_cannot_hide_a_negation() {
    let source = "The nurse came on Monday. She was not able to bring the vaccines.";
    let quote = "The nurse came ... bring the vaccines";
    assert_eq!(places(source, quote), [(Gapped, 0, 64)]);
    assert_eq!(
        marked(&Passage::new(source), &find(source, quote)[0]),
        "The nurse came [on Monday. She was not able to] bring the vaccines"
    );
    assert_dropped(&[
        (source, "bring the vaccines ... The nurse came"),
        (source, "She was ... able to bring the vaccines"),
    ]);
}

#[test]
fn a_changed_number_is_dropped() {
    assert_dropped(&[
        (
            "By the end of the season 14 households had joined the savings group.",
            "By the end of the season 74 households had joined the savings group.",
        ),
        ("It cost 3.5 dollars a day.", "It cost 35 dollars a day."),
        ("It cost 3.5 dollars a day.", "It cost 3,5 dollars a day."),
        ("We waited 10-15 days for it.", "We waited 1015 days for it."),
        ("It fell to -5 degrees at night.", "It fell to 5 degrees at night."),
        ("Yields rose by 5% in the north.", "Yields rose by 5 in the north."),
        ("We paid $20 for the seed.", "We paid £20 for the seed."),
        ("It holds 10² litres of water.", "It holds 102 litres of water."),
        ("We saw two hundred people there.", "We saw two people there."),
        ("Es kamen vierzehn Leute zum Fest.", "Es kamen vierzahn Leute zum Fest."),
        ("今年有二十五户人家加入了合作社", "今年有二十户人家加入了合作社"),
    ]);
}

#[test]
fn a_word_hyphenated_at_a_line_end_is_found() {
    let source = "Staff said the train-\ning helped them plan.";
    assert_eq!(places(source, "the training helped them plan"), [(Canonical, 11, 42)]);
}

#[test]
fn retyping_is_canonical() {
    assert_whole(
        Canonical,
        &[
            ("“It’s far,” she said.", "\"it's  far,\" she said."),
            ("a well-\r\nknown, ﬁne plan", "a well-known fine plan"),
            ("fine—we left", "fine - we left"),
            ("send an e-mail", "send an email"),
            ("it **really** helped", "it really helped"),
            ("it helped\n> us a lot", "it helped us a lot"),
            ("it helped", "“…it helped…”"),
            ("Die Straße ist schön", "die STRASSE ist scho\u{308}n"),
            ("İyi ışık", "iyi IŞIK"),
            ("ΟΔΟΣ ΚΑΛΗ", "οδος καλη"),
            ("ذَهَبَ الوَلَدُ", "ذهب الولد"),
            ("می\u{200c}خواهم بروم", "می خواهم بروم"),
            ("水井好了，２０户有水。", "水井好了,20 户有水."),
            ("ｶﾞｽが止まった", "ガスか\u{3099}止まった"),
            ("학교", "\u{1112}\u{1161}\u{11a8}\u{1100}\u{116d}"),
        ],
    );
}

#[test]
fn spacing_and_punctuation_cannot_change_the_sense() {
    assert_dropped(&[
        ("The result was notable to all.", "The result was not able to all."),
        ("Help is now here for us.", "Help is nowhere for us."),
        ("No, people came from far away.", "No people came from far away."),
        ("It did not. Work went on.", "It did not work"),
    ]);
}

#[test]
fn no_match_splits_a_word_or_a_number() {
    assert_dropped(&[
        ("She was unable to come.", "able to come"),
        ("We can't go.", "We can"),
        ("It is a non-profit group.", "profit group"),
        ("the train-\ning helped", "the train"),
        ("14 households joined", "4 households joined"),
        ("We paid 1,500 in all.", "We paid 1"),
        ("We paid 10 000 in all.", "we paid 10"),
        ("It was -5 outside.", "5 outside"),
        ("二十五户加入了", "五户加入了"),
        ("Это невозможно сделать.", "возможно сделать"),
        ("पानी आया", "पान"),
        ("un cafe\u{301} noir", "un cafe"),
    ]);
}

#[test]
fn a_short_omission_or_a_typo_is_fuzzy() {
    assert_whole(
        Fuzzy,
        &[
            ("We, you know, fixed the pump.", "We fixed the pump."),
            ("I was workling on the posters", "I was working on the posters"),
            ("The comittee then met on Monday", "The committee met on Monday"),
            ("We recieved the seed late", "We received the seed late"),
            ("Мы очень долго ждали врача", "Мы долго ждали врача"),
            ("孩子们每天都能按时上学", "孩子们都能按时上学"),
            ("เด็กๆไปโรงเรียนทุกวันแล้ว", "เด็กๆไปโรงเรียนแล้ว"),
        ],
    );
    let source = "The rain came. The old pump broke again.";
    let found = find(source, "The pump broke again");
    assert_eq!(marked(&Passage::new(source), &found[0]), "The [old] pump broke again");
}

#[test]
fn a_near_match_never_adds_replaces_or_reverses_a_word() {
    assert_dropped(&[
        ("The clinic is open on Monday.", "The clinic is not open on Monday."),
        ("The clinic is open on Monday.", "The school is open on Monday."),
        ("They hired the nurse in May.", "They fired the nurse in May."),
        ("Our income increased last year.", "Our income decreased last year."),
        ("The employer paid for the bus.", "The employee paid for the bus."),
        ("The staff were uninformed all day.", "The staff were uniformed all day."),
        ("Çocuklar artık okula gelmiyorlar dedi.", "Çocuklar artık okula geliyorlar dedi."),
        ("We then fixed the old pump there.", "We fixed the pump there."),
        ("We all went out and fixed the pump.", "We fixed the pump."),
    ]);
}

#[test]
fn a_negation_is_never_omitted() {
    for (source, negation) in [
        ("She was not able to come", "not "),
        ("We really don't like the food", "don't "),
        ("The road was far from safe at night", "far from "),
        ("The food was not only good for us", "only "),
        ("Last year very few of the women joined", "very few of "),
        ("The pump gave little water in May", "little "),
        ("Cette année peu de femmes sont venues", "peu de "),
        ("Wir haben hier keinen Platz mehr", "keinen "),
        ("El agua nunca llega al pueblo", "nunca "),
        ("Врач к нам не приезжает зимой", "не "),
        ("الماء لا يصل إلى القرية", "لا "),
        ("गाँव में पानी नहीं आता है", "नहीं "),
        ("우리 아이는 학교에 안 가요", "안 "),
        ("孩子们每天都不能按时上学", "不"),
        ("子どもは学校に行かないと言った", "ない"),
        ("เด็กๆไม่ไปโรงเรียน", "ไม่"),
    ] {
        assert_dropped(&[(source, &source.replacen(negation, "", 1))]);
    }
}

#[test]
fn gaps_are_bounded_and_as_tight_as_can_be() {
    let far = format!("The rain came. {}We left early.", "Days passed. ".repeat(80));
    assert_dropped(&[(&far, "The rain came … We left early")]);
    let source = "We asked once. We asked twice, and they came.";
    assert_eq!(places(source, "We asked [...] they came."), [(Gapped, 15, 45)]);
    assert_whole(Gapped, &[("Well... it was, on the whole, good", "Well... it was ... good")]);
}

#[test]
fn blank_and_overlong_quotes_are_dropped() {
    let long = "a ".repeat(MAX_QUOTE_CHARS);
    assert_dropped(&[("a, b", ""), ("a, b", " "), ("a, b", ","), ("", "a"), (&long, &long)]);
}

#[test]
fn a_given_start_may_split_a_word() {
    let (matcher, passage) = (Matcher::new(&MatchRule::default()), Passage::new("🌽 unable to"));
    let found = matcher.at(&passage, "able", 4).unwrap();
    assert_eq!((found.tier, found.span), (Exact, Span { start: 4, end: 8 }));
    assert!(!matcher.check(&passage, "able", &found));
    for start in [3, 5, 11, u32::MAX] {
        assert_eq!(matcher.at(&passage, "able", start), None);
    }
}

#[test]
fn check_refuses_a_doctored_record() {
    let matcher = Matcher::new(&MatchRule::default());
    let passage = Passage::new("Then we really fixed the pump there.");
    for quote in ["we fixed the pump", "Then we ... the pump"] {
        let honest = matcher.find(&passage, quote).remove(0);
        let doctored: [fn(&mut Match); 7] = [
            |m| m.omitted.clear(),
            |m| m.omitted[0].end -= 1,
            |m| m.omitted.push(m.span),
            |m| m.span.end += 6,
            |m| m.span.start = u32::MAX,
            |m| m.tier = Canonical,
            |m| m.tier = Exact,
        ];
        for (index, doctor) in doctored.iter().enumerate() {
            let mut record = honest.clone();
            doctor(&mut record);
            assert!(!matcher.check(&passage, quote, &record), "{quote}: change {index}");
        }
    }
}

#[test]
fn a_pinned_rule_decides_and_not_todays() {
    let mut rule = MatchRule::default();
    rule.negations.push("reall*".into());
    let pinned = serde_json::from_str(&serde_json::to_string(&rule).unwrap()).unwrap();
    let (source, quote) = ("we really fixed the pump", "we fixed the pump");
    assert_eq!(find(source, quote).len(), 1);
    assert_eq!(Matcher::new(&pinned).find(&Passage::new(source), quote), []);
}

#[test]
fn repetitive_text_yields_a_bounded_number_of_places() {
    let source = "a ".repeat(50_000);
    let matcher = Matcher::new(&MatchRule::default());
    assert_eq!(matcher.find(&Passage::new(&*source), &source[..5_000]).len(), 256);
    assert_dropped(&[(&source, &format!("{}b", &source[..200]))]);
}
