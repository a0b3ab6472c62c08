"""Saves what each kernel of features.cl writes on PoCL. The files beside this were made with PoCL 7.1, on its CPU device."""

from pathlib import Path

import numpy
import pyopencl as cl

folder = Path(__file__).parent
platform = next(platform for platform in cl.get_platforms() if "PoCL" in platform.version)
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
for kernel in cl.Program(context, (folder / "features.cl").read_text()).build("-cl-std=CL3.0").all_kernels():
    words = numpy.zeros(8 * 128, numpy.uint32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
    kernel(queue, (128,), (64,), buffer)
    cl.enqueue_copy(queue, words, buffer)
    numpy.save(folder / kernel.function_name, words)
