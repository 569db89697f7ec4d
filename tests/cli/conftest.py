import shutil

import numpy as np
import pytest

from support import PROGRAMS

KERNELS = {
    "trap.s": '.kernel k\n.out z, u8[4]\n trap "no"\n.end\n',
    "unwritten.s": ".kernel k\n.out z, u8[4]\n halt\n.end\n",
    "bad.s": ".kernel k\n hlat\n.end\n",
    "spin.s": '.kernel k\n.out z, u8[4]\n print "started"\nspin: j spin\n.end\n',
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder: add.s with its inputs and its right answer, and some wrong kernels."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(PROGRAMS / "add.s", tmp_path)
    for name, text in KERNELS.items():
        (tmp_path / name).write_text(text)
    x, y = np.random.default_rng(1).random((2, 3000)).astype(np.float16)
    np.save("x.npy", x)
    y.tofile("y.bin")
    np.save("golden.npy", x + y)
    return tmp_path
