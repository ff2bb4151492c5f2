"""pika calls the sample shop through the bus, and serves the bus's HTTP callers."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pika
import pytest
import requests
import zeep

from bus import running_bus
from processes import HERE, free_ports, private_broker, serving

SHOP = HERE.parents[1] / "config" / "examples" / "shop"
ORDER = (SHOP / "order.xml").read_bytes()
SECONDS = 30
STATUS = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
<GetStatusResponse xmlns="urn:shop:orders"><orderId>A-1</orderId><status>prêt</status>
</GetStatusResponse></s:Body></s:Envelope>"""
FAULT = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><s:Fault>
<faultcode>s:Client</faultcode><faultstring>no such order</faultstring>
</s:Fault></s:Body></s:Envelope>"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with private_broker(tmp_path_factory.mktemp("rabbitmq")) as url:
        yield url


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [os.environ["WSMB"], "demo", "--shop-only", "--shop", address]
    with serving(command, f"http://{address}/orders?wsdl", tmp_path_factory.mktemp("shop") / "log"):
        yield f"http://{address}/orders"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bus")


@pytest.fixture(scope="module")
def bus(folder, broker, shop):
    wsdl = str(SHOP / "orders.wsdl")
    services = {
        "shop": {"wsdl": wsdl, "from": f"{broker}?queue=shop", "request": ["validate"], "to": shop},
        "asked": {"wsdl": wsdl, "to": f"{broker}?queue=asked"},
        "told": {"to": {"url": f"{broker}?queue=told", "one_way": True}},
        "mover": {"from": f"{broker}?queue=moving", "to": f"{broker}?queue=moved"},
    }
    with running_bus(folder, services) as bus:
        yield bus


@pytest.fixture
def channel(broker, bus):
    with pika.BlockingConnection(pika.URLParameters(broker)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        for queue in ["shop", "asked", "told", "moving", "moved"]:
            channel.queue_declare(queue, durable=True)
        yield channel


def publish(channel, queue, body, **properties):
    channel.basic_publish("", queue, body, pika.BasicProperties(**properties), mandatory=True)


def take(channel, queue):
    method, properties, body = next(channel.consume(queue, inactivity_timeout=SECONDS))
    assert method, f"no message came to {queue}"
    channel.basic_ack(method.delivery_tag)
    channel.cancel()
    return properties, body


def call(channel, body):
    replies = channel.queue_declare("", exclusive=True).method.queue
    publish(channel, "shop", body, reply_to=replies, correlation_id="c-1")
    properties, reply = take(channel, replies)
    assert properties.correlation_id == "c-1"
    return properties, reply


def stored(bus, folder, **filters):
    """Waits for a message in the bus's store."""
    deadline = time.monotonic() + SECONDS
    token = {"Authorization": f"Bearer {(folder / 'store' / 'admin-token').read_text().strip()}"}
    while time.monotonic() < deadline:
        url = f"{bus.admin}/api/queue/messages"
        if found := requests.get(url, filters, headers=token, timeout=SECONDS).json()["messages"]:
            return found[0]
        time.sleep(0.05)
    pytest.fail(f"no stored message has {filters}")


def test_pika_gets_the_shops_reply(channel):
    properties, reply = call(channel, ORDER)
    assert b"total>74.3" in reply
    assert properties.content_type.startswith("text/xml")
    assert "SOAPJMS_isFault" not in properties.headers


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ((SHOP / "bad-order.xml").read_bytes(), b"invalid-message"),
        ((SHOP / "status.xml").read_bytes().replace(b"A-1001", b"B-1"), b"there is no order B-1"),
    ],
    ids=["of the bus", "of the shop"],
)
def test_pika_gets_a_fault(channel, body, reason):
    properties, reply = call(channel, body)
    assert reason in reply
    assert properties.headers["SOAPJMS_isFault"] is True


def test_pika_sends_one_way_past_a_message_with_a_binary_id(bus, folder, channel):
    publish(channel, "shop", ORDER, message_id=b"\xff\x00\xfe")
    publish(channel, "shop", ORDER, message_id="one-way")
    assert stored(bus, folder, state="delivered", id="one-way")["operation"] == "PlaceOrder"
    assert stored(bus, folder, state="dead", operation="(refused)")["error"] == "bad-request"


def test_pika_gets_a_one_way_request(bus, channel):
    headers = {"Content-Type": "text/xml", "SOAPAction": '"urn:do"', "Idempotency-Key": "k-1"}
    accepted = requests.post(f"{bus.origin}/told", ORDER, headers=headers, timeout=SECONDS)
    properties, body = take(channel, "told")
    assert (accepted.status_code, body) == (202, ORDER)
    assert (properties.message_id, properties.delivery_mode) == ("k-1", 2)
    assert (properties.reply_to, properties.headers["SOAPJMS_soapAction"]) == (None, "urn:do")


def ask_pika(bus, channel, reply):
    """zeep calls by HTTP, and pika answers with nothing but a body and the correlation id."""
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(zeep.Client(bus.wsdl("asked")).service.GetStatus, "A-1")
        request, body = take(channel, "asked")
        assert b">A-1<" in body
        publish(channel, request.reply_to, reply, correlation_id=request.correlation_id)
        return answer.result(SECONDS)


def test_pika_answers_zeep(bus, channel):
    assert ask_pika(bus, channel, STATUS).status == "prêt"


def test_pikas_fault_reaches_zeep(bus, channel):
    with pytest.raises(zeep.exceptions.Fault, match="no such order"):
        ask_pika(bus, channel, FAULT)


def test_pikas_typed_headers_survive_a_mover(channel):
    headers = {"n": 2**40, "yes": True, "raw": b"\xff", "list": [1, "a"], "table": {"none": None}}
    publish(channel, "moving", ORDER, headers=headers, priority=4)
    properties, body = take(channel, "moved")
    assert (body, properties.priority) == (ORDER, 4)
    assert {name: properties.headers[name] for name in headers} == headers
