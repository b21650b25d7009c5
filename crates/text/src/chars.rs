//! The classes of characters, and the folding that makes two typings of one word equal.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{GeneralCategory, SentenceTerminal, TerminalPunctuation};
use icu_properties::{CodePointMapData, CodePointSetData};

const NFKC: ComposingNormalizerBorrowed<'static> = ComposingNormalizerBorrowed::new_nfkc();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// A letter of a script that puts spaces between words.
    Letter,
    /// A letter of a script that does not.
    Unspaced,
    Digit,
    /// A Han numeral.
    Numeral,
    /// A sign that bears on an amount, such as `%`, `€`, `<` or `½`.
    Sign,
    /// Any other symbol, such as an emoji.
    Symbol,
    /// A combining or invisible character, which belongs to the one before it.
    Mark,
    /// White space, punctuation and markup.
    Filler,
}

impl Class {
    pub fn is_content(self) -> bool {
        !matches!(self, Class::Mark | Class::Filler)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Class::Digit | Class::Numeral | Class::Sign)
    }

    pub fn is_spaced(self) -> bool {
        matches!(self, Class::Letter | Class::Digit)
    }
}

#[inline]
pub(crate) fn class(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Digit,
        'ぁ'..='ゖ' | 'ァ'..='ヺ' | 'ก'..='\u{e3a}' | 'เ'..='\u{e4e}' => Class::Unspaced,
        'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ʯ' | 'Ѐ'..='ҁ' | '가'..='힣' => Class::Letter,
        '$' | '%' | '+' | '<' | '=' | '>' => Class::Sign,
        '&' => Class::Symbol,
        '\0'..='\x7f' => Class::Filler,
        _ => class_beyond_ascii(c),
    }
}

fn class_beyond_ascii(c: char) -> Class {
    use GeneralCategory as G;
    match c {
        '〇' | '零' | '一' | '二' | '两' | '兩' | '三' | '四' | '五' | '六' | '七' | '八'
        | '九' | '十' | '廿' | '百' | '千' | '万' | '萬' | '亿' | '億' => {
            return Class::Numeral;
        }
        '\u{4e00}'..='\u{9fff}' => return Class::Unspaced,
        // Full-width forms of ASCII.
        '\u{ff01}'..='\u{ff5e}' => return class(narrow(c)),
        '‰' | '‱' | '٪' | '﹪' => return Class::Sign,
        '\u{ff9e}' | '\u{ff9f}' => return Class::Mark,
        // Box drawing and geometric shapes serve as rules and bullets.
        '\u{2500}'..='\u{25ff}' | '⋯' => return Class::Filler,
        _ if is_hyphen(c) || matches!(plain(c), '\'' | '-') => return Class::Filler,
        _ if is_optional(c) => return Class::Mark,
        _ => {}
    }
    match category(c) {
        G::DecimalNumber => Class::Digit,
        G::LetterNumber | G::OtherNumber | G::CurrencySymbol | G::MathSymbol => Class::Sign,
        G::OtherSymbol | G::PrivateUse | G::Unassigned => Class::Symbol,
        G::NonspacingMark | G::SpacingMark | G::EnclosingMark => {
            if is_southeast_asian(c) {
                Class::Unspaced
            } else {
                Class::Mark
            }
        }
        G::UppercaseLetter
        | G::LowercaseLetter
        | G::TitlecaseLetter
        | G::ModifierLetter
        | G::OtherLetter => {
            if is_southeast_asian(c) || is_east_asian(c) {
                Class::Unspaced
            } else {
                Class::Letter
            }
        }
        _ => Class::Filler,
    }
}

fn category(c: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(c)
}

/// Thai, Lao, Tibetan, Myanmar, Khmer and the Tai scripts.
fn is_southeast_asian(c: char) -> bool {
    matches!(c as u32, 0x0e00..=0x109f | 0x1780..=0x17ff | 0x1950..=0x19df | 0x1a20..=0x1aaf)
}

/// Han, kana, Bopomofo and Yi. Korean is written with spaces.
fn is_east_asian(c: char) -> bool {
    matches!(c as u32, 0x3000..=0x312f | 0x31a0..=0xa4cf | 0xf900..=0xfaff | 0xff66..=0xff9d | 0x20000..=0x3ffff)
}

