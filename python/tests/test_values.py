"""Python's numbers take their parameters' types."""

import numpy as np
import pytest

import ventus_emu

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}
TYPES |= {"ulong": "u8", "half": "f2", "float": "f4", "double": "f8"}
INTEGERS = [name for name, code in TYPES.items() if code[0] != "f"]


@pytest.fixture(scope="module")
def program():
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    for name in [*TYPES, "float3", "int4"]:
        source += f"kernel void keep_{name}({name} value, global {name} *out) {{ *out = value; }}\n"
    source += """typedef struct { char tag; float scale; } Pair;
        kernel void keep_pair(Pair value, global float *out) { *out = value.tag * value.scale; }
        enum Colour { RED, GREEN };
        kernel void keep_enum(enum Colour value, global int *out) { *out = value; }
        kernel void is_null(global int *maybe, global int *out) { *out = maybe == 0; }
        kernel void reverse(global int *data, local int *scratch) {
            scratch[get_local_id(0)] = data[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
        }"""
    return ventus_emu.Device(mode="functional").build(source)


def kept(program, name, value, dtype=None, count=1):
    out = np.zeros(count, dtype or TYPES[name])
    program[f"keep_{name}"]((1,), None, value, out)
    return out[0] if count == 1 else out.tolist()


@pytest.mark.parametrize("name", INTEGERS)
def test_an_integer_must_lie_in_its_types_range(program, name):
    limits = np.iinfo(TYPES[name])
    for value in [limits.min, limits.max, np.int64(7), np.uint8(7), np.array(7), True, np.True_]:
        assert kept(program, name, value) == value
    for value in [limits.min - 1, limits.max + 1, 1 << 200]:
        with pytest.raises(OverflowError, match=rf"`value` \({name}\)"):
            kept(program, name, value)


@pytest.mark.parametrize("name", ["half", "float", "double"])
def test_a_float_is_rounded_as_numpy_rounds_it(program, name):
    cast = np.dtype(TYPES[name]).type
    for value in [0.1, -3, 1e-7, np.float32(0.3), np.float16(0.3), float("inf"), 2049.0000001]:
        assert kept(program, name, value) == cast(value)
    assert np.isnan(kept(program, name, float("nan")))
    with pytest.raises(OverflowError, match="`value`"):
        kept(program, name, {"half": 1e5, "float": 1e39, "double": 10**400}[name])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("int", 2.0),
        ("int", np.float32(2)),
        ("int", "2"),
        ("int", None),
        ("float", 1j),
        ("float", np.complex64(1)),
        ("float", np.ones(1, np.float32)),
        ("float", [1.0]),
        ("float", np.timedelta64(1, "ns")),
    ],
    ids=repr,
)
def test_a_value_of_another_kind_is_refused(program, name, value):
    with pytest.raises(TypeError, match="`value`"):
        kept(program, name, value)


def test_a_vector_takes_any_sequence_of_its_length(program):
    assert kept(program, "float3", (1, 2.5, 3), "f4", 4)[:3] == [1, 2.5, 3]
    assert kept(program, "int4", np.arange(4), "i4", 4) == [0, 1, 2, 3]
    assert kept(program, "int4", np.array((1, 2, 3, 4), "i4,i4,i4,i4"), "i4", 4) == [1, 2, 3, 4]
    for wrong in [(1, 2, 3), 1, "1234"]:
        with pytest.raises(TypeError, match=r"`value` .* 4 numbers"):
            kept(program, "int4", wrong, "i4", 4)


def test_a_struct_takes_one_element_of_a_structured_array(program):
    pairs = np.array([(3, 1.5)], np.dtype("i1,f4", align=True))
    for value in [pairs[0], pairs, pairs.tobytes()]:
        assert kept(program, "pair", value, "f4") == 4.5
    with pytest.raises(TypeError, match=r"`value` .* 8 bytes, not 5"):
        kept(program, "pair", pairs.astype("i1,f4")[0], "f4")
    with pytest.raises(TypeError, match=r"`value` .*float32 at byte 4"):
        kept(program, "pair", np.zeros(1, np.dtype("i1,i4", align=True)), "f4")


def test_an_enum_takes_an_integer(program):
    assert kept(program, "enum", 1, "i4") == 1


def test_none_is_a_null_pointer(program):
    out = np.zeros(1, np.int32)
    program["is_null"]((1,), None, None, out)
    assert out[0] == 1


def test_a_local_pointer_takes_a_size(program):
    data = np.arange(128, dtype=np.int32)
    program["reverse"]((128,), (64,), data, ventus_emu.Local(256))
    assert data.tolist() == [*range(63, -1, -1), *range(127, 63, -1)]
    with pytest.raises(TypeError, match=r"`scratch` .*Local"):
        program["reverse"]((128,), (64,), data, 256)


def test_a_missing_argument_shows_the_signature(program):
    with pytest.raises(TypeError, match=r"takes 2 arguments \(int value, global int\* out\), not 1"):
        program["keep_int"]((1,), None, 1)
