"""Reading and writing users' tables, for training and scoring alike."""
