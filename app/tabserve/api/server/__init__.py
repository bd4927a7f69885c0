"""The server's processes and connections: everything below the middleware."""
