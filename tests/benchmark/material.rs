//! Invented sources in which every sentence earns one row, and workflows that read them.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

const TOPICS: [&str; 3] = ["water", "school", "market"];
const WORDS: &str = "we they our neighbours walked waited paid repaired asked carried before after \
                     during every season morning committee road money children harvest again slowly \
                     because village über café niño nobody early late";

pub struct Material {
    sources: u64,
    sentences: u64,
}

impl Material {
    pub fn new(sources: u64, sentences: u64) -> Self {
        Self { sources, sentences }
    }

    /// Writes `docs/`, `attributes.csv`, `rows.csv` and a workflow for each coder.
    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        let mut random = fastrand::Rng::with_seed(self.sources ^ self.sentences);
        let words: Vec<_> = WORDS.split(' ').collect();
        let mut attributes = String::from("source,district\n");
        let mut rows = std::io::BufWriter::new(std::fs::File::create(folder.join("rows.csv"))?);
        writeln!(rows, "source,quote,topic")?;
        std::fs::create_dir(folder.join("docs"))?;
        for source in 0..self.sources {
            let mut text = String::new();
            for _ in 0..self.sentences {
                let topic = TOPICS[random.usize(..TOPICS.len())];
                let rest: Vec<_> =
                    (0..random.usize(8..20)).map(|_| words[random.usize(..words.len())]).collect();
                let sentence = format!("The {topic} {}.", rest.join(" "));
                writeln!(rows, "s{source},{sentence},{topic}")?;
                text.extend([&sentence, " "]);
            }
            std::fs::write(folder.join(format!("docs/s{source}.txt")), text)?;
            let _ = writeln!(attributes, "s{source},d{}", source % 7);
        }
        rows.flush()?;
        std::fs::write(folder.join("attributes.csv"), attributes)?;
        for (file, model) in
            [("keywords", "keywords"), ("supplied", "supplied"), ("model", "local/instant")]
        {
            std::fs::write(folder.join(format!("{file}.yaml")), workflow(model))?;
        }
        Ok(())
    }
}

fn workflow(model: &str) -> String {
    let values = TOPICS.map(|topic| {
        let keywords =
            if model == "keywords" { format!(", keywords: [{topic}]") } else { String::new() };
        format!("{{name: {topic}, means: about the {topic}{keywords}}}")
    });
    include_str!("workflow.yaml").replace("MODEL", model).replace("VALUES", &values.join(", "))
}
