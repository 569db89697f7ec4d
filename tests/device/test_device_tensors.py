import gc

import numpy as np
import pytest
from device_kernels import INCREMENT

import npu_emu
from npu_emu import Device, LaunchError
from npu_emu.launch.gm import Allocation, Extent

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "index",
    [1, -1, np.s_[1:], np.s_[1, 1:], np.s_[0, 2, 1:3], np.s_[1:2, :2], np.s_[1, 2, 3], np.s_[5:]],
)
def test_a_view_holds_what_numpys_does(index):
    np.testing.assert_array_equal(Device().put(CUBE)[index].numpy(), CUBE[index], strict=True)


@pytest.mark.parametrize("index", [np.s_[:, 1], np.s_[::-1], np.s_[0, ::2], np.s_[0, :, :2], [0]])
def test_a_view_with_gaps_is_refused(index):
    with pytest.raises(LaunchError, match=r"has gaps|only integers and slices"):
        Device().put(CUBE)[index]


def test_views_share_bytes_and_a_copy_does_not():
    source = CUBE.copy()
    device = Device()
    copied, shared = device.put(source), device.put(source, copy=False)
    copied.view("s32", (2,), offset=4).write(np.zeros(2, np.int32))
    shared.reshape(-1)[:1].write(np.float32([7]))
    assert copied.numpy().ravel()[:4].tolist() == [0, 0, 0, 3]
    assert source.ravel()[:2].tolist() == [7, 1]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda d, t: t.view("f32", 25), "would end at byte 100, but the tensor has 96"),
        (lambda d, t: t.view("f32", 1, offset=2), "multiple of 4 bytes"),
        (lambda d, t: t.reshape(5), "cannot reshape float32"),
        (lambda d, t: t.write(CUBE.astype(float)), "cannot write float64"),
        (lambda d, t: t[0].free(), "view of part"),
        (lambda d, t: d.empty(-1, "f16"), "must be in 0"),
        (lambda d, t: d.empty(4, "nonsense"), "is not a type"),
        (lambda d, t: d.put(np.array([None])), "holds numbers"),
        (lambda d, t: d.empty(4, "f16").numpy(), "elements 0:4 of float16.4. are undefined"),
        (lambda d, t: d.launch(INCREMENT, {"x": t}), "x must be f32"),
        (lambda d, t: d.launch(INCREMENT, {"x": t[0, 0], "z": t[0, 1, :3]}), "z must be f32.4."),
        (lambda d, t: d.launch(INCREMENT, {"x": t[0, 0]}, chip="910b"), "the device decides"),
        (lambda d, t: d.launch("add.s"), "launches a Program"),
        (lambda d, t: d.stop_profile(), "not recording"),
    ],
)
def test_mistakes_get_a_clear_error(mistake, words):
    device = Device()
    with pytest.raises(LaunchError, match=words):
        mistake(device, device.put(CUBE))


def test_a_read_only_array_is_never_written():
    device, source = Device(), np.zeros(8, np.float32)
    source.flags.writeable = False
    shared = device.put(source, copy=False)
    assert device.launch(INCREMENT, {"x": shared}).outputs["z"].numpy().sum() == 8
    with pytest.raises(LaunchError, match="z shares a read-only array"):
        device.launch(INCREMENT, {"x": shared, "z": shared})


def test_the_device_stays_usable_after_each_misuse_of_memory():
    device = Device(memory=1000)
    x = device.put(np.zeros(200, np.float32))
    with pytest.raises(LaunchError, match="out of device memory: z needs 800 bytes, and 200 bytes"):
        device.launch(INCREMENT, {"x": x})
    with pytest.raises(LaunchError, match="x is a tensor of another device"):
        device.launch(INCREMENT, {"x": Device().put(np.zeros(8, np.float32))})
    view = x[:8]
    prepared = device.prepare(INCREMENT, {"x": view, "z": view})
    x.free()
    for use in (prepared.run, view.numpy, x.free, lambda: device.launch(INCREMENT, {"x": view})):
        with pytest.raises(LaunchError, match="was freed"):
            use()
    assert device.launches == 0
    result = device.launch(INCREMENT, {"x": np.zeros(100, np.float32)})
    assert result.outputs["z"].numpy().tolist() == [1] * 100


def test_memory_returns_when_the_last_view_is_dropped():
    device = Device()
    view = device.empty(100, np.float16)[:1]
    assert device.memory_used == 200
    del view
    assert device.memory_used == 0


def test_nothing_piles_up_over_many_launches():
    device = Device()
    x = device.put(np.zeros(8, np.float32))

    def objects_after(launches):
        nonlocal x
        for _ in range(launches):
            x = device.launch(INCREMENT, {"x": x}).outputs["z"]
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(20)
    assert objects_after(200) - before < 50
    assert (device.memory_used, x.numpy()[0]) == (32, 220)


def test_marks_agree_with_a_list_of_booleans():
    generator = np.random.default_rng(0)
    allocation, model = Allocation(70, 32), np.zeros(70, bool)
    for _ in range(600):
        start, stop = sorted(generator.integers(0, 71, 2).tolist())
        model[start:stop] = defined = generator.random() < 0.6
        Extent(allocation, start, stop).set_defined(defined)
        start, stop = sorted(generator.integers(0, 71, 2).tolist())
        bits, gap = [*model[start:stop], True], None
        if False in bits:
            gap = range(bits.index(False), bits.index(True, bits.index(False)))
        assert Extent(allocation, start, stop).first_gap() == gap


def test_the_public_names():
    assert isinstance(Device("910b").empty((), "bf16"), npu_emu.DeviceTensor)
