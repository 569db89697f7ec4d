# A comment.
#also a comment
  // and this
.kernel k
.buffer xs, ub, f16[128]
a: b: add x5, x5, 1 # after code
    ; => add x5, x5, 1
    vadd.f16 xs, xs,    ; goes on
        ; past a comment
        xs, count = 1 + \
        2
    ; => vadd.f16 xs, xs, xs, count=3
    vabs.f16 src=xs, mask=3, dst=xs + 32    ; => vabs.f16 xs + 32, xs, mask=3
    print "a;b # c // \"{x}\" {{}}\t", x5   ; => print "a;b # c // \"{x}\" {{}}\t", x5
    trap                                ; => trap
.end
