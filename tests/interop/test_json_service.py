"""Standard tools against the JSON facade, before a back end that echoes."""

import subprocess
import sys
from pathlib import Path

import pytest
import requests
from openapi_spec_validator import OpenAPIV31SpecValidator

from bus import running_bus
from host import running_host
from processes import HERE


@pytest.fixture
def document(tmp_path):
    with running_host() as host:
        service = {
            "wsdl": str(HERE.parent / "json" / "types.wsdl"),
            "to": f"{host.origin}/echo",
            "rest": True,
            "operations": {
                "Values": {"rest": {"method": "GET", "path": "/things/{count}"}},
                "Add": {"rest": {"method": "PUT", "path": "/sums/{a}"}},
            },
        }
        with running_bus(tmp_path, {"types": service}) as bus:
            yield f"{bus.origin}/types/openapi.json"


def test_the_document_is_valid_openapi(document):
    OpenAPIV31SpecValidator(requests.get(document, timeout=30).json()).validate()


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(document, tmp_path):
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
    command = [Path(sys.executable).with_name("schemathesis"), "run", document, "--seed", "8"]
    command += ["--checks", ",".join(checks), "--phases", "coverage,fuzzing"]
    command += ["--max-examples", "30", "--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 6" in run.stdout
