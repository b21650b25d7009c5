mod common;

use std::path::PathBuf;

use common::{Folder, utf16};
use warrant_formats::{
    AttributeTable, Error, QuoteRow, read_attributes, read_documents, read_quotes,
};

fn attributes(bytes: impl AsRef<[u8]>) -> Result<AttributeTable, Error> {
    read_attributes(&Folder::new().file("t.csv", bytes), &["r1", "r2"])
}

fn quotes(bytes: impl AsRef<[u8]>) -> Result<Vec<QuoteRow>, Error> {
    read_quotes(&Folder::new().file("t.csv", bytes))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, expected: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let plain = "source,town,code\nr1,\"Thiès, Sénégal\",007\nr2,,12\n";
    let clean = attributes(plain).unwrap();
    assert_eq!(clean.columns, ["town", "code"]);
    assert_eq!(Vec::from_iter(clean.rows[0].attributes.values()), ["007", "Thiès, Sénégal"]);
    assert_eq!(Vec::from_iter(clean.rows[1].attributes.keys()), ["code"]);
    for saved in [
        "source;town;code\r\nr1;Thiès, Sénégal;007\r\nr2;;12".into(),
        utf16("source\ttown\tcode\nr1\tThiès, Sénégal\t007\nr2\t\t12\n"),
        b"source|town|code\nr1|Thi\xE8s, S\xE9n\xE9gal|007\nr2||12\n".to_vec(),
        "sep=:\nsource:town:code\nr1:Thiès, Sénégal:007\nr2::12\n".into(),
        "\"source\", \"town\", \"code\"\nr1, \"Thiès, Sénégal\", 007\nr2, , 12\n".into(),
        " File Name ;TOWN;Code ;;\n;;\nR1.txt; Thie\u{300}s, Sénégal ;007;;\n\nr2;;12\n;;;;\n"
            .into(),
        "source;town;code\nr1;Thiès, Sénégal;007;\nr2;;12;\n".into(),
        "Wave 1, all sites\n\nwho;town;code\nr1;Thiès, Sénégal;007\nr2;;12\n".into(),
        ";source;town;code\n0;r1;Thiès, Sénégal;007\n1;r2;;12\n".into(),
        format!("Source,Kobo\nExported,Monday\n\n{plain}").into(),
        format!("{plain}r2,,12\n").into(),
    ] {
        let read = attributes(&saved).unwrap();
        assert_eq!(read.rows, clean.rows, "{}", String::from_utf8_lossy(&saved));
        assert_eq!(read.unmatched, [""; 0]);
    }
}

#[test]
fn quoting_keeps_separators_marks_and_line_breaks_in_one_cell() {
    let table = "id,region,answer\nr1,North,\"Slow, but \"\"fair\"\"\nin the end\"\nr2,South,\n";
    let rows = attributes(table).unwrap().rows;
    assert_eq!(rows.len(), 2);
    assert_eq!(rows[0].attributes["answer"], "Slow, but \"fair\"\nin the end");
    assert_eq!(rows[1].attributes.get("answer"), None);
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    for (table, expected) in [
        ("source,a\n\nr1,\"open\nr2,x\n", "line 3: a cell opens with a quotation mark"),
        ("source,a\nr1,\"open\nr2,\"x\"\n", "line 2: a cell opens"),
        ("source,a\nr1,\"No,\" she said\n", "line 2: a cell opens"),
        (
            "source,a\nr1,\"x\ny\"\nr2,x,y\n",
            "line 4: the number of cells is 3 here, but 2 on line 1",
        ),
        ("sep=,\nsource,a,b\nr1,x\n", "line 3: the number of cells is 2 here, but 3 on line 2"),
        ("source,a,b\nr1,x,y\nr2,North, East,\n", "line 3: the number of cells is 4"),
        ("source,a,b\nr1,North, East,\nr2,x,y\n", "3 here, but 4 on line 2"),
        ("source,a,\nr1,North, East\n", "line 2: column 3 holds ` East` but has no name"),
        ("Title\nsource,Age,age \nr1,1,2\n", "line 2: columns 2 and 3 are both named `age`"),
        ("source,a\nr1,x\nR1.txt,y\n", "line 3: `r1` is also on line 2, with a different `a`"),
        ("source,background\nr1,farmer\n", "line 2: `farmer` in the column `background`"),
        ("from,to\nr1,r2\nr2,r1\n", "`from` and `to` both name sources"),
        ("who,a\nnobody,x\n", "no column is named `source`"),
        ("r1,North\nr2,South\n", "no column is named `source`"),
        ("\n \n", "it is empty"),
    ] {
        assert_refused(attributes(table), expected);
    }
}

#[test]
fn the_background_column_is_a_flag_and_no_attribute() {
    let table = attributes("source,Is background?\nr1,TRUE\nr2,\n").unwrap();
    assert_eq!(Vec::from_iter(table.rows.iter().map(|r| r.background)), [Some(true), Some(false)]);
    assert!(table.columns.is_empty());
    assert_eq!(attributes("source\nr1\n").unwrap().rows[0].background, None);
}

