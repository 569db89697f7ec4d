.include "nowhere.inc"      ; error at "nowhere.inc": cannot find "nowhere.inc"
.kernel k
    from_the_library LIBRARY_SIZE
.end
