"""The HTTP service: thin routes over `tabserve.model`."""
