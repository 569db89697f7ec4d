.kernel k
    add x5，x5, 1            ; error at ，: the fullwidth comma (U+FF0C) is not ASCII; type ','
    nop ；注释                ; error at ；: type ';'
top： nop                    ; error at ：: type ':'
    print “你好”              ; error: type '"'
    li x5, １２               ; error: are not ASCII
    li x5, 1 → 2             ; error: the rightwards arrow (U+2192) has no meaning here
    j top
.end
