//! Shows what the reader sees in a Go executable, to find out why a call was missed.

use std::error::Error;
use std::fmt::Write;

use reader::analysis::go::executable::{Executable, FunctionId};
use reader::analysis::go::flow::{ContextId, Guard, Made, Site};
use reader::analysis::go::isa::Op;
use reader::analysis::go::models::Analysis;
use reader::show;

const USAGE: &str = "usage: dump EXECUTABLE [WHAT]

Without WHAT    every call, election, grant and loss
NAME            the functions whose names contain it: how each is treated, and its contexts with their callers
#NUMBER         one context: its blocks, with the values and the guard at each operation
@NUMBER         one object: where it is allocated, where it escapes, and what its fields hold
escapes         the program's own structs that escape, and where
work            the functions that are run most";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let Some(path) = arguments.first() else { return Err(USAGE.into()) };
    let bytes = std::fs::read(path)?;
    let executable = Executable::open(&bytes)?;
    let mut analysis = Analysis::run(&executable)?;
    let mut out = String::new();
    if arguments.len() == 1 {
        out = show::program(&analysis.summarise()).join("\n");
    }
    for what in &arguments[1..] {
        match (what.as_str(), what.get(1..).and_then(|number| number.parse().ok())) {
            ("escapes", _) => escapes(&mut analysis, &mut out)?,
            ("work", _) => work(&analysis, &mut out)?,
            (_, Some(number)) if what.starts_with('#') => {
                context(&mut analysis, ContextId(number), &mut out)?
            }
            (_, Some(number)) if what.starts_with('@') => object(&analysis, number, &mut out)?,
            (name, _) => {
                for id in executable.functions().filter(|id| executable.function(*id).name().contains(name)) {
                    function(&mut analysis, id, &mut out)?;
                }
            }
        }
    }
    println!("{out}");
    Ok(())
}

fn function(analysis: &mut Analysis, id: FunctionId, out: &mut String) -> std::fmt::Result {
    let Analysis { interpreter, graph, reach, .. } = analysis;
    let machine = &mut interpreter.machine;
    writeln!(out, "{}: {:?}", machine.executable.function(id).name(), machine.policy.treatment(id))?;
    for (index, context) in machine.contexts.iter().enumerate() {
        for (_, site) in context.trace.made.iter().filter(|(made, _)| *made == Made::Closure(id)) {
            writeln!(out, "  made a closure at {}", show::site(machine, *site))?;
        }
        let guard = reach.made(Made::By(ContextId(index as u32)));
        if context.function != id {
            continue;
        }
        writeln!(out, "  #{index}, run {} times, is reached{}", context.runs, show::guard(machine, guard))?;
        for (name, words) in [("takes", &context.arguments), ("gives", &context.results)] {
            let values =
                Vec::from_iter(words.registers.iter().take(9).map(|value| show::value(machine, *value)));
            writeln!(out, "    {name} {}", values.join(" "))?;
        }
        for edge in graph.edges.iter().flatten().filter(|edge| edge.callee.0 as usize == index) {
            let is_dead = reach.made(Made::By(edge.site.context)) == Guard::NEVER;
            let guard =
                if is_dead { ", which is dead".into() } else { show::guard(machine, edge.site.guard) };
            writeln!(out, "    {:?} call from {}{guard}", edge.kind, show::site(machine, edge.site))?;
        }
    }
    Ok(())
}

fn context(analysis: &mut Analysis, id: ContextId, out: &mut String) -> std::fmt::Result {
    let steps = analysis.interpreter.replay(id);
    let body = analysis.interpreter.body(analysis.interpreter.machine.function_of(id));
    let machine = &analysis.interpreter.machine;
    let function = machine.executable.function(machine.function_of(id));
    for (number, block) in body.blocks.iter().enumerate() {
        let last = |op| steps.iter().rfind(|(index, ..)| *index == op);
        let guard = last(block.ops.start).map_or(Guard::NEVER, |(_, guard, _)| *guard);
        writeln!(out, "block {number} to {:?}{}", block.exit.successors(), show::guard(machine, guard))?;
        for index in block.ops.clone() {
            let op = match body.ops[index] {
                Op::Call { target } if let Some(callee) = machine.executable.function_at(target) => {
                    format!("Call {}", machine.executable.function(callee).name())
                }
                op => format!("{op:?}").replace("Register", "r"),
            };
            let values = last(index).into_iter().flat_map(|(.., words)| words.registers.iter().take(10));
            let values = Vec::from_iter(values.map(|value| show::value(machine, *value))).join(" ");
            let (file, line) = function.line(body.pc(index));
            writeln!(out, "  {}:{line} {op} {values}", file.rsplit('/').next().unwrap_or_default())?;
        }
    }
    Ok(())
}

