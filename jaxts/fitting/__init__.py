"""Host loops around the kernels: padding, blocks, progress and placement on the device."""
