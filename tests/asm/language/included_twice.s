.include "lib/library.inc"
.include "lib/../lib/library.inc"
.kernel k
.include "lib/library.inc"
    answer x5       ; => li x5, 42
.end