#[test]
fn the_names_come_from_the_column_that_holds_them() {
    let table = attributes("id,name,file\n1,Ama,r2.docx\n").unwrap();
    assert_eq!(table.rows[0].source, "r2");
    assert_eq!(table.columns, ["id", "name"]);
}

#[test]
fn a_value_that_looks_like_a_heading_is_still_a_value() {
    let table = attributes("file,kind\nr9,document\nr1,interview\nr2,transcript\n").unwrap();
    assert_eq!(table.columns, ["kind"]);
    assert_eq!(table.rows[0].attributes["kind"], "interview");
    assert_eq!(attributes("source,r2\nr1,x\n").unwrap().columns, ["r2"]);
}

#[test]
fn stray_rows_and_doubtful_values_are_reported() {
    let table = attributes("source,a,b\nr9,x,\nr1,North,#N/A\nr2,north.,1\n,2,\n").unwrap();
    assert_eq!(table.unmatched, ["r9", "(no name, line 5)"]);
    let [error, spelling] = &table.warnings[..] else { panic!("{:?}", table.warnings) };
    assert!(error.contains("line 3: `#N/A` in `b`"), "{error}");
    assert!(spelling.contains("line 4: `north.` and `North` in `a`"), "{spelling}");
}

#[test]
fn a_quote_stays_as_typed_and_other_cells_are_tidied() {
    let rows =
        quotes("Codings\nCode;Quote;Source;start\n cost ; too dear ; r1 ;4\n;;r2;\n").unwrap();
    let row = |line, source: &str, quote: &str, start, cells| QuoteRow {
        line,
        source: source.into(),
        quote: quote.into(),
        start,
        cells,
    };
    let cost = vec![("code".into(), "cost".into())];
    assert_eq!(rows, [row(3, "r1", " too dear ", Some(4), cost), row(4, "r2", "", None, vec![])]);
    assert_refused(quotes("source,words\nr1,x\n"), "`source` and `quote`");
    assert_refused(quotes("source,quote\n,x\n"), "line 2: the row names no source");
}

#[test]
fn a_start_is_read_only_when_it_has_one_meaning() {
    let table = |start| quotes(format!("source;quote;start\nr1;x;{start}\n"));
    for start in ["1234", "1234.0", "1234,00", "1.234E+3", "1,234", "1.234", "1\u{A0}234"] {
        assert_eq!(table(start).unwrap()[0].start, Some(1234), "{start}");
    }
    for start in ["1.000", "-1", "1.5", "NaN", "inf", "4294967296", "p. 4"] {
        assert_refused(table(start), &format!("line 2: the start `{start}`"));
    }
}

#[test]
fn the_other_starts_settle_one_that_has_two_meanings() {
    let table = |other| quotes(format!("source;quote;start\nr1;x;1,000\nr1;y;{other}\n"));
    for (other, start) in [("56", 1000), ("1,234", 1000), ("56.0", 1000), ("1234,000", 1)] {
        assert_eq!(table(other).unwrap()[0].start, Some(start), "{other}");
    }
    for other in ["2,000", "1234,000\nr1;z;56"] {
        assert_refused(table(other), "line 2: the start `1,000`");
    }
}

fn jumble(rng: &mut fastrand::Rng, longest: usize) -> String {
    const PIECES: &[&str] =
        &["\"", "\"", ",", ",", ";", "\t", "|", "\n", " ", "é", "r1", "source", "\u{FEFF}", "7"];
    (0..rng.usize(..=longest)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

#[test]
fn whatever_a_csv_writer_writes_comes_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let written: Vec<String> = (0..5).map(|_| jumble(&mut rng, 8)).collect();
        let separator = rng.choice(*b",;\t|").unwrap();
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(vec![]);
        writer.write_record(["quote", "source"]).unwrap();
        written.iter().for_each(|quote| writer.write_record([quote, "r1"]).unwrap());
        let rows = quotes(writer.into_inner().unwrap()).unwrap();
        assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.quote)), written);
    }
}

#[test]
fn any_jumble_is_read_or_refused_at_a_line_that_exists() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let header = rng.choice(["", "source,quote\n", "quote, source,\n", "sep="]).unwrap();
        let table = format!("{}{header}{}", jumble(&mut rng, 2), jumble(&mut rng, 14));
        for error in [attributes(&table).err(), quotes(&table).err()].into_iter().flatten() {
            assert!(error.line.unwrap_or(0) <= table.lines().count() as u64, "{table:?}: {error}");
        }
    }
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn published_codings_stand_at_their_offsets() {
    let data = PathBuf::from(std::env::var_os("WARRANT_TEST_DATA").unwrap());
    let corpus = data.join("corpora/mobility");
    let documents = read_documents(&[corpus.join("docs")]).unwrap().documents;
    let rows = read_quotes(&corpus.join("codings.csv")).unwrap();
    assert_eq!(rows.len(), 789);
    for row in rows {
        let text = &documents.iter().find(|d| d.name == row.source).unwrap().text;
        let rest: String = text.chars().skip(row.start.unwrap() as usize).collect();
        assert!(rest.starts_with(&row.quote), "line {}", row.line);
    }
}
