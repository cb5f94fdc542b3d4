"""What goes over the wire, with no I/O: bytes and a clock in, values out."""
