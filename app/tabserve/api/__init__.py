"""The HTTP service. A request passes through `server/connection.py`, the middleware in `app.py`, and a route."""
