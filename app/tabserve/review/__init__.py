"""The review page, as an app of its own. The prediction service has no route that writes."""
