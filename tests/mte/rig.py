"""Runs the same steps on the core and on the model, and compares every byte of every memory."""

import copy
import os
from unittest import mock

import numpy as np
import pytest
from mte import model
from mte.cases import SIZES, Dice, random_step, step

from npu_emu._core import ffi, lib
from npu_emu.asm.assembler import assemble_text
from npu_emu.engine.machine import Machine, available_simd
from npu_emu.isa.machine import Memory, tensor_address
from npu_emu.launch import prepare
from npu_emu.run import result_of

ELEMENT_OPERANDS = ("value", "pad_value", "scale")


def each_variant(rows):
    """Parametrises a test over every type variant of these rows of the instruction table."""
    pairs = [(row.name, tuple(map(str, types))) for row in rows for types in row.variants]
    ids = [".".join((name, *types)) for name, types in pairs]
    return pytest.mark.parametrize(("name", "types"), pairs, ids=ids)


def base_of(memory):
    return tensor_address(0) if memory == "gm" else Memory[memory.upper()].base


def _lines(step):
    places, operands = model.MODELS[step.name][1], []
    for name, value in step.operands.items():
        if name in ELEMENT_OPERANDS:
            yield f"li x5, {value}"
            value = "x5"
        elif name in places:
            value = f"{'x6' if places[name] == 'gm' else base_of(places[name])} + {value}"
        operands.append(f"{name}={value}")
    yield f"{'.'.join((step.name, *step.types))} {', '.join(operands)}"
    yield "pipe_barrier all"


def blank_memories(sizes=SIZES):
    return {name: model.Memory(name, size) for name, size in sizes.items()}


class Rig:
    """GM is a workspace that starts as a copy of `data`; then the `setup` steps run."""

    def __init__(self, data, setup, sizes=SIZES, chip="davinci"):
        self.data, self.setup, self.chip = data, setup, chip
        self.memories = blank_memories(sizes)
        for name in ("gm", "l1"):
            self.memories[name].bytes[: len(data)] = data
            self.memories[name].undefined[: len(data)] = False
        for each in setup:
            model.execute(self.memories, each)

    def _source(self, steps):
        size = len(self.data)
        return "\n".join([
            ".kernel rig",
            f".workspace gm, u8[{len(self.memories['gm'].bytes)}]",
            f".in data, u8[{size}]",
            "ldarg x6, gm",
            "ldarg x7, data",
            f"copy_gm_to_l1 L1_BASE, x7, {size}",
            "pipe_barrier all",
            f"copy_l1_to_gm x6, L1_BASE, {size}",
            "pipe_barrier all",
            *(line for each in (*self.setup, *steps) for line in _lines(each)),
            "halt",
            ".end",
        ])  # fmt: skip

    def check(self, *steps):
        """Returns the memories after `steps`, on which the model and every SIMD path agree."""
        expected = copy.deepcopy(self.memories)
        for each in steps:
            model.execute(expected, each)
        binary = assemble_text(self._source(steps))
        launch = prepare(binary, {"data": self.data}, chip=self.chip, threads=1)
        for simd in available_simd():
            with mock.patch.dict(os.environ, NPU_EMU_SIMD=simd), Machine(launch) as machine:
                machine.run_to_end()
                assert machine.status == lib.NPU_FINISHED, (steps, result_of(machine).findings)
                for memory in expected.values():
                    _compare(machine, memory, f"{memory.name} on {simd} after {steps}")
        return expected


def _compare(machine, expected, where):
    found, marks = np.empty((2, len(expected.bytes)), np.uint8)
    pointers = (ffi.from_buffer("uint8_t[]", array) for array in (found, marks))
    lib.npu_read(machine.handle, 0, base_of(expected.name), len(found), *pointers)
    wrong = np.flatnonzero(found != expected.bytes)[:8]
    assert not wrong.size, f"{where}: {found[wrong]}, not {expected.bytes[wrong]}, at {wrong}"
    wrong = np.flatnonzero(marks & lib.NPU_UNDEFINED != expected.undefined)[:8]
    assert not wrong.size, f"{where}: the wrong bytes are undefined, at {wrong}"


def random_rig(dice, name, types, holes):
    """Fills the memories that an instruction uses. With `holes`, some bytes are undefined."""
    kind, used = (types or ("u8",))[-1], set(model.MODELS[name][1].values())
    sum_kind = "s32" if kind[0] == "s" else "f32"
    size, half = SIZES["gm"], SIZES["gm"] // 2
    # GM and L1 start with what a store to GM meets, and end with quantisation words, biases and
    # small integers.
    data = np.concatenate([
        dice.values((types or ("u8",))[0], size - 5120),
        dice.words(256),
        dice.values(sum_kind, 2048),
        dice.rng.integers(-2, 3, 1024, np.int8).view(np.uint8) * (np.arange(1024) // 32 % 2 == 0),
    ])  # fmt: skip
    setup = []
    if holes:
        spacing = dice.pick(211, 701, 1499)
        hole = {"len": dice.upto(3, 1), "bursts": (size - 1100) // spacing, "dst_stride": spacing}
        setup += [
            step("copy_ub_to_gm", dst=dice.upto(60), src=0, src_stride=0, **hole),
            step("copy_gm_to_l1", dst=0, src=0, len=size),
        ]
    if "ub" in used:
        setup += [step("copy_gm_to_ub", dst=0, src=4096, len=half)]
    if "l0c" in used:
        setup += _fill_l0c(size - 3072, size - 1024)
    if "fb" in used:
        setup += [step("copy_l1_to_fb", dst=0, src=size - 5120, len=2048)]
    if name == "mmad":
        setup += [
            step("load2d_a.s8", dst=0, src=0, repeat=56),
            step("load2d_b.s8", dst=0, src=0, repeat=56),
            step("load2d_b.s8", dst=28672, src=4096, repeat=8),
        ]
    return Rig(data, setup)


def _fill_l0c(biases, integers):
    """Any bits can enter L0C as the bias of an s8 product, which then disturbs some of them."""
    yield step("load2d_a.s8", dst=0, src=integers)
    yield step("load2d_b.s8", dst=0, src=integers + 512, repeat=16, src_stride=0)
    for half in range(2):
        yield step("copy_l1_to_bt.s32", dst=0, src=biases + 1024 * half, len=1024)
        yield step("mmad.s8", c=16384 * half, a=0, b=0, m=16, k=32, n=256, bias=0)


def check_random_steps(name, types, rigs, steps_each):
    dice = Dice(name, types)
    for index in range(rigs):
        rig = random_rig(dice, name, types, holes=index % 2)
        for _ in range(steps_each):
            rig.check(random_step(dice, name, types))
