.kernel k
.dim n
.in x, f32[n, 3]
.buffer xs, ub, f16[2, 5]
.buffer a1, l1, f16[2, 20, 40], layout=nz
    li x5, sizeof(bf16)                 ; => li x5, 2
    li x5, sizeof(f32[4, 8])            ; => li x5, 128
    li x5, sizeof(xs)                   ; => li x5, 20
    li x5, sizeof(xs[x6])               ; => li x5, 10
    li x5, sizeof(xs[0, 0])             ; => li x5, 2
    li x5, sizeof(a1[0])                ; => li x5, 3072
    li x5, sizeof(x[0])                 ; => li x5, 12
    ldarg x5, sizeof(x)                 ; => ldarg x5, (4 * n) * 3
.end
