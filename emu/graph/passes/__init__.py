"""The passes, a file each. `pipeline.py` in the folder above runs them in order."""
