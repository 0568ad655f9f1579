"""A real S3 server on loopback, moto's, with credentials that mean nothing anywhere else."""

import os
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

import fsspec
import pytest

from tests.helpers.clusters import wait_until

KEY, SECRET = "DUMMYKEYFORTESTS", "dummy-secret-for-tests"


class S3Server:
    def __init__(self, folder):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        # With these, no client reads the user's own settings, or looks for another host.
        self.environment = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "no-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "no-credentials"),
            "FSSPEC_CONFIG_DIR": str(folder),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    @property
    def files(self):
        return fsspec.filesystem("s3", key=KEY, secret=SECRET, endpoint_url=self.endpoint, use_listings_cache=False)

    def is_up(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    @contextmanager
    def refusing(self):
        """It checks credentials meanwhile, and knows none."""
        self._allow_unchecked("0")
        try:
            yield
        finally:
            self._allow_unchecked("inf")

    def _allow_unchecked(self, requests):
        url = f"{self.endpoint}/moto-api/reset-auth"
        urllib.request.urlopen(urllib.request.Request(url, requests.encode(), {"Content-Type": "text/plain"})).close()


@contextmanager
def s3_server(folder):
    """It has the bucket "data". Meanwhile this process's environment points to it."""
    server = S3Server(folder)
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(server.port)]
    with pytest.MonkeyPatch.context() as patch, open(folder / "log.txt", "wb") as log:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        patch.setattr(fsspec.config, "conf", {})
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                wait_until(server.is_up)
                server.files.mkdir("data")
                yield server
            finally:
                process.kill()
                fsspec.get_filesystem_class("s3").clear_instance_cache()
