"""The six collector types, which do no I/O, and the one engine that drives them."""
