"""`tabserve monitor` on years whose truth is known."""
