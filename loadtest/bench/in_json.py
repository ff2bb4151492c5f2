"""The scenario `json`: the same orders, sent as JSON."""

import json
from dataclasses import replace

from . import checks
from .client import PATH, Request
from .rig import CONTRACT, Rig


def contract(rig: Rig) -> str:
    """The back end echoes, so in this contract the reply has the element of the request."""
    text = (CONTRACT / "orders.wsdl").read_text().replace("m:buyStocksResponse", "m:buyStocks")
    file = rig.folder("json-contract") / "orders.wsdl"
    file.write_text(text)
    file.with_name("orders.xsd").write_bytes((CONTRACT / "orders.xsd").read_bytes())
    return str(file)


def request(soap: Request) -> Request:
    numbers = {"price": float, "volume": int}
    orders = [
        {name: numbers.get(name, str)(text) for name, text in order}
        for order in checks.orders(soap.body, "buyStocks")
    ]
    body = json.dumps({"order": orders}).encode()
    return Request(body, {"Content-Type": "application/json"}, f"{PATH}/buyStocks")


def converts(send: checks.Send, request: Request) -> None:
    sent, reply = json.loads(request.body), send(request)
    checks.expect(reply.status == 200 and reply.branch == "/default", "the back end's reply", reply)
    checks.expect(json.loads(reply.body) == sent, "every order back", reply)
    sent["order"][-1]["volume"] = "lots"
    checks.refuses(send, replace(request, body=json.dumps(sent).encode()), "an invalid message")
