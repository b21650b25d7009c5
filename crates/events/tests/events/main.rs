mod admission;
mod schemas;
