"""The kernels of the networks' compiled twins. Nothing here imports torch."""