/// What a typist may leave out unnoticed: invisible characters, the Arabic stretching stroke, and
/// Arabic and Hebrew vowel points.
fn is_optional(c: char) -> bool {
    match c as u32 {
        0x0640 | 0x064b..=0x0652 | 0x0670 => true,
        0x0591..=0x05c7 => category(c) == GeneralCategory::NonspacingMark,
        0xad | 0x034f | 0x061c | 0x180b..=0x180f | 0x200b..=0x200f | 0x202a..=0x202e => true,
        0x2060..=0x206f | 0xfe00..=0xfe0f | 0xfeff | 0xe0000..=0xe0fff => true,
        _ => false,
    }
}

pub(crate) fn is_combining(c: char) -> bool {
    use GeneralCategory as G;
    !c.is_ascii() && matches!(category(c), G::NonspacingMark | G::SpacingMark | G::EnclosingMark)
}

/// Hyphens, with the soft hyphen, the Hebrew maqaf and the Persian half-space.
pub(crate) fn is_hyphen(c: char) -> bool {
    matches!(c, '-' | '\u{ad}' | '\u{5be}' | '\u{200c}' | '\u{2010}' | '\u{2011}')
}

pub(crate) fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// A character that can end a sentence.
pub(crate) fn is_stop(c: char) -> bool {
    match c {
        '.' | '!' | '?' | '…' | '\u{37e}' | '།' | '។' => true,
        _ => !c.is_ascii() && CodePointSetData::new::<SentenceTerminal>().contains(c),
    }
}

/// A character that can end a clause or a sentence.
pub(crate) fn is_pause(c: char) -> bool {
    match c {
        '.' | ',' | ';' | ':' | '!' | '?' | '…' => true,
        _ => !c.is_ascii() && CodePointSetData::new::<TerminalPunctuation>().contains(c),
    }
}

/// The ASCII character that a keyboard offers for a space, quotation mark, dash or wide form.
pub(crate) fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | '´' | '`' | '‹' | '›' => '\'',
        '“' | '”' | '„' | '‟' | '″' | '«' | '»' | '「' | '」' | '『' | '』' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        '。' => '.',
        '、' => ',',
        '\u{ff01}'..='\u{ff5e}' => narrow(c),
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn narrow(wide: char) -> char {
    char::from((wide as u32 - 0xfee0) as u8)
}

/// Appends `text` without case, compatibility forms or optional marks.
pub(crate) fn push_folded(out: &mut String, text: &str) {
    let from = out.len();
    if text.is_ascii() || text.chars().all(is_folded_but_for_ascii_case) {
        out.push_str(text);
        out[from..].make_ascii_lowercase();
        return;
    }
    // Latin-1's letters are normal however they are folded, which spares German and French.
    let is_latin = text.chars().all(|c| c.is_ascii() || matches!(c, 'À'..='ÿ'));
    let normal = if is_latin { text.into() } else { NFKC.normalize(text) };
    for c in normal.chars() {
        match c {
            _ if c.is_ascii() => out.push(c.to_ascii_lowercase()),
            // Lower-casing the Turkish İ leaves this dot behind.
            '\u{307}' if out[from..].ends_with('i') => {}
            'İ' => out.push('i'),
            'ß' | 'ẞ' => out.push_str("ss"),
            _ if is_optional(c) => {}
            // Going through upper case unites ß with ss, ς with σ and ı with i.
            _ => out.extend(c.to_uppercase().flat_map(char::to_lowercase)),
        }
    }
    if !is_latin && out[from..] != *normal && !NFKC.is_normalized(&out[from..]) {
        let composed = NFKC.normalize(&out[from..]).into_owned();
        out.replace_range(from.., &composed);
    }
}

/// Common letters that folding leaves alone, whatever their neighbours.
fn is_folded_but_for_ascii_case(c: char) -> bool {
    matches!(c, '\0'..='\x7f' | 'à'..='ÿ' | 'а'..='џ' | '\u{621}'..='\u{63a}' | '\u{641}'..='\u{64a}' | 'ก'..='า' | 'เ'..='ๆ')
        || matches!(c, 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '\u{4e00}'..='\u{9fff}' | '가'..='힣')
}
