"""The runner's sender: each line is committed to the database before it goes, and each step is audited."""

from importlib import import_module

import django

from benchmarks.versus.devices.talking import serve

if __name__ == "__main__":
    django.setup()
    serve(import_module("benchmarks.versus.devices.journalled").Journalled())
