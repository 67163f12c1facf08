"""How work reaches a device: blocks, padding, precision, devices and compiled programs."""
