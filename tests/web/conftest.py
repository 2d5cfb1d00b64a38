import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="session")
def address(folder):
    places = dict.fromkeys(("XDG_CACHE_HOME", "TMPDIR"), str(folder))
    command = [sys.executable, "-m", "riskpath", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=os.environ | places) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()
