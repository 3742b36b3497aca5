"""What every layer needs: errors, notices, limits, the clock and compiled kernels."""
