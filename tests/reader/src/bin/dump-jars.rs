//! Shows every call, election, grant and loss that the reader sees in jars, each with its call path.

use std::error::Error;

use reader::analysis::java::{self, ClassPath};
use reader::show;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let Some((main, jars)) = arguments.split_first() else {
        return Err("usage: dump-jars MAIN_CLASS|- JAR...".into());
    };
    let main = Some(main.as_str()).filter(|name| *name != "-");
    let mut class_path = ClassPath::new(main);
    for (rank, jar) in jars.iter().enumerate() {
        class_path.add_jar(jar, &std::fs::read(jar)?, rank)?;
    }
    let program = java::read(&class_path, main)?;
    println!("{}", show::program(&program).join("\n"));
    for call in &program.calls {
        let steps = program.path(call.source.frame).into_iter().map(|step| show::short(&step.place));
        println!("path of {}: {}", show::request(call), Vec::from_iter(steps).join(" "));
    }
    Ok(())
}
