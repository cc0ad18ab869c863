"""What kernels of every kind use: arithmetic, random numbers, sorting, buffers and Ctrl-C."""
