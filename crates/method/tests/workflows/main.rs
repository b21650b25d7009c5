//! The workflow language, its checker, and the steps that need no reading.

mod counting;
mod drawing;
mod fixture;
mod judging;
mod reading;
mod reference;
mod refusals;
mod schemas;
mod staleness;
