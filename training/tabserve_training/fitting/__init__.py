"""From rows to a calibrated, servable model."""
