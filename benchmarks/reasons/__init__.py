"""Whether reasons name the true causes, agree between seeds, and come quickly."""
