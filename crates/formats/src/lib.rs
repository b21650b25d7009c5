//! Reads the files that people have: documents, tables of attributes and tables of quotes.
//!
//! What is read here gets signed, so a misreading would be vouched for. A file that could mean two
//! things is therefore refused with its line, and a doubt that need not stop the work is returned
//! as a warning for the caller to show.

mod attributes;
mod documents;
mod error;
mod names;
mod quotes;
mod table;
mod text;

pub use attributes::{AttributeRow, AttributeTable, read_attributes, sent_attributes};
pub use documents::{Document, Found, MAX_SOURCE_CHARS, Skipped, read_documents, sent_documents};
pub use error::{Cause, Error};
pub use names::Names;
pub use quotes::{QuoteRow, read_quotes};
pub use text::{MAX_FILE_BYTES, read_text, sent_text};
