"""From a file's bytes, or a data frame, to batches of typed cells."""
