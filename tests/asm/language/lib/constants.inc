.default ANSWER, 42
