"""Vector functions: registers, masks, and loops that run all of their trips at once."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascir_dump.errors import KernelFaultError
from tests.engines.cpp.snippets import TYPES, in_ub, numbers

A, B = numbers(192), numbers(192, seed=1)
ZEROS = np.zeros(192, np.float32)


def vector_function(body, marker="__simd_vf__", **arrays):
    """`M::` stands for the namespace. `r`, `s` and `u` are registers of floats, `all` and `m` masks."""
    pointers = {name: f"__local_mem__ {TYPES[x.dtype]} *" for name, x in arrays.items()}
    text = f"""inline {marker} void VFCallnode({", ".join(type_ + name for name, type_ in pointers.items())})
{{
  M::RegTensor<float> r; M::RegTensor<float> s; M::RegTensor<float> u; M::MaskReg m;
  M::MaskReg all = M::CreateMask<float, M::MaskPattern::ALL>();
  {body}
}}
"""
    call = ", ".join(f"({type_}){name}[0].GetPhyAddr()" for name, type_ in pointers.items())
    return in_ub(f"VFCallnode({call});", "3510", text.replace("M::", "AscendC::MicroAPI::"), **arrays)["d"]


def over(count, body, lanes="float"):
    return f"""uint32_t left = {count}; uint16_t lanes = 256 / sizeof({lanes}); uint16_t n = (left + lanes - 1) / lanes;
  for (uint16_t i = 0; i < n; i++) {{
    m = M::UpdateMask<{lanes}>(left);
    {body}
  }}"""


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("M::Sub(u, r, s, m);", A - B),
        ("M::Div<float, &high_precision_div_mode>(u, r, s, m);", A / B),
        ("M::Maxs(u, r, 1.0f, m);", np.maximum(A, 1)),
        ("M::LeakyRelu(u, r, (float)0.125000, m);", np.where(A < 0, A / 8, A)),
        ("M::MaskReg p; M::Compare<float, CMPMODE::GT>(p, r, s, m); M::Select(u, r, s, p);", np.maximum(A, B)),
        ("M::MaskReg p; M::Compares<float, CMPMODE::LT>(p, r, 0.0f, m); M::Neg(u, r, p);", np.maximum(-A, 0)),
        ("M::Duplicate(u, r, m);", A[::64].repeat(64)),
        ("M::LoadAlign<float, M::LoadDist::DIST_BRC_B32>(u, a + i);", A[:3].repeat(64)),
    ],
    ids=range(8),
)
def test_lanes_and_the_masked_tail(calls, expected):
    body = (
        f"M::LoadAlign(r, a + i * lanes); M::LoadAlign(s, b + i * lanes); {calls} M::StoreAlign(d + i * lanes, u, m);"
    )
    left = vector_function(over(150, body), d=ZEROS, a=A, b=B)
    assert_array_equal(left, np.where(np.arange(192) < 150, expected, 0))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_arange_counts_on_from_trip_to_trip(dtype):
    name = TYPES[np.dtype(dtype)]
    calls = f"Reg::Arange(n0, static_cast<{name}>(5 + i * lanes)); Reg::Muls(n0, n0, 3, m);"
    body = f"M::RegTensor<{name}> n0; " + over(150, f"{calls} M::StoreAlign(d + i * lanes, n0, m);", name)
    assert_array_equal(vector_function(body, d=np.zeros(192, dtype))[:150], 3 * (5 + np.arange(150)))


def test_the_spellings_of_release_8_5():
    body = over(192, "M::DataCopy(r, a + i * lanes); M::Abs(s, r, m); M::DataCopy(d + i * lanes, s, m);")
    assert_array_equal(vector_function(f"__VEC_SCOPE__ {{ {body} }}", "__aicore__", d=ZEROS, a=A), abs(A))


def test_narrow_types_are_spread_out_and_packed_again():
    body = """M::RegTensor<half> h; M::LoadAlign<half, M::LoadDist::DIST_UNPACK_B16>(h, a + i * lanes);
        M::Cast<float, half, cast_trait_bf16_2_float>(r, h, m); M::Muls(s, r, 3.0f, m);
        M::RegTensor<int16_t> w; M::Cast<int16_t, float, cast_trait_any>(w, s, m);
        M::StoreAlign<int16_t, M::StoreDist::DIST_PACK_B32>(d + i * lanes, w, m);"""
    halves = A.astype(np.float16)
    left = vector_function(over(192, body), d=ZEROS.astype(np.int16), a=halves)
    assert_array_equal(left, np.trunc(halves.astype(np.float32) * 3))


def test_bytes_to_64_bits_and_back():
    body = """M::RegTensor<uint8_t> x; M::RegTensor<uint8_t> y; M::RegTensor<uint8_t> z;
        M::MaskReg p; M::MaskReg half_m;
        M::LoadAlign<uint8_t, M::LoadDist::DIST_UNPACK4_B8>(x, a + i * lanes);
        M::UnPack<uint64_t, uint32_t>((M::RegTensor<uint64_t>&)x, (M::RegTensor<uint32_t>&)x);
        M::CompareScalar<uint8_t, CMPMODE::GT>(p, x, static_cast<uint8_t>(100), m); M::Duplicate(y, 1, p);
        M::Pack<uint32_t, uint64_t>((M::RegTensor<uint32_t>&)z, (M::RegTensor<uint64_t>&)y); M::MaskPack(half_m, m);
        M::StoreAlign<uint8_t, M::StoreDist::DIST_PACK4_B32>(d + i * lanes, z, half_m);"""
    a = np.arange(96, 192, dtype=np.uint8)
    assert_array_equal(vector_function(over(70, body, "int64_t"), d=a * 0, a=a), (a > 100) & (a < 166))


def test_the_first_element_goes_anywhere():
    body = "M::LoadAlign(r, a); M::StoreAlign<float, M::StoreDist::DIST_FIRST_ELEMENT_B32>(d + 3, r, m);"
    assert_array_equal(vector_function(body, d=ZEROS[:8], a=A), [0, 0, 0, A[0], 0, 0, 0, 0])


ROW = over(20, "M::LoadAlign(r, a + row * 32 + i * lanes); M::StoreAlign(d + row * 24 + i * lanes, r, m);")


def test_rows_closer_than_a_register_do_not_disturb_each_other():
    body = f"uint16_t rows = 6; for (uint16_t row = 0; row < rows; row++) {{ {ROW} }}"
    left = vector_function(body, d=ZEROS[:144], a=A).reshape(6, 24)
    assert_array_equal(left, np.pad(A.reshape(6, 32)[:, :20], ((0, 0), (0, 4))))


def test_a_loop_that_divides_its_index_runs_trip_by_trip():
    loop = over(192, "M::LoadAlign(r, a + i / 2 * lanes); M::StoreAlign(d + i * lanes, r, m);")
    assert_array_equal(vector_function(loop, d=ZEROS[:192], a=A), A.reshape(3, 64)[[0, 0, 1]].ravel())


def test_a_counter_that_is_not_reset_runs_out():
    start, loop = ROW.split("\n", 1)
    body = f"uint16_t rows = 6; {start} for (uint16_t row = 0; row < rows; row++) {{ {loop} }}"
    assert np.count_nonzero(vector_function(body, d=ZEROS[:144], a=A)) == 20


def test_a_trip_sees_what_the_last_has_left_in_a_register():
    loop = over(192, "M::LoadAlign(r, a + i * lanes); M::Add(s, s, r, m);")
    left = vector_function(f"M::Duplicate(s, 0.0f, all); {loop} M::StoreAlign(d, s, all);", d=ZEROS[:64], a=A)
    assert_array_equal(left, A[:64] + A[64:128] + A[128:])


def test_a_cast_that_widens_in_place_overwrites_what_later_trips_load():
    body = """M::RegTensor<half> h; M::LoadAlign<half, M::LoadDist::DIST_UNPACK_B16>(h, narrow + i * lanes);
        M::Cast<float, half, cast_trait_any>(r, h, m); M::StoreAlign(d + i * lanes, r, m);"""
    halves = np.resize(A.astype(np.float16), 384)
    alias = "__local_mem__ half *narrow = (__local_mem__ half *)d;"
    left = vector_function(alias + over(192, body), d=halves.view(np.float32))
    assert_array_equal(left[:64], halves[:64])
    assert_array_equal(left[64:128], left[:64].view(np.float16)[64:])


def test_after_a_loop_a_register_holds_the_last_trip():
    loop = over(192, "M::LoadAlign(r, a + i * lanes);")
    assert_array_equal(vector_function(f"{loop} M::StoreAlign(d, r, all);", d=ZEROS[:64], a=A), A[128:])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("M::LoadAlign(r, a + i * 4);", "loads a register at byte 16"),
        ("M::StoreAlign(d + i * 4, r, m);", "stores a register at byte 16"),
        ("M::StoreAlign(d + i * 128, r, m);", "writes 512 B beyond the end"),
    ],
)
def test_faults(body, words):
    with pytest.raises(KernelFaultError, match=words):
        vector_function(over(192, body), d=ZEROS, a=A)
