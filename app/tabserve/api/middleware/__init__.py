"""What every request passes through: plain ASGI middleware, one concern a file. `app.py` gives their order.

Where one has nothing to do afterwards, it returns the next one's awaitable, which spares each request a coroutine.
"""
