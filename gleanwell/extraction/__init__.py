"""Document + rule → value. No I/O."""
