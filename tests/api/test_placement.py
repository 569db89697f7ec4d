"""Which cores a kernel gets, and what keeps it off a chip."""

import pytest

import npu_emu
from npu_emu.launch import Placement, prepare

VECTOR = " vdup.f16 UB_BASE, 0"
CUBE = " mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 16, 16, 16"
MIXED = f".entry cube\n{CUBE}\n halt\n.entry vector\n{VECTOR}"


def launch(body, chip, blocks=100):
    program = npu_emu.assemble(f".kernel k\n{body}\n halt\n.end")
    return prepare(program._binary, chip=chip, blocks=blocks)


@pytest.mark.parametrize(
    ("body", "chip", "placement", "slots", "cores"),
    [
        (f"{VECTOR}\n{CUBE}", "davinci", Placement.COUPLED, 32, 32),
        (" nop", "910b", Placement.VECTOR, 48, 48),
        (VECTOR, "910b", Placement.VECTOR, 48, 48),
        (CUBE, "910b", Placement.CUBE, 24, 24),
        (" set_flag mte2, s, 0", "910b", Placement.VECTOR, 48, 48),
        (" set_flag mte2, s, 0\n set_flag mte2, mte1, 0", "910b", Placement.CUBE, 24, 24),
        (" pipe_barrier fix", "910b", Placement.CUBE, 24, 24),
        (MIXED, "910b", Placement.GROUP, 24, 72),
    ],
)
def test_placement(body, chip, placement, slots, cores):
    placed = launch(body, chip)
    assert (placed.placement, placed.concurrent_blocks, placed.cores) == (placement, slots, cores)


@pytest.mark.parametrize(
    ("body", "chip", "line", "words"),
    [
        (".buffer a, ub, u8[150000]\n.buffer b, ub, u8[50016]", "910b", 3, "196,608 bytes on 910b"),
        (" copy_ub_to_l1 L1_BASE, UB_BASE, 32", "910b", 2, "copy_gm_to_l1 on the cube core"),
        (" set_flag v, m, 0", "910b", 2, "has no set_flag v, m"),
        (f"{CUBE}\n{VECTOR}", "910b", 3, "no .entry points"),
        (f"{CUBE}\n wait_flag mte2, v, 0", "910b", 3, "no .entry points"),
        (".rept 2, i\n set_flag v, m, i\n.endr", "910b", 3, "has no set_flag v, m"),
        (MIXED, "davinci", 2, ".entry needs a split chip"),
        (" cross_set_flag mte3, pair, 0", "davinci", 2, "mode pair needs a split chip"),
        (" cross_set_flag mte3, group, 0", "910b", 2, "needs a mixed kernel"),
        (" cross_set_flag mte3, all, 0", "davinci", 2, "at most 32 blocks"),
    ],
)
def test_refusals(body, chip, line, words):
    with pytest.raises(npu_emu.LaunchError) as caught:
        launch(body, chip)
    (finding,) = caught.value.findings
    assert (finding.kind, finding.line) == ("launch", line)
    assert words in f"{finding.message} {finding.fix}"


def test_mode_all_may_fill_the_chip():
    assert launch(" cross_set_flag mte3, all, 0", "910b", blocks=48).concurrent_blocks == 48
