//! The only interpreter. Running, resuming and auditing differ in their [`World`] alone.

use warrant_text::Matcher;

use crate::check::Plan;
use crate::coding::Coding;
use crate::corpus::{Corpus, SourceIndex};
use crate::language::{CodeSpec, SampleSpec, Spec};
use crate::method::Method;
use crate::product::Product;
use crate::record::{Named, Record, ResultProduced, StepIndex};
use crate::sample::Sample;
use crate::tape::Tape;
use crate::world::{Halt, World};
use crate::{code, compute, judge, sample};

pub struct Interpreter<'a, W> {
    method: &'a Method,
    plan: &'a Plan,
    corpus: &'a Corpus,
    world: &'a W,
    made: Vec<Option<Made>>,
}

struct Made {
    position: u64,
    product: Product,
    coding: Option<Coding>,
}

/// What a step reads, sorted by kind.
#[derive(Default)]
struct Inputs<'a> {
    positions: Vec<u64>,
    sample: Option<(&'a SampleSpec, &'a Sample)>,
    coding: Option<(&'a CodeSpec, &'a Coding)>,
    tables: Vec<&'a compute::Table>,
}

/// The sources that a coding reads: its sample, or else all the evidence.
pub fn sources_read(corpus: &Corpus, sample: Option<&Sample>) -> Vec<SourceIndex> {
    match sample {
        Some(sample) => sample.indexes(corpus),
        None => corpus.evidence().map(|(index, _)| index).collect(),
    }
}

impl<'a, W: World> Interpreter<'a, W> {
    pub fn new(method: &'a Method, plan: &'a Plan, corpus: &'a Corpus, world: &'a W) -> Self {
        let made = method.workflow.steps.iter().map(|_| None).collect();
        Self { method, plan, corpus, world, made }
    }

    /// Does one step. Call it in the plan's order: a step whose input is lacking is `Unrecorded`.
    pub async fn step(&mut self, index: usize) -> Result<(), Halt> {
        let step = &self.method.workflow.steps[index];
        let at = index as StepIndex;
        let inputs = self.inputs(index).ok_or(Halt::Unrecorded)?;
        let (result, closings): (Vec<_>, Vec<_>) = (self.world.recall(at, None).await?)
            .into_iter()
            .partition(|own| matches!(own.record, Record::Result { .. }));
        let mut closing = Tape::new(closings);

        let mut coding = None;
        let product = match &step.spec {
            Spec::Sample(spec) => Product::SourceSet(sample::draw(spec, self.corpus)?),
            Spec::Code(spec) => {
                let sources = sources_read(self.corpus, inputs.sample.map(|(_, sample)| sample));
                let matcher = Matcher::new(&self.method.matching);
                let pins = (&self.method.prompting, &matcher);
                let pass = code::Pass::new(pins, at, spec, self.corpus, self.world);
                let (coded, rows) = pass.read(&sources, &mut closing).await?;
                coding = Some(rows);
                Product::Quotes(coded)
            }
            Spec::Compute(spec) => {
                let Inputs { coding, sample, .. } = inputs;
                let inputs = compute::Inputs { corpus: self.corpus, coding, sample };
                Product::Table(compute::table(spec, inputs)?)
            }
            Spec::Judge(spec) => Product::Judgement(judge::judgement(spec, &inputs.tables)),
        };
        closing.finish(self.world, None).await?;

        let mut tape = Tape::new(result);
        tape.put(Record::Result {
            facts: ResultProduced { step: at, inputs: inputs.positions },
            body: Box::new(Named { name: step.output().into(), result: product.clone() }),
        })?;
        let position = tape.finish(self.world, None).await?[0];
        self.made[index] = Some(Made { position, product, coding });
        Ok(())
    }

    /// What a step made, once it is done.
    pub fn product(&self, index: usize) -> Option<&Product> {
        self.made.get(index)?.as_ref().map(|made| &made.product)
    }

    fn inputs(&self, index: usize) -> Option<Inputs<'_>> {
        let mut inputs = Inputs::default();
        for &earlier in &self.plan.inputs[index] {
            let made = self.made[earlier].as_ref()?;
            inputs.positions.push(made.position);
            match (&self.method.workflow.steps[earlier].spec, &made.product, &made.coding) {
                (Spec::Sample(spec), Product::SourceSet(sample), _) => {
                    inputs.sample = Some((spec, sample));
                }
                (Spec::Code(spec), _, Some(coding)) => inputs.coding = Some((spec, coding)),
                (_, Product::Table(table), _) => inputs.tables.push(table),
                _ => {}
            }
        }
        Some(inputs)
    }
}
