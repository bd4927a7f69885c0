"""From a file to typed columns: inferring a spec, and applying one."""
