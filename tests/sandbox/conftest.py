import os
import shutil
import subprocess

import pytest

from tests.runtimes import services
from tests.sandbox.folders import KINDS


@pytest.fixture(params=KINDS)
def runtime(request):
    return request.param


@pytest.fixture
def folding(tmp_path):
    """A folder on a real disk that ignores case: the usual one on macOS, or else exFAT."""
    (tmp_path / "probe").touch()
    if (tmp_path / "PROBE").exists():
        (tmp_path / "probe").unlink()
        yield tmp_path
        return
    if os.geteuid() or not (shutil.which("mount.exfat-fuse") and os.path.exists("/dev/fuse")):
        pytest.skip("a disk that ignores case needs root, exfat-fuse and exfatprogs")
    image, root = tmp_path / "probe", tmp_path / "disk"
    os.truncate(image, 8 << 20)
    root.mkdir()
    services.run("mkfs.exfat", image)
    device = services.run("losetup", "--find", "--show", image).strip()
    try:
        services.run("mount.exfat-fuse", device, root)
        yield root
    finally:
        subprocess.run(["umount", "--lazy", root])
        services.run("losetup", "--detach", device)
