"""A table of policies with its claims, and the frequency and severity of each peril as projects."""
