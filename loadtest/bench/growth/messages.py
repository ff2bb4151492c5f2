"""The dimensions of one message: its bytes, and the parts that it is split into."""

import re
from contextlib import ExitStack
from functools import partial

from .. import checks, nginx, payloads
from ..client import Request, post
from ..process import free_port
from ..proxies.wsmb import Wsmb
from ..scenarios import SCENARIOS
from ..secure.partner import partner
from .trial import Trial

_SCENARIOS = ["direct", "route-body", "validate", "xslt", "json", "secure"]
_REPEATS = 3


def message(trial: Trial) -> None:
    """Each step is the benchmark's check of that scenario, on a bus of its own."""
    soap = Request(payloads.make(trial.size).body)
    for scenario in map(SCENARIOS.__getitem__, _SCENARIOS):
        port, request = free_port(), scenario.request(soap)
        with ExitStack() as stack:
            process = stack.enter_context(Wsmb().serve(trial.rig, scenario, port))
            if scenario.secured:
                port = stack.enter_context(partner(trial.rig, port)).port
            with trial.step(process, scenario.name):
                for _ in range(_REPEATS):
                    scenario.check(partial(post, port), request)


def parts(trial: Trial) -> None:
    opening, order, closing = re.split(
        rb"(<order>.*?</order>)(?s:.*</order>)", payloads.make(1).body
    )
    request = Request(opening + order * trial.size + closing)
    refused = checks.in_header(nginx.REFUSE_HEADER, "yes")(request)
    service = {"request": {"split": "//order"}, "to": trial.rig.back_end, "parallel": 16}
    queued = service | {"reliability": {"queue": {"wait": "30s"}}}
    for name, own, sent, status, each in [
        ("split and gather", service, request, 200, b"<order>"),
        ("every part fails", service, refused, 500, b'outcome="fault"'),
        ("through a queue", queued, request, 200, b"<order>"),
    ]:
        with trial.running({"services": {"broker": own}}) as bus, trial.step(bus.process, name):
            for _ in range(_REPEATS):
                reply = post(bus.port, sent)
                holds = reply.status == status and reply.body.count(each) == trial.size
                checks.expect(holds, f"{trial.size} parts", reply)
