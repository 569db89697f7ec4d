; Uses a little of all that binary format 2 adds.
.kernel version_2
.sync   auto
.dim    n, 64
.const  x, f16[128], iota % 16 - 8
.out    y, f16[64]
.out    count, u64[1]
.buffer xs, ub, f16[128]
.buffer packed, ub, s4[128]
.buffer words, fb, u64[16]

        copy_gm_to_ub xs, x, sizeof(x)
        vconv.s4.f16 packed, xs
        vconv.f16.s4 xs, packed
        vcompress.f16 xs, xs, pattern=odd
        vmuls.f16 xs, xs, 2048.0 * sqrt(n), count=64, saturate=1
        copy_ub_to_gm y, xs, sizeof(y), l2=bypass
        getspr  x5, kept
        st.u64  x5, count
        halt
.end
