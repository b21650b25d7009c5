mod common;

use common::{Folder, utf16};
use warrant_formats::{Cause, MAX_FILE_BYTES, MAX_SOURCE_CHARS, Names, read_documents, read_text};

fn text_of(bytes: impl AsRef<[u8]>) -> Result<String, warrant_formats::Error> {
    read_text(&Folder::new().file("a.txt", bytes))
}

#[test]
fn the_same_words_give_the_same_text_however_they_were_saved() {
    let words = "Le marché a fermé tôt.\nFin\n";
    let big_endian = format!("\u{FEFF}{words}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [
        words.into(),
        format!("\u{FEFF}{words}").into(),
        words.replace('\n', "\r\n").into(),
        words.replace('\n', "\r").into(),
        utf16(words),
        big_endian,
        b"Le march\xE9 a ferm\xE9 t\xF4t.\r\nFin\n".to_vec(),
    ] {
        assert_eq!(text_of(&bytes).unwrap(), words, "{bytes:?}");
    }
}

#[test]
fn legacy_encodings_of_other_scripts_are_recognised() {
    for (encoding, words) in [
        (encoding_rs::WINDOWS_1251, "Колодец починили, и дети снова ходят в школу."),
        (encoding_rs::GBK, "村里的水井修好以后孩子们每天都能按时上学。"),
        (encoding_rs::SHIFT_JIS, "井戸が直ってから、子どもたちは毎日学校へ行っています。"),
        (encoding_rs::WINDOWS_1252, "Sie sagte: „Der Umweg ist zu groß“, und ging zurück."),
    ] {
        assert_eq!(text_of(encoding.encode(words).0).unwrap(), words);
    }
}

#[test]
fn what_cannot_be_read_rightly_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 8] = [
        (b"%PDF-1.7 and so on", "it is a PDF"),
        (b"PK\x03\x04\x14\x00", "Word"),
        (b"{\\rtf1\\ansi Hello}", "RTF"),
        (b"H\0i\0", "line 1: it holds a NUL byte"),
        (b"caf\xC3\xA9\nLe march\xE9 a ferm\xE9 t\xF4t.", "line 2: it is partly UTF-8"),
        (b"\xD0\xB4\xD0\xB0 \xD0\xBD\xD0\xB5\xD1", "partly UTF-8"),
        (b"\xEF\xBB\xBFone\ntwo \xE9", "line 2: it holds bytes that are not text in UTF-8"),
        (b"\xFF\xFEa\0b", "not text in UTF-16LE"),
    ];
    for (bytes, expected) in cases {
        let message = text_of(bytes).unwrap_err().to_string();
        assert!(message.contains("a.txt") && message.contains(expected), "{message}");
    }
}

#[test]
fn the_limits_are_named() {
    let folder = Folder::new();
    let sparse = folder.file("large.txt", "");
    std::fs::File::create(&sparse).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(read_text(&sparse).unwrap_err().to_string().contains("200 MB"));
    let long = folder.file("long.txt", "a".repeat(MAX_SOURCE_CHARS + 1));
    assert!(read_documents(&[long]).unwrap_err().to_string().contains("20 million"));
    let longest = folder.file("longest.txt", "é".repeat(MAX_SOURCE_CHARS));
    assert!(read_documents(&[longest]).is_ok());
}

#[test]
fn a_folder_gives_its_documents_in_order_and_reports_the_rest() {
    let folder = Folder::new();
    for name in ["b.TXT", "a.md", "wave 2/Zoe\u{308}.text", "report.docx", "table.csv"] {
        folder.file(name, "Words.");
    }
    for clutter in [".hidden.txt", ".git/c.txt", "~$a.txt", "__MACOSX/a.txt", "Thumbs.db"] {
        folder.file(clutter, "Clutter.");
    }
    folder.file("blank.txt", " \n");
    // The temporary folder's own name starts with a dot, and `a.md` is given twice.
    let found = read_documents(&[folder.0.path().into(), folder.0.path().join("a.md")]).unwrap();
    let names: Vec<_> = found.documents.iter().map(|d| d.name.as_str()).collect();
    assert_eq!(names, ["a", "b", "Zoë"]);
    let skipped: Vec<_> = found.skipped.iter().map(|s| s.path.file_name().unwrap()).collect();
    assert_eq!(skipped, ["blank.txt", "report.docx", "table.csv"]);
    for skipped in found.skipped {
        assert_eq!(read_documents(&[skipped.path]).unwrap_err().cause.to_string(), skipped.reason);
    }
}

#[cfg(unix)]
#[test]
fn broken_and_circular_links_are_skipped() {
    let folder = Folder::new();
    let root = folder.0.path();
    std::os::unix::fs::symlink(root, root.join("again")).unwrap();
    std::os::unix::fs::symlink(root.join("gone"), root.join("lost.txt")).unwrap();
    assert_eq!(read_documents(&[root.into()]).unwrap().skipped.len(), 2);
}

#[test]
fn two_files_with_one_stem_are_both_named() {
    let folder = Folder::new();
    let (first, second) = (folder.file("2025/p1.txt", "One."), folder.file("2026/p1.md", "Two."));
    let error = read_documents(&[folder.0.path().into()]).unwrap_err();
    assert_eq!(error.path, second);
    assert!(matches!(error.cause, Cause::SameName { other, .. } if other == first));
}

#[test]
fn a_guessed_encoding_and_lost_letters_are_pointed_out() {
    let folder = Folder::new();
    folder.file("a.txt", b"Le march\xE9 a ferm\xE9 t\xF4t.");
    folder.file("b.txt", "One\nmarch\u{FFFD}");
    folder.file("c.txt", "marché");
    let found = read_documents(&[folder.0.path().into()]).unwrap();
    let [guessed, lost] = &found.warnings[..] else { panic!("{:?}", found.warnings) };
    assert!(guessed.contains("windows-1252") && guessed.contains("`marché`"), "{guessed}");
    assert!(lost.contains("b.txt, line 2"), "{lost}");
}

#[test]
fn a_typed_name_resolves_only_when_it_is_unambiguous() {
    let names = Names::new(["P1", "ab", "AB", "Zoë", "visit", "notes", "notes.txt"]);
    for (typed, expected) in [
        (" p1 ", Some("P1")),
        ("C:\\data\\P1.DOCX", Some("P1")),
        ("docs/AB.txt", Some("AB")),
        ("ZOE\u{308}.md", Some("Zoë")),
        ("notes.txt", Some("notes.txt")),
        ("Ab", None),
        ("visit.2", None),
        ("", None),
    ] {
        assert_eq!(names.resolve(typed), expected, "{typed}");
    }
}
