.kernel nibbles
.sync   auto
.const  x, f16[128], iota % 16 - 8
.const  scale_words, u64[16], iota
.buffer xs, ub, f16[128]
.buffer packed, ub, s4[2, 64]
.buffer staged, l1, u64[16]
.buffer words, fb, u64[16]

        copy_gm_to_ub xs, x, sizeof(x)
        vconv.s4.f16 packed, xs, count=70
        vcompress.f16 xs, xs, pattern=odd
        copy_gm_to_l1 staged, scale_words, 128
        copy_l1_to_fb words, staged, 128
        pipe_barrier all
done:   halt
.end
