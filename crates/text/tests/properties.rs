//! Laws that hold for any text, tried on seeded jumbles of awkward fragments.

use fastrand::Rng;
use warrant_text::{
    Match, MatchRule, Matcher, Passage, Span, Tier, check_cuts, check_sentences, cut, sentences,
};

const WORDS: &str = "we We pump pump the the not no two can't e-mail email committee commitee \
    14 3.5 -5 % 水 井 不 十 ไม่ น้ำ नहीं पानी İ ß ﬁ ½ 🌽 e\u{301} \u{301} \u{200d} ｶﾞ ﷺ ⓐ >";
const FILLERS: &[&str] = &[
    " ", " ", " ", " ", " ", "", "", ", ", ". ", "... ", "-", "-\n", "\n\n", "\r\n", "’", "。",
    "”", "? ", "\u{ad}", "\u{a0}", "*",
];

fn jumble(rng: &mut Rng, length: usize) -> Vec<String> {
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let mut fragment = || [words[rng.usize(..words.len())], FILLERS[rng.usize(..FILLERS.len())]];
    (0..length).map(|_| fragment().concat()).collect()
}

/// Some of the fragments, with one of them lost, elided or in capitals.
fn misquote(rng: &mut Rng, source: &[String]) -> String {
    let start = rng.usize(..source.len() / 2);
    let mut quote = source[start..rng.usize(start + 3..=source.len())].to_vec();
    let at = rng.usize(..quote.len());
    quote[at] = [String::new(), " … ".into(), quote[at].to_uppercase()][rng.usize(..3)].clone();
    quote.concat()
}

#[test]
fn slices_agree_with_counting_code_points() {
    let mut rng = Rng::with_seed(1);
    let text = jumble(&mut rng, 600).concat();
    let (passage, chars) = (Passage::new(&*text), Vec::from_iter(text.chars()));
    for _ in 0..2_000 {
        let (start, end) = (rng.u32(..passage.chars() + 9), rng.u32(..passage.chars() + 9));
        let expected = chars.get(start as usize..end as usize).map(String::from_iter);
        assert_eq!(passage.slice(Span { start, end }), expected.as_deref());
    }
}

#[test]
fn whatever_is_found_passes_the_check() {
    let (mut rng, matcher) = (Rng::with_seed(2), Matcher::new(&MatchRule::default()));
    let mut by_tier = [0; 4];
    for _ in 0..4_000 {
        let source = jumble(&mut rng, 14);
        let (passage, quote) = (Passage::new(source.concat()), misquote(&mut rng, &source));
        let places = matcher.find(&passage, &quote);
        assert!(places.is_sorted_by(|a, b| a.span < b.span && a.tier == b.tier));
        for place in places {
            assert!(matcher.check(&passage, &quote, &place), "{quote:?} in {source:?}");
            by_tier[place.tier as usize] += 1;
        }
    }
    assert!(by_tier.iter().all(|&count| count > 100), "{by_tier:?}");
}

/// The audit relies on this when it searches again for a dropped quote.
#[test]
fn no_record_passes_the_check_for_a_dropped_quote() {
    let (mut rng, matcher) = (Rng::with_seed(3), Matcher::new(&MatchRule::default()));
    let mut dropped = 0;
    while dropped < 12 {
        let source = jumble(&mut rng, 6);
        let (passage, quote) = (Passage::new(source.concat()), misquote(&mut rng, &source));
        if passage.chars() > 20 || !matcher.find(&passage, &quote).is_empty() {
            continue;
        }
        dropped += 1;
        let within = |from, to| {
            (from..to).flat_map(move |start| (start + 1..=to).map(move |end| Span { start, end }))
        };
        for span in within(0, passage.chars()) {
            let whole = [Tier::Exact, Tier::Canonical, Tier::Fuzzy].map(|tier| (tier, vec![]));
            let holed = within(span.start + 1, span.end - 1)
                .flat_map(|hole| [(Tier::Gapped, vec![hole]), (Tier::Fuzzy, vec![hole])]);
            for (tier, omitted) in whole.into_iter().chain(holed) {
                let record = Match { span, tier, omitted };
                assert!(!matcher.check(&passage, &quote, &record), "{quote:?} in {source:?}");
            }
        }
    }
}

#[test]
fn extreme_rules_still_agree_with_their_own_check() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let mut rule = serde_json::to_value(MatchRule::default()).unwrap();
        for value in rule.as_object_mut().unwrap().values_mut() {
            *value = match value.is_array() {
                true => [jumble(&mut rng, 5), vec!["".into(), "*".into()]].concat().into(),
                false => [0, 1, 3, u32::MAX][rng.usize(..4)].into(),
            };
        }
        let matcher = Matcher::new(&serde_json::from_value(rule).unwrap());
        let source = jumble(&mut rng, 14);
        let passage = Passage::new(source.concat());
        for quote in std::iter::repeat_with(|| misquote(&mut rng, &source)).take(5) {
            let places = matcher.find(&passage, &quote);
            assert!(places.iter().all(|place| matcher.check(&passage, &quote, place)));
        }
    }
}

#[test]
fn cuts_and_sentences_pass_their_checks() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..200 {
        let length = rng.usize(..700);
        let mut fragments = jumble(&mut rng, length);
        fragments.insert(length / 2, ["a", " ", "."][rng.usize(..3)].repeat(rng.usize(..400)));
        let (passage, size) = (Passage::new(fragments.concat()), rng.u32(..1_500));
        assert!(check_cuts(&passage, size, &cut(&passage, size)), "{size}: {fragments:?}");
        assert!(check_sentences(&passage, &sentences(&passage)), "{fragments:?}");
    }
}
