"""`tabserve monitor`: the decision log and its outcomes, month by month."""
