//! Finds a quote in a passage, in the best of four tiers.

mod align;
mod exact;
mod fuzzy;
mod gapped;
mod lexicon;
mod placer;
mod rule;

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::align::Pair;
use self::lexicon::Lexicon;
pub use self::placer::Placer;
pub use self::rule::MatchRule;
use crate::chars::class;
use crate::{MAX_QUOTE_CHARS, Passage, Span};

/// How closely a quote follows its source, closest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// The same code points.
    Exact,
    /// The same words, apart from case, Unicode forms, spacing and punctuation.
    Canonical,
    /// The same words in order, with an ellipsis wherever some are left out.
    Gapped,
    /// The same words, apart from one short omission and a mistyped letter.
    Fuzzy,
}

impl Tier {
    pub fn as_str(self) -> &'static str {
        match self {
            Tier::Exact => "exact",
            Tier::Canonical => "canonical",
            Tier::Gapped => "gapped",
            Tier::Fuzzy => "fuzzy",
        }
    }
}

/// A place where a quote stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Match {
    pub span: Span,
    pub tier: Tier,
    /// The source's words inside `span` that the quote left out, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Span>,
}

/// Applies one [`MatchRule`]. Keep it for many quotes: it indexes its word lists on first use.
#[derive(Debug)]
pub struct Matcher {
    rule: MatchRule,
    lexicon: OnceLock<Lexicon>,
}

impl Matcher {
    pub fn new(rule: &MatchRule) -> Self {
        Self { rule: rule.within_ceilings(), lexicon: OnceLock::new() }
    }

    /// Every place of the best tier, in text order. None means that the quote is dropped.
    pub fn find(&self, passage: &Passage, quote: &str) -> Vec<Match> {
        let Some(quote) = matchable(quote) else { return Vec::new() };
        let exact = exact::find(passage, quote, self.rule.max_places as usize);
        if !exact.is_empty() {
            return exact;
        }
        let Some(pair) = Pair::new(self, passage, quote) else { return Vec::new() };
        [align::find_canonical, gapped::find, fuzzy::find]
            .iter()
            .map(|find| find(&pair))
            .find(|places| !places.is_empty())
            .unwrap_or_default()
    }

    /// The exact match that stands at `start`, even if it begins or ends inside a word.
    pub fn at(&self, passage: &Passage, quote: &str, start: u32) -> Option<Match> {
        let rest = &passage.text()[passage.byte_at(start)..];
        let words = [quote, quote.trim()].into_iter().find(|words| rest.starts_with(words))?;
        let length = words.chars().count();
        (length <= MAX_QUOTE_CHARS && !words.trim().is_empty())
            .then(|| exact::at(start, length as u32))
    }

    /// Whether the rule allows this match, without asking if a better one stands elsewhere.
    /// A match from [`Matcher::at`] may split a word, so it is checked by calling `at` again.
    pub fn check(&self, passage: &Passage, quote: &str, found: &Match) -> bool {
        let (Some(quote), Some(bytes)) = (matchable(quote), passage.bytes(found.span)) else {
            return false;
        };
        let rebuild = match found.tier {
            Tier::Exact => return found.omitted.is_empty() && exact::stands(passage, quote, bytes),
            Tier::Canonical => align::rebuild_canonical,
            Tier::Gapped => gapped::rebuild,
            Tier::Fuzzy => fuzzy::rebuild,
        };
        Pair::new(self, passage, quote).is_some_and(|pair| {
            let first = pair.source.first_from(bytes.start);
            rebuild(&pair, first, &found.omitted).as_ref() == Some(found)
        })
    }

    fn lexicon(&self) -> &Lexicon {
        self.lexicon.get_or_init(|| Lexicon::new(&self.rule))
    }
}

/// The trimmed quote, unless it is too long or holds only punctuation.
fn matchable(quote: &str) -> Option<&str> {
    let quote = quote.trim();
    let fits = quote.len() <= MAX_QUOTE_CHARS || quote.chars().count() <= MAX_QUOTE_CHARS;
    (fits && quote.chars().any(|c| class(c).is_content())).then_some(quote)
}

/// The source's whole span, with omitted words in brackets: `She was [not] able`.
pub fn marked(passage: &Passage, found: &Match) -> String {
    let text = |start, end| passage.slice(Span { start, end }).unwrap_or_default();
    let mut shown = String::new();
    let mut at = found.span.start;
    for &Span { start, end } in &found.omitted {
        if at <= start && start < end && end <= found.span.end {
            shown.extend([text(at, start), "[", text(start, end), "]"]);
            at = end;
        }
    }
    shown + text(at, found.span.end)
}
