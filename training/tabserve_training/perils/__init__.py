"""Training a premium by peril: its parts, the policy that adds them up, and one report."""
