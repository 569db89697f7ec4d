"""The 910b chip file against published measurements: `python -m benchmarks.silicon`."""
