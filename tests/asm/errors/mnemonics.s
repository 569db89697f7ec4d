.kernel k
    vadf.f16 x5, x5, x5     ; error at vadf: did you mean vadd?
    vadd x5, x5, x5         ; error: needs a type suffix; it takes .f16, .f32, .s16 or .s32
    vadd.s8 x5, x5, x5      ; error: there is no vadd.s8
    vadd.fp16 x5, x5, x5    ; error at fp16: did you mean f16?
    vdup.f61 x5, 1.5        ; error at f61: unknown type f61
    vconv.f16 x5, x5        ; error: the destination's type comes first
    add.s32 x5, x5, 1       ; error: add takes no type suffix
.end
