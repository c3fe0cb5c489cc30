"""The build's download of a source archive, against a mock index on loopback."""

import base64
import gzip
import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

pytest.importorskip("unearth", reason="needs the dependency group `native`")

THIRD_PARTY = Path(__file__).parents[2] / "third_party"
ARCHIVE_NAME = "mock_headers-1.0.tar.gz"
# Every credential in this file contains SECRET.
SECRET = "s3cr3t"
CREDENTIALS = f"user-{SECRET}:password-{SECRET}"


def make_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("mock_headers-1.0/header.h"))
    # The digest is in a test ID, which must be equal in every xdist worker.
    return gzip.compress(buffer.getvalue(), mtime=0)


ARCHIVE = make_archive()
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


class IndexHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        authorization = self.headers["Authorization"]
        index.authorizations.append(authorization)
        path = self.path.partition("?")[0]
        if index.credentials and authorization != "Basic " + encode_base64(index.credentials):
            self.send_body(401)
        elif path.endswith("/simple/mock-headers/"):
            self.send_body(200, f'<a href="{index.link}">{ARCHIVE_NAME}</a>'.encode())
        elif not path.endswith(ARCHIVE_NAME):
            self.send_body(404)
        elif index.redirect_url:
            self.send_body(302, Location=index.redirect_url)
        else:
            self.send_body(index.archive_status, index.archive)

    def send_body(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class MockIndex(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), IndexHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.credentials = CREDENTIALS
        self.link = f"../../files/{ARCHIVE_NAME}"
        self.redirect_url = None
        self.archive = ARCHIVE
        self.archive_status = 200
        self.authorizations = []

    def get_url(self, credentials=CREDENTIALS):
        return f"http://{credentials}@{self.host}/simple"


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


def serve_index():
    with MockIndex() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


index = pytest.fixture(serve_index, name="index")
other_index = pytest.fixture(serve_index, name="other_index")


@pytest.fixture
def run_command(tmp_path, index):
    """Runs a command without the user's pip settings, and checks its output for credentials."""

    def run(*command, **variables):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": tmp_path,
            "XDG_CONFIG_DIRS": tmp_path / "global",
            # A request for any other host goes to the mock, and fails.
            "http_proxy": f"http://{index.host}",
            "https_proxy": f"http://{index.host}",
            "no_proxy": "127.0.0.1",
        }
        process = subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert SECRET not in process.stdout + process.stderr
        return process

    return run


@pytest.fixture
def download(tmp_path, run_command):
    """Returns the error message, or None once it has checked the downloaded archive."""

    def run(**variables):
        script = THIRD_PARTY / "download_sdist.py"
        output_path = tmp_path / "output" / "archive.tar.gz"
        process = run_command(
            sys.executable, script, "mock-headers==1.0", SHA256, output_path, **variables
        )
        if process.returncode != 0:
            assert not output_path.exists()
            return process.stderr
        assert output_path.read_bytes() == ARCHIVE
        return None

    return run


def write_configuration(path, index_url, section="install"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"[{section}]\nindex-url = {index_url}\n")


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX"])
def test_download_reads_index_url_from_environment(download, index, variable):
    assert download(**{variable: index.get_url()}) is None


@pytest.mark.skipif(sys.platform != "linux", reason="uses the XDG directories")
@pytest.mark.parametrize("directory", ["global", ".config"])
def test_download_reads_index_url_from_configuration_file(download, index, tmp_path, directory):
    write_configuration(tmp_path / directory / "pip" / "pip.conf", index.get_url())
    assert download() is None


def test_pip_config_file_overrides_the_global_file(download, index, other_index, tmp_path):
    write_configuration(tmp_path / "global/pip/pip.conf", other_index.get_url(), "global")
    write_configuration(tmp_path / "custom.conf", index.get_url(), "global")
    assert download(PIP_CONFIG_FILE="custom.conf", PIP_QUIET="1", PIP_LOG="pip.log") is None
    assert other_index.authorizations == []
    assert not (tmp_path / "pip.log").exists()


