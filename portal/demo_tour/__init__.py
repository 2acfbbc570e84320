"""The demo's guided tour and its buttons that break the lab. Only `portal.demo_wsgi` loads any of it."""

# The environment variable that holds the path of the lab's socket.
LAB_SOCKET = "DROPLESS_DEMO_LAB_SOCKET"
