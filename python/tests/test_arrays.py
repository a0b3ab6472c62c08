"""Arrays go to a kernel and come back right, whatever their layout, or are refused by their parameter's name."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ventus_emu

NUMBER = "kernel void number(global int *out) { int i = get_global_id(0); out[i] = out[i] * 1000 + i; }"
BODIES = """
typedef struct { uchar tag; float mass; float3 place; } Body;
kernel void weigh(global Body *bodies) {
    global Body *body = &bodies[get_global_id(0)];
    body->mass = body->tag + body->place.z;
}
typedef struct __attribute__((packed)) { uchar tag; int value; } Packed;
kernel void unpack(global Packed *items) { items[get_global_id(0)].value += items[get_global_id(0)].tag; }
"""
BODY = np.dtype(
    {"names": ["tag", "mass", "place"], "formats": ["u1", "f4", ("f4", 3)], "offsets": [0, 4, 16], "itemsize": 32}
)
VIEWS = {
    "whole": lambda base: base,
    "fortran": np.asfortranarray,
    "transposed": lambda base: base.transpose(2, 0, 1),
    "strided": lambda base: base[::2, 1:, ::3],
    "reversed": lambda base: base[::-1, :, ::-1],
    "big-endian": lambda base: base.astype(">i4"),
    "unaligned": lambda base: np.frombuffer(bytearray(b"\0" + base.tobytes()), np.int32, offset=1),
    "no dimensions": lambda base: base[1, 2, 3, ...],
}


def ramp(count=64):
    return np.arange(count, dtype=np.float32)


def test_an_array_is_updated_in_place(saxpy):
    x, y = ramp(1024), ramp(1024) * 3
    launch = saxpy((1024,), (128,), x, y, 2.0)
    assert_array_equal(y, ramp(1024) * 5)
    assert_array_equal(x, ramp(1024))
    assert (launch.kernel, launch.groups, launch.local_size) == ("saxpy", (8, 1, 1), (128, 1, 1))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS.keys())
def test_a_kernel_sees_the_elements_in_c_order(device, view):
    base, expected_base = (np.arange(120, dtype=np.int32).reshape(4, 5, 6) for _ in range(2))
    array, expected = view(base), view(expected_base)
    expected[...] = expected * 1000 + np.arange(expected.size).reshape(expected.shape)
    device.build(NUMBER)["number"]((array.size,), None, array)
    assert_array_equal(array, expected)
    assert_array_equal(base, expected_base)


def test_a_read_only_or_broadcast_array_serves_as_an_input(saxpy):
    y = ramp()
    saxpy((64,), None, np.broadcast_to(np.float32(1), 64), y, 2)
    assert_array_equal(y, ramp() + 2)


def test_an_input_need_not_be_declared_const(device):
    copy = device.build("kernel void copy(global int *from, global int *to) { *to = *from; }")["copy"]
    to = np.zeros(1, np.int32)
    copy((1,), None, np.frombuffer(b"\7\0\0\0", np.int32), to)
    assert to[0] == 7


def test_a_read_only_output_is_refused_before_the_launch(device, saxpy):
    y = ramp()
    y.flags.writeable = False
    with pytest.raises(ValueError, match=r"`y` .* read-only"):
        saxpy((64,), None, ramp(), y, 0)
    assert not device.report.launches


def test_a_store_through_a_const_pointer_is_not_lost(device):
    source = "kernel void sly(global const int *data, global int *other) { *(global int *)data = *other = 5; }"
    sly, data, other = device.build(source)["sly"], np.zeros(1, np.int32), np.zeros(1, np.int32)
    with pytest.raises(ValueError, match=r"`data` .* read-only"):
        sly((1,), None, np.frombuffer(bytes(4), np.int32), other)
    assert other[0] == 0
    sly((1,), None, data, other)
    assert (data[0], other[0]) == (5, 5)


def test_one_array_for_two_parameters_is_one_buffer(device):
    source = "kernel void twice(global int *a, global int *b) { *a += 1; *b *= 10; }"
    value = np.ones((1, 1), np.int32)
    device.build(source)["twice"]((1,), None, value, value.reshape(1))
    assert value[0, 0] == 20


def test_views_that_overlap_an_output_are_refused_and_others_are_not(saxpy):
    both = ramp(128)
    with pytest.raises(ValueError, match=r"`x` .* and `y` .* same memory"):
        saxpy((64,), None, both[:64], both[1:65], 1)
    saxpy((64,), None, both[::2], both[1::2], 1)
    assert_array_equal(both[1::2], ramp(128)[::2] + ramp(128)[1::2])
    assert_array_equal(both[::2], ramp(128)[::2])


@pytest.mark.parametrize(
    "wrong",
    [np.zeros(64), np.zeros(64, np.int32), np.zeros(64, object), np.zeros(64, "f4,i4"), [0.0] * 64, 1.0, "y"],
    ids=repr,
)
def test_what_is_no_array_of_the_right_type_is_refused(saxpy, wrong):
    with pytest.raises(TypeError, match=r"`y` \(global float\*\) of `saxpy`"):
        saxpy((64,), None, ramp(), wrong, 1)


def test_complex_numbers_and_bools_suit_their_components(device):
    source = """kernel void flip(global float2 *z, global uchar *is_upper) {
        int i = get_global_id(0);
        z[i].y = -z[i].y;
        is_upper[i] = z[i].y > 0;
    }"""
    z, is_upper = np.array([1 + 2j, 3 - 4j], np.complex64), np.zeros(2, bool)
    device.build(source)["flip"]((2,), None, z, is_upper)
    assert (z.tolist(), is_upper.tolist()) == ([1 - 2j, 3 + 4j], [False, True])


def test_rows_of_three_are_not_taken_for_vectors_of_three(device):
    halve = device.build("kernel void halve(global float3 *v) { v[get_global_id(0)] /= 2; }")["halve"]
    with pytest.raises(TypeError, match=r"`v` .* room of 4"):
        halve((2,), None, np.ones((8, 3), np.float32))
    rows = np.ones((8, 4), np.float32)
    halve((8,), None, rows)
    assert_array_equal(rows[:, :3], 0.5)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("step", [1, 2])
def test_a_structured_array_suits_a_struct_pointer(device, order, step):
    bodies = np.zeros(8 * step, BODY.newbyteorder(order))[::step]
    bodies["tag"], bodies["place"] = range(8), ramp(24).reshape(8, 3)
    device.build(BODIES)["weigh"]((8,), None, bodies)
    assert_array_equal(bodies["mass"], np.arange(8) + ramp(24)[2::3])


@pytest.mark.parametrize(
    ("dtype", "why"),
    [
        ([("tag", "u1"), ("mass", "f4"), ("place", "f4", 4)], "align=True"),
        (np.dtype([("tag", "u1"), ("mass", "f4"), ("place", "f4", 3)], align=True), "32 bytes, not 20"),
        (np.dtype("f4,i4,2f4,4f4"), "float32 at byte 4, and the dtype has int32"),
        (np.dtype("2u2,f4,2f4,2f8"), "float32 at byte 16, and the dtype has float64"),
        (np.int32, "holds no int32"),
    ],
)
def test_a_dtype_with_another_layout_than_the_struct_is_refused(device, dtype, why):
    with pytest.raises(TypeError, match=f"`bodies` .*{why}"):
        device.build(BODIES)["weigh"]((1,), None, np.zeros(8, dtype))


def test_a_union_takes_any_of_its_members(device):
    source = """typedef struct { union { int bits; float value; }; float twice; } Pair;
        kernel void twice(global Pair *pairs) { pairs[get_global_id(0)].twice = 2 * pairs[get_global_id(0)].value; }"""
    pairs = np.ones(2, "f4,f4")
    device.build(source)["twice"]((2,), None, pairs)
    assert pairs.tolist() == [(1, 2), (1, 2)]


def test_a_packed_dtype_suits_a_packed_struct(device):
    items = np.array([(1, 10), (2, 20), (3, 30)], [("tag", "u1"), ("value", "i4")])
    device.build(BODIES)["unpack"]((3,), None, items)
    assert items["value"].tolist() == [11, 22, 33]


def test_numpys_default_integers_are_not_taken_for_atomic_ints(device):
    program = device.build("kernel void add(global atomic_int *total) { atomic_fetch_add(total, 1); }", "-cl-std=CL2.0")
    with pytest.raises(TypeError, match="`total`"):
        program["add"]((32,), None, np.zeros(1, np.int64))


def test_a_buffer_stays_on_the_device(device, saxpy):
    x, y = device.buffer(np.asfortranarray(ramp().reshape(8, 8))), device.zeros((8, 8), np.float32)
    for _ in range(3):
        saxpy((64,), None, x, y, 1)
    assert_array_equal(y.read(), 3 * ramp().reshape(8, 8))
    y.write(1)
    saxpy((64,), None, x, y, 1)
    assert_array_equal(np.asarray(y), 1 + ramp().reshape(8, 8))
    assert (y.shape, y.dtype, y.nbytes) == ((8, 8), np.float32, 256)


def test_a_buffer_that_is_freed_foreign_or_of_the_wrong_type_is_refused(device, saxpy):
    freed = device.buffer(ramp())
    freed.free()
    with pytest.raises(ventus_emu.InputError, match=r"`y` .*freed"):
        saxpy((64,), None, ramp(), freed, 1)
    with pytest.raises(ventus_emu.InputError, match=r"`y` .*another device"):
        saxpy((64,), None, ramp(), ventus_emu.Device().buffer(ramp()), 1)
    with pytest.raises(TypeError, match="`y`"):
        saxpy((64,), None, ramp(), device.zeros(64, np.float64), 1)


def test_the_memory_of_a_dropped_buffer_is_used_again(device):
    for _ in range(8):
        large = device.zeros(1 << 30, np.uint8)
        with pytest.raises(MemoryError):
            device.zeros(1 << 30, np.uint8)
        del large
