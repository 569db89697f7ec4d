"""Small kernels for the tests of Device."""

import npu_emu

_MOVE = """
.kernel {name}
.dim    n
.{source} x, f32[n]
.{target} z, f32[n]
.buffer xs, ub, f32[{tile}]
.blocks ceil_div(n, {tile})
.reg    at, px, pz, todo, bytes
        getspr  at, block_idx
        mul     at, at, {tile}
        ldarg   todo, n - {skip}
        sub     todo, todo, at
        min     todo, todo, {tile}
        mul     bytes, todo, 4
        ldarg   px, x
        ldarg   pz, z
        madd    px, at, 4, px
        madd    pz, at, 4, pz
        copy_gm_to_ub xs, px, bytes
        set_flag  mte2, v, 0
        wait_flag mte2, v, 0
        vadds.f32 xs, xs, 1.0, count=todo
        set_flag  v, mte3, 0
        wait_flag v, mte3, 0
        copy_ub_to_gm pz, xs, bytes
        halt
.end
"""


def increment(source="in", target="out", tile=256, skip=0, name="increment"):
    """z = x + 1, but for the last `skip` elements."""
    text = _MOVE.format(source=source, target=target, tile=tile, skip=skip, name=name)
    return npu_emu.assemble(text, name=f"{name}.s")


INCREMENT = increment()

SCALAR_SWAP = npu_emu.assemble("""
.kernel swap
.in     x, s32[2]
.out    z, s32[2]
.reg    px, pz, a, b
        ldarg   px, x
        ldarg   pz, z
        ld.s32  a, px
        ld.s32  b, px + 4
        st.s32  b, pz
        st.s32  a, pz + 4
        dcci
        halt
.end
""")
