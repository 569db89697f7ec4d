"""Plans the flags and barriers that order two accesses."""
