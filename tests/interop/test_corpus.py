"""The bus republishes each real contract so that a client needs nothing but the bus."""

from urllib.parse import urljoin

import pytest
import requests
import zeep
from lxml import etree
from openapi_spec_validator import OpenAPIV31SpecValidator

from bus import running_bus
from corpus import CORPUS, contracts
from host import running_host
from processes import HERE

CONTRACTS = contracts()
STANDARD_SCHEMAS = {
    "http://schemas.xmlsoap.org/soap/encoding/": "soap-encoding.xsd",
    "https://www.w3.org/2001/xml.xsd": "xml.xsd",
}
PREFIXES = {
    "soap11": "http://schemas.xmlsoap.org/wsdl/soap/",
    "soap12": "http://schemas.xmlsoap.org/wsdl/soap12/",
    "wsdl": "http://schemas.xmlsoap.org/wsdl/",
    "xs": "http://www.w3.org/2001/XMLSchema",
}
LINKS = "//wsdl:import/@location | //xs:schema/xs:*/@schemaLocation"
ADDRESSES = "//wsdl:port/*/@location | //wsdl:port/*/*[local-name() = 'Address']/text()"
# By the namespace of a port's address: the media type and the envelope's namespace.
SOAP_VERSIONS = {
    PREFIXES["soap11"]: ("text/xml", "http://schemas.xmlsoap.org/soap/envelope/"),
    PREFIXES["soap12"]: ("application/soap+xml", "http://www.w3.org/2003/05/soap-envelope"),
}


class Confined(zeep.Transport):
    """Refuses, before it connects, whatever lies outside the given places."""

    def __init__(self, *places):
        super().__init__()
        self.places = tuple(f"{place}/" for place in places)
        self.refused = []

    def load(self, url):
        if not url.startswith(self.places):
            self.refused.append(url)
            raise OSError(f"refused to fetch {url}")
        return super().load(url)


class WithStandardSchemas(Confined):
    def load(self, url):
        if name := STANDARD_SCHEMAS.get(url):
            return (HERE / "standard" / name).read_bytes()
        return super().load(url)


def outline(wsdl, transport):
    """The services, ports and operations that zeep sees."""
    return {
        service.name: {
            port.name: (type(port.binding).__name__, port.binding.name, set(port.binding.all()))
            for port in service.ports.values()
        }
        for service in zeep.Client(wsdl, transport=transport).wsdl.services.values()
    }


def each(contracts):
    return pytest.mark.parametrize("contract", contracts, ids=lambda contract: contract.name)


def find(documents, xpath):
    return [node for root in documents for node in root.xpath(xpath, namespaces=PREFIXES)]


@pytest.fixture(scope="module")
def host():
    with running_host() as host:
        yield host


@pytest.fixture
def bus(tmp_path, monkeypatch, host, contract):
    # Should the bus try to fetch from a real host, the attempt ends here, and fails.
    for variable in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, host.origin)
    # Without `to`, the bus would send to the real host in the WSDL.
    service = {"wsdl": host.source_of(contract), "to": f"{host.origin}/echo"}
    service["rest"] = contract.is_literal
    with running_bus(tmp_path, {"legacy": service}) as bus:
        yield bus


@pytest.fixture
def published(bus):
    """Every document that the bus's WSDL leads to. A link that leaves the bus is an error."""
    transport = Confined(bus.origin)
    documents, waiting = {}, [bus.wsdl("legacy")]
    while waiting:
        if (url := waiting.pop()) not in documents:
            documents[url] = etree.fromstring(transport.load(url))
            waiting += (urljoin(url, link) for link in find([documents[url]], LINKS))
    return documents.values()


@each(CONTRACTS)
def test_published_graph_holds_every_operation(contract, published):
    assert len(find(published, "//wsdl:portType/wsdl:operation")) == contract.operations


@each(CONTRACTS)
def test_every_address_points_at_the_bus(bus, published):
    addresses = find(published, ADDRESSES)
    assert len(addresses) >= len(find(published, "//wsdl:port"))
    assert [url for url in addresses if not url.startswith(f"{bus.origin}/")] == []


@each(CONTRACTS)
def test_every_soap_address_leads_to_the_back_end(bus, published):
    addresses = find(published, "//wsdl:port/soap11:address | //wsdl:port/soap12:address")
    assert addresses
    for address in addresses:
        media_type, namespace = SOAP_VERSIONS[etree.QName(address).namespace]
        url = address.get("location")
        assert url.startswith(f"{bus.origin}/")
        envelope = f'<Envelope xmlns="{namespace}"><Body><Ping xmlns="urn:x"/></Body></Envelope>'
        reply = requests.post(url, envelope, headers={"Content-Type": media_type}, timeout=30)
        assert (reply.status_code, reply.text) == (200, envelope)


@each([contract for contract in CONTRACTS if contract.zeep_reads_it])
def test_zeep_sees_the_original_outline_and_fetches_from_the_bus_alone(bus, host, contract):
    bus_only = Confined(bus.origin)
    seen = outline(bus.wsdl("legacy"), bus_only)
    assert bus_only.refused == []
    assert seen == outline(host.source_of(contract), WithStandardSchemas(CORPUS, host.origin))


@each([contract for contract in CONTRACTS if contract.is_literal])
def test_the_openapi_document_is_valid(bus):
    document = requests.get(f"{bus.origin}/legacy/openapi.json", timeout=60).json()
    assert document["paths"]
    OpenAPIV31SpecValidator(document).validate()
