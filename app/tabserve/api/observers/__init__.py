"""What watches the answers: metrics, drift and the decision log."""
