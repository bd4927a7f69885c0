"""Docker Compose, which is installed either as a plugin or as a program of its own."""

import shutil
import subprocess

from tests.helpers import program


def compose_command():
    plugin = ["docker", "compose"]
    if shutil.which("docker") and not subprocess.run([*plugin, "version"], capture_output=True).returncode:
        return plugin
    return [program("docker-compose")]
