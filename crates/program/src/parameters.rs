//! Holds a launch against its kernel's signature.

use ventus_compiler::signature::{Parameter, Passing, Signature};

use crate::argument::{Argument, Pointee};
use crate::element::Element;
use crate::grid::Grid;

/// `pointee_at` describes the buffer at an address.
pub fn check(signature: &Signature, arguments: &[Argument], pointee_at: impl Fn(u32) -> Pointee) -> Result<(), String> {
    let element_at = |address| pointee_at(address).element;
    let is_packed = |address| pointee_at(address).is_packed;
    let parameters = &signature.parameters;
    if arguments.len() != parameters.len() {
        let missing = parameters.get(arguments.len()).map(|next| format!("; the next is `{next}`")).unwrap_or_default();
        return Err(format!("takes {} arguments {signature}, not {}{missing}", parameters.len(), arguments.len()));
    }
    for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
        let own = element_of(parameter);
        let suits = |given: Option<Element>| own.zip(given).is_none_or(|(own, given)| own.takes(given));
        let given = match (parameter.passing, argument) {
            (Passing::Value, Argument::Value(bytes, element)) if bytes.len() == parameter.bytes && suits(*element) => {
                continue;
            }
            // NumPy packs fields by default, and the kernel would then read most of them from the wrong place.
            (Passing::Buffer, &Argument::Pointer(address)) if own.is_none() && is_packed(address) => {
                "a structured array whose fields lack C's padding; make its dtype with `align=True`, or for a packed \
                 struct save it as .bin with `tofile`"
                    .to_owned()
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
        _ if !divides && !signature.allows_partial_groups => {
            Err(format!("requires the local size {x},{y},{z}, which does not divide the global size"))
        }
        _ if !is_in_limit => Err(format!("requires the local size {x},{y},{z}, which is over the limit")),
        _ => Ok(Grid { local: Some(required), ..grid }),
    }
}
