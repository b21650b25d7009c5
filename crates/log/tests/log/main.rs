mod canonical;
mod checkpoint;
mod entry;
mod pinned;
mod published;
mod tree;

/// Every valid text that differs from `text` in one byte.
fn one_byte_changes(text: &str) -> impl Iterator<Item = String> {
    let changes = (0..text.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte)));
    changes.filter(|&(at, byte)| text.as_bytes()[at] != byte).filter_map(|(at, byte)| {
        let mut changed = text.as_bytes().to_vec();
        changed[at] = byte;
        String::from_utf8(changed).ok()
    })
}
