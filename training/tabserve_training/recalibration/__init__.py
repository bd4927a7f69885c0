"""`tabserve recalibrate`: a version with the same ranking, whose level fits new outcomes."""
