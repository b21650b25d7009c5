//! Finds the source that a person meant by a name that they typed.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use icu_normalizer::ComposingNormalizer;

use crate::documents::TEXT_EXTENSIONS;

/// A table often lists the originals from which the text files were made.
const ORIGINAL_EXTENSIONS: &[&str] = &["doc", "docx", "odt", "pdf", "rtf", "srt", "vtt"];

/// The names of the sources that exist.
#[derive(Debug, Clone, Default)]
pub struct Names {
    exact: HashSet<String>,
    /// `None` where two names differ only in case.
    caseless: HashMap<String, Option<String>>,
}

impl Names {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let exact: HashSet<String> = names.into_iter().map(|n| n.as_ref().to_owned()).collect();
        let mut caseless = HashMap::with_capacity(exact.len());
        for name in &exact {
            caseless
                .entry(tidy(name).to_lowercase())
                .and_modify(|only| *only = None)
                .or_insert_with(|| Some(name.clone()));
        }
        Self { exact, caseless }
    }

    /// The source with exactly this name; else the one left when a folder and an extension are
    /// taken off; else the only one that differs from either in letter case alone.
    pub fn resolve(&self, typed: &str) -> Option<&str> {
        if let Some(name) = self.exact.get(typed) {
            return Some(name);
        }
        let typed = tidy(typed);
        let file = typed.rsplit(['/', '\\']).next().unwrap_or_default();
        let forms = [typed.as_ref(), file, without_extension(file)];
        let exact = forms.iter().find_map(|form| self.exact.get(*form));
        let caseless = || forms.iter().find_map(|form| self.caseless.get(&form.to_lowercase()));
        exact.or_else(|| caseless()?.as_ref()).map(String::as_str)
    }
}

/// Only a known extension comes off: `visit.2` must never be taken for `visit`.
fn without_extension(file: &str) -> &str {
    let mut known = TEXT_EXTENSIONS.iter().chain(ORIGINAL_EXTENSIONS);
    match file.rsplit_once('.') {
        Some((stem, extension)) if known.any(|e| extension.eq_ignore_ascii_case(e)) => stem,
        _ => file,
    }
}

/// Trimmed and in NFC, because macOS stores accents as separate characters and Windows does not.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    ComposingNormalizer::new_nfc().normalize(text.trim())
}
