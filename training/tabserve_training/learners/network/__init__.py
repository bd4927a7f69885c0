"""An ensemble of Keras networks. Folds and members are stacked in the same layers and trained together."""
