"""What the prediction routes share: bodies, limits, queues and the call to the model."""
