"""The language server, on pygls.

`project` keeps an analysis of each open file, and `runs` tries kernels in the background. `server`
hands each request to the module of its feature.
"""
