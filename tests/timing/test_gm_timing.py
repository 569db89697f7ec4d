"""What GM costs: latency, shared bandwidth, L2, and awkward bursts."""

import pytest
from stopwatch import MIB, chip_with, cycles, sweep

TILE = 32768
LOAD = f"copy_gm_to_ub UB_BASE, at, {TILE}"
STORE = f"copy_ub_to_gm at, UB_BASE, {TILE}"


def stream(instruction=LOAD, size=2 * MIB, start="gm"):
    return sweep(instruction, size // TILE, TILE, start)


def narrow(l2_size=MIB):
    """A chip on which HBM is the only limit: 32 bytes a cycle, behind a small L2."""
    return chip_with(
        "hbm = { rate = 32, access_bytes = 0, write_cost = 1, queue_cycles = 400 }",
        f"l2.size = {l2_size}",
    )


def test_copies_overlap_unless_each_is_awaited():
    load = "copy_gm_to_ub UB_BASE, at, 512"
    latency = chip_with().hbm.latency
    assert cycles(sweep(load, 16, 512)) < 2 * latency
    assert cycles(sweep(f"{load}\npipe_barrier mte2", 16, 512)) > 16 * latency


@pytest.mark.parametrize("blocks", [16, 32])
def test_cores_share_hbm(blocks):
    chip = chip_with(base="davinci")
    taken = cycles(stream(), chip=chip, blocks=blocks)
    assert taken == pytest.approx(blocks * 2 * MIB / chip.hbm.rate, rel=0.05)


def test_one_core_is_held_by_its_own_path():
    chip = chip_with(base="davinci")
    assert cycles(stream(), chip=chip) == pytest.approx(
        2 * MIB / chip.paths.gm_to_ub.rate, rel=0.04
    )


def test_the_window_and_the_latency_bound_one_cores_misses():
    chip = chip_with("gm.outstanding = 8")
    assert cycles(stream(), chip=chip) == pytest.approx(4096 * chip.hbm.latency / 8, rel=0.01)


def test_cores_share_l2():
    chip = chip_with()
    taken = cycles(stream() * 4, before=stream(size=2 * MIB), chip=chip, blocks=48)
    assert taken == pytest.approx(48 * 8 * MIB / chip.l2.rate, rel=0.15)


def test_a_second_read_hits_if_it_fits():
    def again(size):
        return size / cycles(stream(size=size), before=stream(size=size), chip=narrow())

    assert again(MIB) > 100
    assert again(MIB + TILE) == pytest.approx(32, rel=0.05)


def test_a_region_read_before_can_be_evicted():
    first = stream(size=TILE)
    hit = cycles(first, before=first * 2, chip=narrow())
    assert cycles(first, before=first * 2 + stream(), chip=narrow()) > 2 * hit


def test_a_bypass_neither_hits_nor_fills():
    plain, bypass = stream(size=MIB), stream(f"{LOAD}, l2=bypass", MIB)
    miss = pytest.approx(cycles(plain, chip=narrow()), rel=0.05)
    assert cycles(bypass, before=plain, chip=narrow()) == miss
    assert cycles(plain, before=bypass, chip=narrow()) == miss


def test_writes_stay_in_l2_until_they_are_evicted():
    fill = stream(STORE, MIB)
    assert MIB / cycles(fill, chip=narrow()) > 55
    assert MIB / cycles(stream(size=MIB), before=fill, chip=narrow()) > 100
    evict = f"add gm, gm, {MIB}\n" + stream(size=MIB)
    assert MIB / cycles(evict, before=fill, chip=narrow()) == pytest.approx(16, rel=0.05)


def test_a_long_stream_of_writes_is_held_by_hbm():
    assert cycles(stream(STORE, 8 * MIB), chip=narrow()) == pytest.approx(7 * MIB / 32, rel=0.1)


def test_without_l2_everything_goes_to_hbm():
    chip = narrow(l2_size=0)
    for body in (stream(), stream(STORE)):
        assert cycles(body, before=body, chip=chip) == pytest.approx(2 * MIB / 32, rel=0.05)


def test_unaligned_bursts_pay_for_every_line_they_touch():
    def taken(offset):
        load = f"copy_gm_to_ub UB_BASE, at + {offset}, 2048, bursts=16, src_stride=65536"
        return cycles(sweep(load, 31, 2048), chip=narrow())

    assert taken(32) / taken(0) == pytest.approx(5 / 4, rel=0.03)


def test_short_bursts_cost_a_whole_request_each():
    def taken(length):
        load = f"copy_gm_to_ub UB_BASE, at, {length}, bursts=256, src_stride=1024"
        return cycles(sweep(load, 8, 0), before=sweep(load, 1, 0))

    assert taken(32) == pytest.approx(taken(128), rel=0.01)
    assert taken(512) < 2 * taken(128)


def test_many_cores_on_one_address_are_slower_than_on_their_own():
    def taken(start):
        return cycles(stream(f"{LOAD}, l2=bypass", start=start), blocks=48)

    assert taken("shared") > 1.3 * taken("gm")


def test_an_atomic_write_costs_more():
    atomic = STORE.replace("gm ", "gm.f32 ") + ", atomic=add"
    ratio = cycles(stream(atomic)) / cycles(stream(STORE))
    assert ratio == pytest.approx(chip_with().gm.atomic_cost, rel=0.02)


def test_mte1_and_mte2_contend_for_l1():
    fill = sweep("copy_nd_to_nz.f16 L1_BASE, at, 64, 256", 32, 0)
    drain = "load2d_a.f16 L0A_BASE, L1_BASE + 65536, repeat=128"
    both = sweep(f"copy_nd_to_nz.f16 L1_BASE, at, 64, 256\n{drain}", 32, 0)
    free = chip_with("banks.l1_contention = 0")
    assert cycles(both, fill, free) == pytest.approx(cycles(fill, fill), rel=0.01)
    assert cycles(both, fill, chip_with("banks.l1_contention = 0.3")) > 1.1 * cycles(fill, fill)


def test_a_write_costs_l2_more_than_a_read():
    def taken(cost):
        chip = chip_with("l2.rate = 500", f"l2.write_cost = {cost}")
        return cycles(stream(STORE), chip=chip, blocks=48)

    assert taken(3) == pytest.approx(3 * taken(1), rel=0.02)


def test_a_bypass_has_a_latency_of_its_own():
    def taken(latency, policy):
        load = f"copy_gm_to_ub UB_BASE, at, 512, l2={policy}\npipe_barrier mte2"
        return cycles(sweep(load, 10, 512), chip=chip_with(f"hbm.bypass_latency = {latency}"))

    assert taken(400, "bypass") - taken(300, "bypass") == pytest.approx(1000, abs=10)
    assert taken(400, "on") == taken(300, "on") == pytest.approx(taken(0, "bypass"), abs=10)


def test_cores_store_to_one_line_one_after_another():
    def taken(start, blocks):
        store = "copy_ub_to_gm at, UB_BASE, 1\npipe_barrier mte3"
        chip = chip_with("gm.line_handover_cycles = 100", "launch.core_cycles = 0")
        return cycles(sweep(store, 20, 0, start), chip=chip, blocks=blocks)

    assert taken("shared", 40) == pytest.approx(20 * 40 * 100, rel=0.01)
    assert taken("shared", 1) == taken("gm", 1) == pytest.approx(taken("gm", 40), rel=0.02)


def test_a_store_from_ub_holds_up_loads_into_it():
    def taken(share):
        both = stream(f"{STORE}\n{LOAD}", MIB)
        return cycles(both, before=both, chip=chip_with(f"banks.ub_contention = {share}"))

    paths = chip_with().paths
    assert taken(0) == pytest.approx(MIB / paths.ub_to_gm.rate, rel=0.03)
    assert taken(1) == pytest.approx(taken(0) + MIB / paths.gm_to_ub.rate, rel=0.05)


def test_stores_wait_behind_reads_that_bypass_l2():
    def taken(share):
        load = sweep(f"{LOAD}, l2=bypass", 1, 0)
        stores = f"{load}set_flag s, mte3, 0\nwait_flag s, mte3, 0\n" + stream(STORE, 8 * TILE)
        chip = chip_with(f"hbm.store_wait = {share}", "launch.core_cycles = 0")
        return cycles(stores, chip=chip, blocks=48)

    assert taken(1) > taken(0) + 400


def test_a_3d_load_with_a_filter_is_slower():
    def taken(taps):
        load = f"load3d_a.f16 L0A_BASE, L1_BASE, 16, 16, 144, 128, 144, kh={taps}, kw={taps}"
        return cycles(sweep(load, 100, 0), chip=chip_with("load3d.filter_cost = 2"))

    assert taken(3) == pytest.approx(2 * taken(1), rel=0.02)
