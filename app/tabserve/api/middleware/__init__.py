"""What every request passes through, one concern a file. `app.py` gives their order."""
