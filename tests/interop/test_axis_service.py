"""An Axis 1.4 rpc/encoded client, generated from the bus's WSDL, calls an Axis service."""

import pytest

from bus import running_bus
from clients import running_client
from java import AXIS, build_with_axis, java, javac
from processes import HERE, free_ports, serving

SOURCES = HERE / "axis"


@pytest.fixture(scope="module")
def back_end_wsdl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("axis-server")
    [port] = free_ports(1)
    classpath = javac(AXIS, folder, SOURCES / "DepotServer.java", *SOURCES.glob("depot/*.java"))
    command = java(classpath, "DepotServer", SOURCES / "server.wsdd", str(port))
    url = f"http://127.0.0.1:{port}/axis/services/Depot?wsdl"
    with serving(command, url, folder / "server.log"):
        yield url


@pytest.fixture(scope="module")
def bus(tmp_path_factory, back_end_wsdl):
    with running_bus(tmp_path_factory.mktemp("bus"), {"depot": {"wsdl": back_end_wsdl}}) as bus:
        yield bus


@pytest.fixture(scope="module")
def call(tmp_path_factory, bus):
    folder = tmp_path_factory.mktemp("axis-client")
    classpath = build_with_axis(bus.wsdl("depot"), folder, SOURCES / "DepotClient.java")
    with running_client(java(classpath, "DepotClient"), folder) as call:
        yield call


def test_encoded_array_reaches_the_service(bus, call):
    with bus.counting("depot", "weigh", "success"):
        assert call("weigh", grams=[100, 20, 3]) == {"total": 123}


def test_arrays_of_structs_cross_both_ways(bus, call):
    with bus.counting("depot", "sortByWeight", "success"):
        reply = call("sortByWeight", sender="Zoë 日本", grams=[30, 10])
    assert reply["parcels"] == [["Zoë 日本", 10], ["Zoë 日本", 30]]


def test_multiref_keeps_a_shared_object_shared(bus, call):
    with bus.counting("depot", "sortByWeight", "success"):
        reply = call("sortByWeight", sender="Ann", grams=[3, 2, 1])
    assert "<multiRef" in reply["reply"]
    assert reply["oneSender"]


def test_declared_fault_becomes_the_generated_exception(bus, call):
    with bus.counting("depot", "weigh", "fault"):
        assert call("weigh", grams=[600, 600]) == {"limit": 1000}
