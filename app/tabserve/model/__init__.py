"""A trained model: its fields, encoding, network, outputs, bundle and store. No HTTP, no training library."""
