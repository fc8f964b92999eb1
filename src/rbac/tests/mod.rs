mod causes;
mod excess;
mod grants;
mod lint;
mod risk;
mod synthesize;
