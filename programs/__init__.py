"""Example kernels, their NumPy references and the include library."""
