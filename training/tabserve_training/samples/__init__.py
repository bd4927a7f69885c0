"""The rows of one fit, scaled and dealt into held-out parts, as every learner gets them."""
