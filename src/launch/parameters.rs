//! Holds a launch against its kernel's signature.

use super::argument::Argument;
use super::element::{Element, Kind};
use super::grid::Grid;
use crate::compiler::signature::{Parameter, Passing, Signature};

/// `element_at` gives the type of the buffer at an address, if its file had one.
pub fn check(
    signature: &Signature,
    arguments: &[Argument],
    element_at: impl Fn(u32) -> Option<Element>,
) -> Result<(), String> {
    let parameters = &signature.parameters;
    if arguments.len() != parameters.len() {
        let missing = parameters.get(arguments.len()).map(|next| format!("; the next is `{next}`")).unwrap_or_default();
        return Err(format!("takes {} arguments {signature}, not {}{missing}", parameters.len(), arguments.len()));
    }
    for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
        let own = element_of(parameter);
        let suits = |given: Option<Element>| own.zip(given).is_none_or(|(own, given)| takes(own, given));
        let given = match (parameter.passing, argument) {
            (Passing::Value, Argument::Value(bytes, element)) if bytes.len() == parameter.bytes && suits(*element) => {
                continue;
            }
            (Passing::Buffer, &Argument::Pointer(address)) if suits(element_at(address)) => continue,
            (Passing::Local, Argument::Local(_)) => continue,
            (_, Argument::Value(bytes, Some(element))) if bytes.len() > element.bytes => {
                format!("a vector of {element}")
            }
            (_, Argument::Value(_, Some(element))) => format!("one {element}"),
            (_, Argument::Value(bytes, None)) => format!("{} bytes", bytes.len()),
            (_, Argument::Pointer(0)) => "null".to_owned(),
            (_, &Argument::Pointer(address)) => {
                element_at(address).map_or("a buffer".to_owned(), |it| format!("a buffer of {it}"))
            }
            (_, Argument::Local(_)) => "a local buffer".to_owned(),
        };
        return Err(format!("has `{parameter}` as parameter {index}, which takes {}, not {given}", wanted(parameter)));
    }
    Ok(())
}

/// A sign changes no bits, and people are free with it. Kernels hold 16-bit floats in integers, singly or in pairs.
fn takes(own: Element, given: Element) -> bool {
    let is_float = |element: Element| element.kind == Kind::Float;
    match (own, given) {
        (_, Element::F16) if !is_float(own) => matches!(own.bytes, 2 | 4),
        (Element::F16, _) => given.bytes == 2,
        _ => own.bytes == given.bytes && is_float(own) == is_float(given),
    }
}

pub fn element_of(parameter: &Parameter) -> Option<Element> {
    parameter.element.as_ref()?.parse().ok()
}

fn wanted(parameter: &Parameter) -> String {
    match (parameter.passing, element_of(parameter)) {
        (Passing::Local, _) => "local:BYTES".to_owned(),
        (Passing::Buffer, Some(element)) => format!("a buffer of {element}"),
        (Passing::Buffer, None) => "a buffer".to_owned(),
        (Passing::Value, Some(element)) if parameter.bytes == element.bytes => format!("{element}:VALUE"),
        (Passing::Value, Some(element)) => format!("{element}:X,Y,... with a value for each component"),
        (Passing::Value, None) => format!("bytes:FILE with {} bytes", parameter.bytes),
    }
}

/// The grid with the local size that the kernel requires.
pub fn fit(signature: &Signature, grid: Grid) -> Result<Grid, String> {
    let Some(required @ [x, y, z]) = signature.local_size else { return Ok(grid) };
    let divides = grid.global.iter().zip(required).all(|(global, local)| global.is_multiple_of(local));
    let is_in_limit = super::grid::check_size(&required, super::layout::MAX_GROUP_ITEMS, "").is_ok();
    match grid.local {
        Some(local) if local != required => Err(format!("requires the local size {x},{y},{z}")),
        _ if !divides => Err(format!("requires the local size {x},{y},{z}, which does not divide the global size")),
        _ if !is_in_limit => Err(format!("requires the local size {x},{y},{z}, which is over the limit")),
        _ => Ok(Grid { local: Some(required), ..grid }),
    }
}