@pytest.mark.parametrize(
    ("in_url", "expected"),
    [(f"user:{SECRET}%40%2F%3A", f"user:{SECRET}@/:"), (SECRET, f"{SECRET}:")],
    ids=["percent-encoded", "token"],
)
def test_credentials_apply_to_an_absolute_link(download, index, in_url, expected):
    index.credentials = expected
    index.link = f"http://{index.host}/files/{ARCHIVE_NAME}"
    assert download(PIP_INDEX_URL=index.get_url(in_url)) is None


def test_download_reads_credentials_from_netrc(download, index, tmp_path):
    login, password = CREDENTIALS.split(":")
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login {login} password {password}\n")
    assert download(PIP_INDEX_URL=f"http://{index.host}/simple") is None


@pytest.mark.parametrize("attribute", ["link", "redirect_url"])
def test_credentials_are_not_sent_to_another_server(download, index, other_index, attribute):
    other_index.credentials = None
    setattr(index, attribute, f"http://{other_index.host}/{ARCHIVE_NAME}")
    assert download(PIP_INDEX_URL=index.get_url()) is None
    assert other_index.authorizations == [None]


def test_no_index_uses_only_find_links(download, index, tmp_path):
    variables = {"PIP_INDEX_URL": index.get_url(), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path}
    assert "find-links (local): not found" in download(**variables)
    (tmp_path / ARCHIVE_NAME).write_bytes(ARCHIVE)
    assert download(**variables) is None
    assert index.authorizations == []


@pytest.mark.parametrize(
    ("attribute", "value", "expected"),
    [
        ("credentials", "other:password", "HTTP status 401"),
        ("link", "mock_headers-2.0.tar.gz", "not found"),
        ("archive_status", 503, "HTTP status 503"),
        ("archive", b"modified", f"the archive's SHA-256 is not {SHA256}"),
    ],
)
def test_download_error_reports_host_and_cause(download, index, attribute, value, expected):
    index.link += f"?signature={SECRET}"
    setattr(index, attribute, value)
    url = f"http://{CREDENTIALS}@{index.host}/token-{SECRET}/simple"
    assert f"index-url {index.host}: {expected}" in download(PIP_INDEX_URL=url)


def test_download_reports_failed_tls_handshake(download, index):
    message = download(PIP_INDEX_URL=index.get_url().replace("http:", "https:"))
    assert f"index-url {index.host}: [SSL" in message


def test_download_does_not_print_malformed_url(download, index):
    message = download(PIP_INDEX_URL=index.get_url(f"user:{SECRET}/{SECRET}"))
    assert f"index-url {index.host}: " in message


def test_download_does_not_print_malformed_configuration(download, index, tmp_path):
    (tmp_path / "custom.conf").write_text(f"index-url = {index.get_url()}\n")
    assert "pip's configuration is invalid" in download(PIP_CONFIG_FILE="custom.conf")


@pytest.mark.skipif(shutil.which("cmake") is None, reason="needs CMake")
@pytest.mark.parametrize("archive_status", [200, 403])
def test_cmake_stores_no_credentials(run_command, index, tmp_path, archive_status):
    index.archive_status = archive_status
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.24)
        project(mock NONE)
        include("{THIRD_PARTY.as_posix()}/dependencies.cmake")
        lowdim_fetch_sdist(directory mock mock-headers==1.0 {SHA256})
    """)
    command = ["cmake", "-B", "build", "--trace-expand", f"-DPython_EXECUTABLE={sys.executable}"]
    command += [f"-DLOWDIM_{name}_DIR=unused" for name in ("HIGHWAY", "POCKETFFT", "EIGEN")]
    process = run_command(*command, PIP_INDEX_URL=index.get_url())
    assert (process.returncode == 0) == (archive_status == 200), process.stderr
    assert (tmp_path / "build/_deps/mock-src/header.h").exists() == (archive_status == 200)
    files = [path for path in (tmp_path / "build").rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []

    # A second configuration downloads again only if the first failed.
    index.authorizations.clear()
    run_command(*command, PIP_INDEX_URL=index.get_url())
    assert bool(index.authorizations) == (archive_status != 200)
