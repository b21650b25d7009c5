//! Chunks, sentences and keywords, by example.

use warrant_text::{
    Cuts, Keywords, MAX_QUOTE_CHARS, Passage, Span, check_cuts, check_keyword, check_sentences,
    cut, sentences,
};

/// Sentences written with `|` between them, and the text without it.
fn spans_of(parted: &str) -> (Passage, Vec<Span>) {
    let mut at = 0;
    let spans = parted.split('|').map(|part| {
        let length = |text: &str| text.chars().count() as u32;
        let start = at + length(part) - length(part.trim_start());
        at += length(part);
        Span { start, end: start + length(part.trim()) }
    });
    (Passage::new(parted.replace('|', "")), spans.collect())
}

#[test]
fn sentences_end_at_stops_and_line_breaks() {
    for parted in [
        " Dr. Okoro paid 3.5 dollars, e.g. for seed. |So did I. |Why? |Nobody knows ",
        "Q: Tools?\r\n|A: element.io and Slack\n\n|1. First we met.",
        "“Is it far?” she asked. |“It is.” |We walked... and walked.",
        "Am 3. Mai kam z. B. der Bus. |Er war voll!",
        "他说：“水井修好了。”|孩子们上学了！|“真的吗？”|是的。",
        "「行きますか？」と聞いた。|「はい。」",
        "पानी आया। |सब खुश थे।",
        "هل وصل الماء؟ |نعم.",
        "ปี พ.ศ. 2560 มีน้ำ",
    ] {
        let (passage, expected) = spans_of(parted);
        assert_eq!(sentences(&passage), expected, "{parted}");
        assert!(check_sentences(&passage, &expected), "{parted}");
    }
}

#[test]
fn forged_sentences_are_refused() {
    for parted in [
        "We joined the savings| group.",
        "We joined the sav|ings group.",
        "It cost 3.|5 dollars.",
        "One line\nand another",
        "Did it help? It did.",
        "水井修好了。孩子们上学了。",
    ] {
        let (passage, forged) = spans_of(parted);
        assert!(!check_sentences(&passage, &forged), "{parted}");
    }
    let (passage, honest) = spans_of("We met. |It rained. |We left.");
    for kept in [&[0, 1][..], &[0, 2], &[1, 2], &[0, 1, 1, 2], &[1, 0, 2]] {
        let forged: Vec<Span> = kept.iter().map(|&index| honest[index]).collect();
        assert!(!check_sentences(&passage, &forged), "{kept:?}");
    }
}

#[test]
fn another_heuristics_choice_is_allowed() {
    let (passage, spans) = spans_of("Dr. |Okoro came. We met.");
    assert!(check_sentences(&passage, &spans));
}

#[test]
fn an_endless_sentence_is_cut_at_the_limit() {
    for (unit, first_end) in [("twelve ", 9_995), ("好", 10_000), ("a", 10_000)] {
        let passage = Passage::new(unit.repeat(25_000 / unit.chars().count()));
        let found = sentences(&passage);
        assert_eq!((found.len(), found[0].end), (3, first_end));
        assert!(found.iter().all(|span| span.len() as usize <= MAX_QUOTE_CHARS));
        assert!(check_sentences(&passage, &found));
    }
}

#[test]
fn chunks_are_near_equal_and_end_with_paragraphs() {
    let paragraph = format!("{}\n\n", "The pump broke again. ".repeat(7));
    let passage = Passage::new(paragraph.repeat(110));
    let cuts = cut(&passage, 16_000);
    assert_eq!(cuts.chunks, [8_580, 17_160]);
    for segment in cuts.chunk_spans().flat_map(|chunk| cuts.segment_spans(chunk)) {
        assert!(passage.slice(segment).unwrap().ends_with("\n\n"));
        assert!((700..1_200).contains(&segment.len()));
    }
}

#[test]
fn a_short_text_is_one_chunk_and_an_empty_one_is_none() {
    assert_eq!(cut(&Passage::new("We met."), 0), Cuts { chunks: vec![7], segments: vec![7] });
    assert_eq!(cut(&Passage::new(""), 200), Cuts::default());
}

#[test]
fn forged_cuts_are_refused() {
    let passage = Passage::new("word ".repeat(60));
    let is_allowed = |chunks: &[u32], segments: &[u32]| {
        check_cuts(&passage, 200, &Cuts { chunks: chunks.into(), segments: segments.into() })
    };
    assert!(is_allowed(&[150, 300], &[150, 300]));
    for ends in
        [&[][..], &[150], &[300], &[152, 300], &[150, 160, 300], &[150, 150, 300], &[150, 305]]
    {
        assert!(!is_allowed(ends, ends), "{ends:?}");
    }
    for segments in [&[100, 300][..], &[0, 150, 300], &[50, 150, 300], &[150, 300, 400]] {
        assert!(!is_allowed(&[150, 300], segments), "{segments:?}");
    }
}

#[test]
fn keywords_hit_whole_words_in_any_case() {
    let keywords = Keywords::new(&[
        vec!["slack", "savings group"],
        vec!["meeting*", "meet"],
        vec!["école", "Straße", "C++", "don't"],
        vec!["水井", "โรงเรียน", "पान", "a*b"],
    ]);
    for (sentence, expected) in [
        ("Meetings on Slack, then slack again.", &[0, 1][..]),
        ("The slacker meets a premeeting.", &[]),
        ("Our Savings \u{a0}Group's box", &[0]),
        ("savings, group", &[]),
        ("L’E\u{301}COLE", &[2]),
        ("die STRASSE", &[2]),
        ("I write C++.", &[2]),
        ("I don’t", &[2]),
        ("我们用Slack讨论水井的事", &[0, 3]),
        ("ไปโรงเรียนทุกวัน", &[3]),
        ("पानी a*b", &[]),
    ] {
        assert_eq!(keywords.hits(sentence), expected, "{sentence}");
    }
}

#[test]
fn keywords_that_cannot_match_are_explained() {
    for keyword in ["", " ", "*", "*ing", "a*b", "ab**", "savings *", "...", "a\nb"] {
        assert!(check_keyword(keyword).is_err(), "{keyword:?}");
    }
    for query in
        ["help OR aid", "help; aid", "help, aid", "help|aid", "wom?n", "wom[ae]n", "\"aid\""]
    {
        assert!(check_keyword(query).is_err(), "{query:?}");
    }
    for keyword in ["meet*", "savings group*", "水", "C++", "more or less", "OR", "1,000", "why?"]
    {
        assert_eq!(check_keyword(keyword), Ok(()));
    }
}
