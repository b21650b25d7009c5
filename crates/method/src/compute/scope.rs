//! The sources that a figure is about, each with its rows and the unit that it belongs to.

use super::{Counted, Coverage, Inputs};
use crate::coding::{Extent, Fields, Row};
use crate::corpus::{Source, SourceIndex};
use crate::language::{Across, CodeSpec, Column, ComputeSpec, Path, Problem, quoted, source_value};

pub(super) struct Scope<'a> {
    pub spec: &'a ComputeSpec,
    pub code: Option<&'a CodeSpec>,
    pub field_sets: &'a [Fields],
    /// In corpus order.
    pub members: Vec<Member<'a>>,
    /// The size of the frame, where the members stand in for one that was not all read.
    pub estimates_for: Option<u64>,
}

pub(super) struct Member<'a> {
    pub source: &'a Source,
    pub unit: &'a str,
    pub extent: Extent,
    pub dropped: u64,
    pub rows: &'a [Row],
    pub weight: f64,
}

impl Member<'_> {
    /// Whether reading the rest of it could turn up more rows.
    pub fn is_open(&self) -> bool {
        self.extent != Extent::Whole
    }
}

impl<'a> Scope<'a> {
    /// What the coding was given, narrowed by the sample where the step reads one.
    pub fn read(spec: &'a ComputeSpec, inputs: Inputs<'a>) -> Result<Self, Problem> {
        let sampled = inputs.sample.map(|(_, sample)| sample.indexes(inputs.corpus));
        let Some((_, coding)) = inputs.coding else {
            return Self::uncoded(spec, inputs, sampled.unwrap_or_default());
        };
        let mut members = Vec::with_capacity(coding.readings.len());
        let mut rest = &coding.rows[..];
        for reading in &coding.readings {
            let own = rest.iter().take_while(|row| row.source <= reading.source).count();
            let (rows, later) = rest.split_at(own);
            rest = later;
            if sampled.as_ref().is_none_or(|chosen| chosen.binary_search(&reading.source).is_ok()) {
                let blank = member(spec, &inputs.corpus[reading.source])?;
                members.push(Member {
                    extent: reading.extent,
                    dropped: reading.dropped,
                    rows,
                    ..blank
                });
            }
        }
        Ok(Self::new(spec, inputs, members))
    }

    /// Every source of the frame, known by its attributes alone.
    pub fn census(spec: &'a ComputeSpec, inputs: Inputs<'a>) -> Result<Self, Problem> {
        let Some((draw, _)) = inputs.sample else { return Self::read(spec, inputs) };
        Self::uncoded(spec, inputs, draw.frame(inputs.corpus))
    }

    /// The sources that were coded, standing for their frame.
    pub fn frame(spec: &'a ComputeSpec, inputs: Inputs<'a>) -> Result<Self, Problem> {
        let Some((draw, sample)) = inputs.sample else { return Self::read(spec, inputs) };
        let mut scope = Self::read(spec, inputs)?;
        if draw.takes_whole_frame(sample) {
            return Ok(scope);
        }
        if let Some(unit) = &spec.unit {
            return Err(Path::top("unit").problem(
                format!(
                    "The draw chose sources, so it cannot speak for every {} in the frame.",
                    quoted(unit)
                ),
                "Count over `units` instead of `sample_frame`, or read the whole frame.",
            ));
        }
        for member in &mut scope.members {
            member.weight = sample.weight(draw, member.source);
        }
        Ok(Self { estimates_for: Some(sample.frame), ..scope })
    }

    fn uncoded(
        spec: &'a ComputeSpec,
        inputs: Inputs<'a>,
        sources: Vec<SourceIndex>,
    ) -> Result<Self, Problem> {
        let members = sources.into_iter().map(|index| member(spec, &inputs.corpus[index]));
        Ok(Self::new(spec, inputs, members.collect::<Result<_, _>>()?))
    }

    fn new(spec: &'a ComputeSpec, inputs: Inputs<'a>, members: Vec<Member<'a>>) -> Self {
        let code = inputs.coding.map(|(code, _)| code);
        let field_sets = inputs.coding.map_or(&[][..], |(_, coding)| &coding.field_sets);
        Self { spec, code, field_sets, members, estimates_for: None }
    }

    /// The coding's column of this name. Any other name is a source column.
    pub fn coded(&self, name: &str) -> Option<&'a Column> {
        self.code?.column(name)
    }

    pub fn counted(&self, items: Across) -> Counted {
        match (items, &self.spec.unit) {
            (Across::Rows, _) => Counted::Rows,
            (Across::Units, None) => Counted::Sources,
            (Across::Units, Some(_)) => Counted::Units,
        }
    }

    pub fn coverage(&self) -> Option<Coverage> {
        self.code.map(|_| Coverage {
            sources: self.members.len() as u64,
            read: self.members.iter().filter(|member| !member.is_open()).count() as u64,
            dropped: self.members.iter().map(|member| member.dropped).sum(),
        })
    }
}

fn member<'a>(spec: &ComputeSpec, source: &'a Source) -> Result<Member<'a>, Problem> {
    let unit = match &spec.unit {
        None => &source.name,
        Some(column) => source_value(source, column).ok_or_else(|| {
            Path::top("unit").problem(
                format!(
                    "The source {} leaves {} blank, so it belongs to no unit.",
                    quoted(&source.name),
                    quoted(column)
                ),
                "Fill the column in, or leave the source out with a sample's `where`.",
            )
        })?,
    };
    Ok(Member { source, unit, extent: Extent::Whole, dropped: 0, rows: &[], weight: 1.0 })
}