fn object(analysis: &Analysis, number: u32, out: &mut String) -> std::fmt::Result {
    let machine = &analysis.interpreter.machine;
    let Some((_, object)) = machine.objects.iter().nth(number as usize) else { return Ok(()) };
    let place = |site: Site| show::site(machine, site);
    writeln!(
        out,
        "@{number} {:?}, allocated at {}",
        object.role,
        object.born.map_or("no place".into(), place)
    )?;
    for (range, site) in &object.escaped {
        writeln!(out, "  {range:?} escapes at {}", place(*site))?;
    }
    for (offset, value) in object.defaults.0.iter().chain(&object.cells.0) {
        let field = object.ty.and_then(|ty| machine.types.get(ty).leaf_at(u64::try_from(*offset).ok()?));
        writeln!(
            out,
            "  {offset} {} {}",
            field.map_or("", |(field, _)| field.name),
            show::value(machine, *value)
        )?;
    }
    Ok(())
}

fn escapes(analysis: &mut Analysis, out: &mut String) -> std::fmt::Result {
    let machine = &mut analysis.interpreter.machine;
    let mut escaped = Vec::new();
    for (id, object) in machine.objects.iter() {
        let whole = object.escaped.iter().find(|(range, _)| *range == (0..i32::MAX));
        escaped.extend(object.ty.zip(whole).map(|(ty, (_, site))| (id, machine.types.get(ty), *site)));
    }
    for (id, ty, site) in escaped {
        if machine.policy.is_own(ty.package()) {
            writeln!(out, "{}@{} at {}", ty.name(), id.0, show::site(machine, site))?;
        }
    }
    Ok(())
}

fn work(analysis: &Analysis, out: &mut String) -> std::fmt::Result {
    let machine = &analysis.interpreter.machine;
    let mut totals = std::collections::BTreeMap::<FunctionId, (u32, u32)>::new();
    for context in &machine.contexts {
        let (contexts, runs) = totals.entry(context.function).or_default();
        (*contexts, *runs) = (*contexts + 1, *runs + context.runs);
    }
    let size = |id: FunctionId| machine.executable.function(id).code().len();
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(id, (_, runs))| std::cmp::Reverse(size(*id) * *runs as usize));
    let megabytes: usize =
        totals.iter().map(|(id, (_, runs))| size(*id) * *runs as usize).sum::<usize>() >> 20;
    writeln!(
        out,
        "{} functions in {} contexts, {megabytes} MB of code run, {} fuel left",
        totals.len(),
        machine.contexts.len(),
        machine.fuel_left()
    )?;
    let (questions, nodes) = machine.values.guards.size();
    writeln!(
        out,
        "{} objects, {questions} questions, {nodes} nodes of guards",
        machine.objects.iter().count()
    )?;
    let size_of =
        |cells: &[(i32, _)]| cells.iter().map(|(_, value)| machine.values.cases(*value).len()).sum::<usize>();
    let mut objects = Vec::from_iter(machine.objects.iter().map(|(id, it)| (size_of(&it.cells.0), id.0, it)));
    objects.sort_by_key(|(size, ..)| std::cmp::Reverse(*size));
    for (size, id, object) in objects.into_iter().take(8) {
        let born = object.born.map(|site| show::site(machine, site)).unwrap_or_default();
        writeln!(
            out,
            "{size} atoms in @{id} {:?} {} {born}",
            object.role,
            object.ty.map_or("", |ty| machine.types.get(ty).name())
        )?;
    }
    for (id, (contexts, runs)) in totals.into_iter().take(15) {
        writeln!(
            out,
            "{runs} runs of {contexts} contexts of {} bytes: {:.120}",
            size(id),
            machine.executable.function(id).name()
        )?;
    }
    Ok(())
}
