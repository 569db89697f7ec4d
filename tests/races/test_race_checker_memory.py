import pytest
from workloads import STEADY, state_bytes


@pytest.mark.parametrize("name", STEADY)
def test_memory_does_not_grow_with_the_passes(name):
    sizes = []
    for passes in (1000, 10_000):
        with STEADY[name].machine(passes) as machine:
            machine.run_to_end()
            assert bool(machine.totals().findings) == ("no flags" in name)
            sizes.append(state_bytes(machine))
    assert sizes[1] <= sizes[0] + 1024
