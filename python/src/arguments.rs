//! Holds Python's values against a kernel's parameters, and takes arrays to the device and back.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use ventus_compiler::signature::{Parameter, Passing};
use ventus_device::{Argument, Call, Device, raw};
use ventus_program::Kernel;

use crate::array::{self, Array, Memory, Plain, as_array, is_writable};
use crate::buffer::Buffer;
use crate::dtype::Item;
use crate::errors::OrRaise;
use crate::values::{is_numpy_scalar, value_bytes, wrong_type};

/// The argument for a `local` pointer. Each work-group gets this many bytes of its own.
#[pyclass(frozen, module = "ventus_emu")]
pub struct Local {
    /// The size in bytes.
    #[pyo3(get)]
    nbytes: u32,
}

#[pymethods]
impl Local {
    #[new]
    fn new(nbytes: u32) -> PyResult<Self> {
        if nbytes == 0 { Err(PyValueError::new_err("a local buffer cannot be empty")) } else { Ok(Self { nbytes }) }
    }

    fn __repr__(&self) -> String {
        format!("Local({})", self.nbytes)
    }
}

/// The arguments of one launch.
pub struct Arguments<'a, 'py> {
    kernel: &'a Kernel,
    given: Vec<Given>,
    /// An array that is given twice is here once, so that both pointers reach the same memory.
    arrays: Vec<HostArray<'py>>,
}

enum Given {
    Ready(Argument),
    Buffer(Memory),
    /// This is an index into the arrays.
    Array(usize),
}

struct HostArray<'py> {
    original: Array<'py>,
    plain: Plain<'py>,
    /// The index of the first parameter that takes it.
    parameter: usize,
    may_be_output: bool,
    memory: Option<Memory>,
}

impl<'a, 'py> Arguments<'a, 'py> {
    pub fn new(kernel: &'a Kernel, values: &Bound<'py, PyTuple>) -> PyResult<Self> {
        if let Some(signature) = kernel.signature.as_ref().filter(|it| it.parameters.len() != values.len()) {
            let (name, wanted, given) = (&kernel.name, signature.parameters.len(), values.len());
            let why = format!("after its two sizes, `{name}` takes {wanted} arguments {signature}, not {given}");
            return Err(PyTypeError::new_err(why));
        }
        let mut arguments = Self { kernel, given: Vec::with_capacity(values.len()), arrays: Vec::new() };
        for (index, value) in values.iter().enumerate() {
            let given = arguments.convert(index, &value).map_err(|error| arguments.at(index, error, value.py()))?;
            arguments.given.push(given);
        }
        arguments.check_overlaps()?;
        Ok(arguments)
    }

