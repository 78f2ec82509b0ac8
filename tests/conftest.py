import os

# Tests run side by side, and idle threads of the numerical libraries would take up their cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
