"""The .deb, and the systemd unit in it."""

import os
import re
import shlex

import pytest

from support import ROOT, WSMB, drain_seconds, load, order, output, post, started

UNIT = "lib/systemd/system/wsmb.service"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    quickly = os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "gzip", "DPKG_DEB_COMPRESSOR_LEVEL": "1"}
    folder = tmp_path_factory.mktemp("dist")
    return output(ROOT / "scripts" / "dist", WSMB, folder, env=quickly).strip()


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    output("dpkg-deb", "--raw-extract", package, folder)
    return folder


@pytest.fixture(scope="module")
def unit(root):
    # Newer releases keep units below /usr.
    return next(root.glob(f"**/{UNIT}"))


def test_lintian_has_no_warning(package):
    output("lintian", "--allow-root", "--fail-on", "error,warning", package)


def test_the_image_has_each_library_that_the_package_depends_on(package):
    depends = set(re.findall(r"\blib[\w.-]+", output("dpkg-deb", "--field", package, "Depends")))
    assert {"libxml2", "libxslt1.1"} <= depends
    last_stage = (ROOT / "deploy" / "Dockerfile").read_text().split("\nFROM ")[-1].split()
    in_every_image = {"libc6", "libgcc-s1"}
    assert {name.removesuffix("t64") for name in depends} - in_every_image <= set(last_stage)


def test_purging_keeps_the_stored_messages(root, tmp_path):
    store = tmp_path / "var" / "lib" / "wsmb" / "wsmb.db"
    store.parent.mkdir(parents=True)
    store.write_text("orders")
    here = os.environ | {"DPKG_ROOT": str(tmp_path), "DPKG_MAINTSCRIPT_PACKAGE": "wsmb"}
    assert "is kept" in output(root / "DEBIAN" / "postrm", "purge", env=here)
    assert store.read_text() == "orders"
    # dpkg itself removes only what a package owns.
    assert not (root / "var").exists()


def test_the_units_command_runs_the_default_configuration(root, unit, shop, tmp_path):
    file = tmp_path / "wsmb.yaml"
    file.write_text((root / "etc/wsmb/wsmb.yaml").read_text().replace("http://127.0.0.1:8081", shop))
    line = re.search("^ExecStart=(.*)", unit.read_text(), re.M)[1]
    line = line.replace("/usr/bin", f"{root}/usr/bin").replace("/etc/wsmb", str(tmp_path))
    with started(shlex.split(line), tmp_path) as bus:
        assert "<status>accepted" in post(f"{bus.origin}/example", order("A-1")).text
    assert "warning" not in output(WSMB, "check", file)


def test_systemd_accepts_the_unit(root, unit, tmp_path):
    unpacked = tmp_path / "wsmb.service"
    unpacked.write_text(unit.read_text().replace("=/usr/bin/wsmb", f"={root}/usr/bin/wsmb"))
    # An unknown key is only a warning, so any line about this unit counts.
    assert "wsmb.service" not in output("systemd-analyze", "verify", unpacked)


def test_systemd_rates_the_units_exposure_below_two_of_ten(unit):
    output("systemd-analyze", "security", "--offline=true", "--threshold=19", unit)


def test_systemd_waits_for_the_drain(root, unit):
    patience = int(re.search(r"^TimeoutStopSec=(\d+)s", unit.read_text(), re.M)[1])
    assert patience > drain_seconds(load(root / "etc/wsmb/wsmb.yaml"))
