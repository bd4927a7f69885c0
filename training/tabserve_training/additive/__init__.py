"""One penalised additive model, which the pilot, the rating table and the linear learner are all fitted as."""
