"""Tensors as people have them: each gives the same input as a plain array, or a clear refusal."""

import ctypes
import gzip
import io
import pickle
import random
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import npu_emu
from npu_emu.launch import prepare
from npu_emu.launch.file_kinds import kind_of
from npu_emu.launch.tensor_files import read_tensor, write_tensor

PLAIN = np.arange(12, dtype=np.float32).reshape(3, 4)
BF16 = PLAIN.astype(ml_dtypes.bfloat16)


def received(value, element="f32"):
    program = npu_emu.assemble(f".kernel k\n.dim n\n.in x, {element}[n, 4]\n halt\n.end")
    return prepare(program._binary, {"x": value}).inputs["x"]


def assert_same(array, wanted):
    assert (array.dtype, array.shape) == (wanted.dtype, wanted.shape)
    assert array.flags.c_contiguous
    assert array.tobytes() == wanted.tobytes()


def npy_bytes(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


class Foreign:
    """Another framework's tensor, which offers DLPack and nothing else."""

    def __init__(self, array, device=1, bfloat=False):
        self.array, self.device, self.bfloat = array, device, bfloat

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__()
        if self.bfloat:
            prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_uint8.from_address(pointer + 20).value = 4  # dtype.code = kDLBfloat
        return capsule


LAYOUTS = {
    "fortran": np.asfortranarray(PLAIN),
    "big-endian": PLAIN.astype(">f4"),
    "big-endian fortran": np.asfortranarray(PLAIN.astype(">f4")),
    "strided": np.repeat(PLAIN, 2, axis=1)[:, ::2],
    "reversed": PLAIN[::-1].copy()[::-1],
    "read-only": np.frombuffer(PLAIN.tobytes(), np.float32).reshape(3, 4),
    "unaligned": np.frombuffer(b"." + PLAIN.tobytes(), np.float32, offset=1).reshape(3, 4),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_in_memory_or_in_a_file(layout, tmp_path):
    array = LAYOUTS[layout]
    before = array.tobytes()
    np.save(tmp_path / "x.npy", array)
    np.savez_compressed(tmp_path / "x.npz", array)
    for value in (array, tmp_path / "x.npy", str(tmp_path / "x.npz")):
        assert_same(received(value), PLAIN)
    assert array.tobytes() == before


def test_bf16_from_every_source(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(BF16))
    np.savez(tmp_path / "x.npz", x=BF16)
    BF16.tofile(tmp_path / "x.bin")
    safetensors.numpy.save_file({"x": BF16}, tmp_path / "x.safetensors")
    named = npy_bytes(BF16).replace(b"'<V2'", b"'bfloat16'").replace(b"     \n", b"\n")
    (tmp_path / "named.npy").write_bytes(named)
    foreign = Foreign(BF16.view(np.uint16), bfloat=True)
    for value in (BF16, foreign, *tmp_path.iterdir()):
        assert_same(received(value, "bf16"), BF16)


def test_dlpack_shares_memory_and_takes_only_cpu_tensors():
    assert np.shares_memory(received(Foreign(PLAIN)), PLAIN)
    assert_same(received(Foreign(LAYOUTS["strided"])), PLAIN)
    with pytest.raises(npu_emu.LaunchError, match="not in the CPU's memory"):
        received(Foreign(PLAIN, device=2))


@pytest.mark.parametrize("name", ["x.npy", "x.bin", "x.npz", "x.safetensors"])
def test_a_run_keeps_its_data_when_the_file_is_saved_again(name, tmp_path):
    write_tensor(tmp_path / name, "x", PLAIN)
    array = received(tmp_path / name)
    with (tmp_path / name).open("r+b") as file:
        file.write(bytes(1000))
        file.truncate(0)
    assert_same(array, PLAIN)


def test_an_archive_gives_the_array_of_the_tensors_name_or_the_one_picked(tmp_path):
    np.savez(path := tmp_path / "data.npz", x=PLAIN, other=PLAIN + 1)
    assert_same(received(path), PLAIN)
    assert_same(received(f"{path}:other"), PLAIN + 1)
    with pytest.raises(npu_emu.LaunchError, match="has no array y; it holds x, other"):
        received(f"{path}:y")


@pytest.mark.parametrize(
    ("value", "element", "came", "fix"),
    [
        (PLAIN.astype(np.float64), "f32", "float64", "x.astype(np.float32)"),
        (PLAIN.tolist(), "f16", "float64", "x.astype(np.float16)"),
        (PLAIN.astype(np.uint32), "s32", "uint32", "x.astype(np.int32)"),
        (PLAIN, "bf16", "float32", "x.astype(ml_dtypes.bfloat16)"),
        (BF16.view(np.uint16), "bf16", "uint16", "x.view(ml_dtypes.bfloat16)"),
        (BF16, "f16", "bfloat16", "x.astype(np.float16)"),
        (BF16.view("V2"), "f16", "bfloat16", "x.view(ml_dtypes.bfloat16).astype(np.float16)"),
    ],
)
def test_another_type_is_never_converted_silently(value, element, came, fix):
    with pytest.raises(npu_emu.LaunchError) as caught:
        received(value, element)
    (finding,) = caught.value.findings
    assert finding.message.startswith(f"x must be {element}")
    assert finding.message.endswith(came)
    assert fix in finding.fix


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("x.npy", npy_bytes(np.array([{}]), allow_pickle=True), "pickled"),
        ("x.npy", pickle.dumps(PLAIN), "pickled"),
        ("x.pt", b"PK", "pickled"),
        ("x.npy", b"", "is empty"),
        ("x.npy", PLAIN.tobytes(), "lacks the header"),
        ("x.npy", npy_bytes(PLAIN)[:-1], "not a readable .npy"),
        ("x.npy", npy_bytes(PLAIN)[:20], "not a readable .npy file: EOF"),
        ("x.npy", npy_bytes(PLAIN).replace(b"(3, 4), ", b"(-3, 5),"), "not a readable .npy"),
        ("x.npy", npy_bytes(PLAIN).replace(b"Y\x01", b"Y\x09"), "format version"),
        ("x.npz", b"PK\x03\x04 and no more", "not a readable .npz"),
        ("x.csv", b"1,2,3,4,5,6,7,8\n", "np.save"),
        ("x.bin", bytes(50), "48 bytes, but"),
        ("absent.npy", None, "No such file"),
        ("", None, "Is a directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(name, data, words, tmp_path):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(npu_emu.LaunchError, match=words):
        received(tmp_path / name)


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_a_damaged_file_never_raises_anything_else(name, tmp_path):
    write_tensor(path := tmp_path / name, "x", PLAIN)
    good, rng, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(400):
        data = bytearray(good)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.unlink()
        path.write_bytes(data)
        try:
            read_tensor("x", str(path))
        except npu_emu.LaunchError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    "array", [PLAIN, BF16, PLAIN[:0], np.array(3, np.int64)], ids=["f32", "bf16", "empty", "0-d"]
)
def test_what_is_saved_is_what_numpy_would_save(array, tmp_path):
    for name in ("z.npy", "z.npz", "z.bin"):
        write_tensor(tmp_path / name, "z", array)
    assert (tmp_path / "z.npy").read_bytes() == npy_bytes(array)
    assert (tmp_path / "z.bin").read_bytes() == array.tobytes()
    with np.load(tmp_path / "z.npz") as archive:
        assert archive["z"].tobytes() == array.tobytes()


def zip_of(member):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, b"anything")
    return file.getvalue()


@pytest.mark.parametrize("name", ["x.bin", "x", "x.dat"])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (zip_of("archive/data.pkl"), "zip archive such as PyTorch saves"),
        (zip_of("xl/workbook.xml"), "zip archive with no .npy"),
        (gzip.compress(PLAIN.tobytes()), "gzip"),
        (pickle.dumps(PLAIN, 2), "pickled"),
        (pickle.dumps(PLAIN, 5), "pickled"),
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "HDF5"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "PNG"),
        (b"0.5\t1\n-2\t3e-05\n", "text table"),
        ("列一,列二\r\n1.0,2.0\r\n3.0,nan\r\n".encode("gbk"), "text table"),
        ("1.0\t2.0\r\n3.0\t4.0\r\n".encode("utf-16"), "text table"),
        (b"a,b\r1.5,n/a\r", "is text"),
        (("样本,0.25,3\n另一个,1.5,-7\n" * 12).encode("gbk"), "is text"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "is text, not f32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_refused_by_what_it_is_whatever_its_name(data, words, name, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(npu_emu.LaunchError, match=words):
        received(tmp_path / name)


def test_bytes_may_be_text_and_raw_takes_any_file(tmp_path):
    prose = b"The quick brown fox jumps over the lazy dog\n"
    (tmp_path / "book").write_bytes(prose)
    assert received(tmp_path / "book", "u8").tobytes() == prose
    (tmp_path / "x.png").write_bytes(image := b"\x89PNG\r\n\x1a\n" + bytes(8))
    assert received(f"{tmp_path}/x.png:raw").tobytes() == image


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u1", "i2", "i4", ml_dtypes.bfloat16])
def test_raw_data_is_not_taken_for_something_else(dtype):
    rng = np.random.default_rng(0)
    for size in [8, 16, 64, 2048] * 25:
        uniform = rng.random(size)
        for values in (uniform, uniform * 100, np.full(size, uniform[0] * 100), np.arange(size)):
            data = values.astype(dtype).tobytes()
            is_blank = not data.strip(b" \t\r\n,;")
            assert kind_of(data) is None or is_blank, data


@pytest.mark.parametrize(
    ("element", "text", "low", "high"),
    [("s32", "random:1..4096", 1, 4096), ("f16", "random:-8..0.5", -8, 0.5)],
)
def test_a_random_input_may_have_a_range(element, text, low, high):
    program = npu_emu.assemble(f".kernel k\n.in x, {element}[4000]\n halt\n.end")
    x = prepare(program._binary, {"x": text}).inputs["x"]
    margin = (high - low) / 100
    assert low <= x.min() < low + margin
    assert high - margin < x.max() <= high


@pytest.mark.parametrize("text", ["random:5..1", "random:1", "random:0..300", "random:0..1.5"])
def test_a_bad_range_is_refused(text):
    program = npu_emu.assemble(".kernel k\n.in x, u8[4]\n halt\n.end")
    with pytest.raises(npu_emu.LaunchError, match="range"):
        program.run({"x": text})


def test_a_dlpack_struct_of_an_unknown_version_is_left_alone():
    class Future(Foreign):
        def __dlpack__(self, **options):
            capsule = self.array.__dlpack__(max_version=(1, 0))
            prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            pointer_of = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
            ctypes.c_uint32.from_address(pointer_of(capsule, b"dltensor_versioned")).value = 2
            return capsule

    with pytest.raises(npu_emu.LaunchError, match="version 2"):
        received(Future(PLAIN))