    fn parameter(&self, index: usize) -> Option<&'a Parameter> {
        self.kernel.signature.as_ref().map(|signature| &signature.parameters[index])
    }

    fn name(&self, index: usize) -> String {
        self.parameter(index).map_or_else(|| format!("argument {index}"), |it| format!("`{}` ({})", it.name, it.r#type))
    }

    /// Puts the parameter's name in front of an exception's message.
    fn at(&self, index: usize, error: PyErr, py: Python) -> PyErr {
        let message = format!("{} of `{}`: {}", self.name(index), self.kernel.name, error.value(py));
        PyErr::from_type(error.get_type(py), message)
    }

    fn convert(&mut self, index: usize, value: &Bound<'py, PyAny>) -> PyResult<Given> {
        let Some(parameter) = self.parameter(index) else { return self.convert_without_type(index, value) };
        match parameter.passing {
            Passing::Value => Ok(Given::Ready(Argument::bytes(&value_bytes(value, parameter)?))),
            Passing::Local => local(value).ok_or_else(|| wrong_type("a ventus_emu.Local", value)),
            Passing::Buffer => {
                self.pointer(index, value)?.ok_or_else(|| wrong_type("a NumPy array, a Buffer or None", value))
            }
        }
    }

    /// An ELF file from assembly or from upstream's compiler does not say what its kernels take.
    fn convert_without_type(&mut self, index: usize, value: &Bound<'py, PyAny>) -> PyResult<Given> {
        if let Some(given) = self.pointer(index, value)?.or_else(|| local(value)) {
            Ok(given)
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Ok(Given::Ready(Argument::bytes(bytes.as_bytes())))
        } else if is_numpy_scalar(value) {
            Ok(Given::Ready(Plain::of(&as_array(value)?)?.with_bytes(Argument::bytes)))
        } else {
            Err(wrong_type("a value with a type, such as numpy.float32(2), since the file gives it none", value))
        }
    }

    /// Returns `None` for a value that is no kind of pointer.
    fn pointer(&mut self, index: usize, value: &Bound<'py, PyAny>) -> PyResult<Option<Given>> {
        if let Ok(array) = value.cast::<PyUntypedArray>() {
            self.add_array(index, array).map(|position| Some(Given::Array(position)))
        } else if let Ok(buffer) = value.cast::<Buffer>() {
            let Buffer { item, extents, dtype, memory, .. } = buffer.get();
            self.check_type(index, item, extents, dtype.bind(value.py()))?;
            Ok(Some(Given::Buffer(*memory)))
        } else {
            Ok(value.is_none().then(|| Given::Ready(Argument::null())))
        }
    }

    fn check_type(&self, index: usize, item: &Item, shape: &[usize], dtype: &Bound<PyAny>) -> PyResult<()> {
        let checked = self.parameter(index).map_or(Ok(()), |parameter| item.check_for_pointer(shape, parameter));
        checked.map_err(|why| PyTypeError::new_err(format!("the array of {dtype} does not suit it: {why}")))
    }

    fn add_array(&mut self, index: usize, array: &Array<'py>) -> PyResult<usize> {
        let known = self.arrays.iter().position(|other| array::is_same_view(&other.original, array));
        let position = known.unwrap_or(self.arrays.len());
        if known.is_none() {
            let (original, plain) = (array.clone(), Plain::of(array)?);
            self.arrays.push(HostArray { original, plain, parameter: index, may_be_output: false, memory: None });
        }
        self.check_type(index, &self.arrays[position].plain.item, array.shape(), &array.dtype())?;
        let target = self.parameter(index).and_then(|parameter| parameter.target);
        if target.is_some_and(|target| !target.is_input) {
            let why = "and the kernel may write it; give a copy, or declare the pointer `const`";
            if !is_writable(array) {
                return Err(PyValueError::new_err(format!("the array is read-only, {why}")));
            } else if array::repeats_elements(array) {
                return Err(PyValueError::new_err(format!("the array is a broadcast, {why}")));
            }
        }
        if is_writable(array) && target.is_none_or(|target| !target.is_input) {
            let known = &mut self.arrays[position];
            // The view that was given first may be a read-only one.
            if !is_writable(&known.original) {
                (known.original, known.plain) = (array.clone(), Plain::of(array)?);
            }
            known.may_be_output = true;
        }
        Ok(position)
    }

    /// Each array gets memory of its own on the device, so a store to one would not show in another.
    fn check_overlaps(&self) -> PyResult<()> {
        for (position, later) in self.arrays.iter().enumerate() {
            for earlier in self.arrays[..position].iter().filter(|it| it.may_be_output || later.may_be_output) {
                if array::shares_memory(&earlier.original, &later.original)? {
                    let (first, second) = (self.name(earlier.parameter), self.name(later.parameter));
                    let why = "are different views of the same memory, and the kernel may write it; give a copy of one";
                    return Err(PyValueError::new_err(format!("{first} and {second} of `{}` {why}", self.kernel.name)));
                }
            }
        }
        Ok(())
    }

    /// Copies the arrays to the device, and adds every argument to the call. [`Self::free`] must follow.
    pub fn upload(&mut self, py: Python, device: &mut Device, mut call: Call) -> PyResult<Call> {
        for position in 0..self.arrays.len() {
            let index = self.arrays[position].parameter;
            let name = self.parameter(index).map_or_else(|| format!("arg{index}"), |it| format!("`{}`", it.name));
            let array = &mut self.arrays[position];
            let memory = raw::allocate_named(device, &name, array.plain.byte_count()).or_raise()?;
            array.plain.copy_to(device, *array.memory.insert(memory))?;
        }
        for (index, given) in self.given.iter().enumerate() {
            call = match *given {
                Given::Ready(ref argument) => call.arg(argument.clone()),
                Given::Array(position) => call.arg(self.arrays[position].memory()),
                Given::Buffer(memory) => {
                    // Reading nothing shows whether the buffer is still there, and is this device's.
                    device.read_into(memory, 0, &mut []).or_raise().map_err(|error| self.at(index, error, py))?;
                    call.arg(memory)
                }
            };
        }
        Ok(call)
    }

    /// Updates the arrays, or none of them.
    pub fn download(&self, device: &Device) -> PyResult<()> {
        let mut changed = Vec::new();
        for array in &self.arrays {
            let py = array.original.py();
            if array.plain.byte_count() != array.memory().len() {
                return Err(self.at(array.parameter, PyValueError::new_err("the array was resized meanwhile"), py));
            }
            // A cast can take `const` away, so inputs are compared too.
            if array.may_be_output && is_writable(&array.original) || array.has_changed(device)? {
                if !is_writable(&array.original) {
                    let why = PyValueError::new_err("the array is read-only, and the kernel wrote it");
                    return Err(self.at(array.parameter, why, py));
                }
                changed.push(array);
            }
        }
        for array in changed {
            array.plain.copy_from(device, array.memory())?;
            if !array.plain.array().is(&array.original) {
                array.original.py().import("numpy")?.call_method1("copyto", (&array.original, array.plain.array()))?;
            }
        }
        Ok(())
    }

    pub fn free(&mut self, device: &mut Device) -> PyResult<()> {
        self.arrays.iter_mut().filter_map(|array| array.memory.take()).try_for_each(|it| device.free(it)).or_raise()
    }
}

impl HostArray<'_> {
    fn memory(&self) -> Memory {
        self.memory.expect("the array has been uploaded")
    }

    fn has_changed(&self, device: &Device) -> PyResult<bool> {
        self.plain.with_bytes(|bytes| raw::differs(device, self.memory().address(), bytes)).or_raise()
    }
}

fn local(value: &Bound<PyAny>) -> Option<Given> {
    Some(Given::Ready(Argument::local(value.cast::<Local>().ok()?.get().nbytes)))
}
