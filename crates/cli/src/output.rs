//! Writes for people or for programs. Whatever a source or a model said stays text on a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use serde::Serialize;
use warrant_ledger::Error;
pub use warrant_method::account::some_of;

/// Writes a line for people: `say!(out, "format", …)`.
macro_rules! say {
    ($out:expr) => { $out.line("") };
    ($out:expr, $($words:tt)*) => { $out.line(format!($($words)*)) };
}
pub(crate) use say;

pub struct Output {
    pub json: bool,
    is_terminal: bool,
    stdout: BufWriter<Stdout>,
    failure: Option<io::Error>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let (is_terminal, stdout) =
            (io::stdout().is_terminal(), BufWriter::with_capacity(64 << 10, io::stdout()));
        Self { json, is_terminal, stdout, failure: None }
    }

    /// Prints `reply` as JSON if that was asked for, and otherwise has `tell` put it in words.
    pub fn reply<T: Serialize>(&mut self, reply: &T, tell: impl FnOnce(&mut Self, &T)) {
        if self.json && self.is_terminal {
            match serde_json::to_string(reply) {
                Ok(json) => self.raw(&(json + "\n")),
                Err(error) => self.write(|_| Err(error.into())),
            }
        } else if self.json {
            self.write(|out| serde_json::to_writer(&mut *out, reply).map_err(io::Error::from));
            self.raw("\n");
        } else {
            tell(self, reply);
        }
    }

    /// Says nothing under `--json`.
    pub fn line(&mut self, words: impl AsRef<str>) {
        if !self.json {
            self.write(|out| writeln!(out, "{}", inert(words.as_ref())));
        }
    }

    /// Lines up each column but the last.
    pub fn table(&mut self, indent: &str, rows: &[Vec<String>]) {
        let width = |column: usize| {
            let widths =
                rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count());
            widths.max().unwrap_or(0).min(48)
        };
        let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
        for row in rows {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
            say!(self, "{indent}{}", cells.collect::<Vec<_>>().join("  ").trim_end());
        }
    }

    /// Exactly `text`, except that JSON for a terminal has more of its characters escaped.
    pub fn raw(&mut self, text: &str) {
        let text =
            if self.json && self.is_terminal { inert_json(text).into() } else { Cow::from(text) };
        self.write(|out| out.write_all(text.as_bytes()));
    }

    /// False once nobody is reading.
    pub fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    pub fn flush(&mut self) {
        self.write(Write::flush);
    }

    /// Goes to standard error, so that it never mixes with a reply.
    pub fn warn(&mut self, words: impl Display) {
        self.aside(&format!("note: {words}"));
    }

    pub fn aside(&mut self, words: &str) {
        self.flush();
        let _ = writeln!(
            io::stderr(),
            "{}",
            words.split('\n').map(inert).collect::<Vec<_>>().join("\n")
        );
    }

    pub fn error(&mut self, error: &Error) {
        // A workflow's problems have been shown already, each at its line.
        if error.problems.is_empty() {
            self.aside(&format!("error: {}\n help: {}", error.message, error.help));
        }
        self.reply(&serde_json::json!({"error": error}), |_, _| {});
    }

    /// Tells whether everything was written. A reader that left early, such as `head`, is no fault.
    pub fn finish(mut self) -> bool {
        self.flush();
        match self.failure.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => {
                let _ = writeln!(io::stderr(), "error: the output could not be written: {error}");
                false
            }
            None => true,
        }
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        if self.is_open() {
            self.failure = write(&mut self.stdout).err();
        }
    }
}

/// One line that cannot move the cursor, colour the screen, or pass for a line of ours.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let shown = text.chars().map(|c| match c {
        '\n' | '\t' | '\r' => ' ',
        c if acts(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    shown.collect::<String>().into()
}

/// The same JSON value. Strings may hold controls beyond ASCII unescaped, and terminals obey them.
fn inert_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut shown, c| {
        match c {
            '\r' => {}
            '\u{7F}'.. if acts(c) => shown += &format!("\\u{:04x}", u32::from(c)),
            _ => shown.push(c),
        }
        shown
    })
}

fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `2027-01-04T10:15:02.113Z` as `2027-01-04 10:15:02 UTC`.
pub fn when(recorded: &str) -> String {
    format!("{} UTC", recorded.get(..19).unwrap_or(recorded).replace('T', " "))
}

/// The start of a text, on one line.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}…", text[..cut].trim_end()),
        None => text.into(),
    }
}
