"""Which rows are held out, and together with which."""
