.kernel k
    print "{} {}", x5       ; error: 2 placeholders for 1 value
    print "none", x5        ; error: 0 placeholders for 1 value
    print "{d}", x5         ; error: {d} is not a placeholder
    print "{"               ; error: double a brace
    print "\q"              ; error at \q: is not an escape
    print "open             ; error: no closing quote
.end
