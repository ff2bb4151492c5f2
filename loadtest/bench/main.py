"""A run, from the command line to the report."""

from collections.abc import Callable

from . import nginx
from .amqp.held import measure_held
from .amqp.measure import measure_amqp
from .amqp.scale import measure_scale
from .cluster import database
from .cluster.measure import measure_endurance, measure_nodes, measure_rates
from .command import progress
from .measure import measure, measure_start
from .options import Options, parse
from .procedures.measure import measure_procedures
from .proxies import Proxy
from .proxies.camel import Camel
from .proxies.cxf import Cxf, NativeCxf
from .proxies.nginx import Nginx
from .proxies.wsmb import PlainWsmb, Wsmb
from .queue.measure import measure_backlog, measure_queue
from .report import Report, machine
from .rig import OUTPUT
from .set_up import set_up

PROXIES: dict[str, Callable[[], Proxy]] = {
    "wsmb": Wsmb,
    "plain": PlainWsmb,
    "nginx": Nginx,
    "camel": Camel,
    "cxf": Cxf,
    "cxf-native": NativeCxf,
}


def main() -> None:
    print(_run(parse(PROXIES)).markdown())
    progress(f"Written to results.md, results.json and results.svg in {OUTPUT}")


def _run(options: Options) -> Report:
    needed = {"wsmb"}.union(*(scenario.proxies for scenario in options.scenarios))
    proxies = {name: PROXIES[name]() for name in options.proxies if name in needed}
    rig = set_up(options.connections)
    load = f"{options.connections} connections, {options.rounds} rounds of {options.seconds} s"
    versions = {name: proxy.version() for name, proxy in proxies.items()}
    report = Report({"machine": machine(), "load": load} | versions)
    with nginx.back_end(rig):
        if "wsmb" in proxies:
            report.start = measure_start(rig, proxies["wsmb"])
        for scenario in options.scenarios:
            rivals = [proxy for name, proxy in proxies.items() if name in scenario.proxies]
            report.results += measure(rig, scenario, rivals, options)
            # After each scenario, so that a later failure does not cost the earlier figures.
            report.write(OUTPUT)
        if options.queue:
            report.queue.rows += measure_queue(rig, options)
            report.write(OUTPUT)
        if options.backlog:
            rows, report.queue.backlog = measure_backlog(rig, options)
            report.queue.rows += rows
            report.write(OUTPUT)
        if options.cluster or options.endurance:
            report.setup["database"] = database.version()
            with database.private_database(rig) as server:
                if options.cluster:
                    report.cluster.rows = measure_rates(rig, server, options)
                    report.cluster.delivered_per_second = measure_nodes(rig, server)
                    report.write(OUTPUT)
                if options.endurance:
                    report.cluster.minutes = measure_endurance(rig, server, options.endurance)
                    report.write(OUTPUT)
        if options.procedures:
            report.procedures.rounds = measure_procedures(rig, options)
            report.write(OUTPUT)
        if options.amqp:
            report.messaging.rows += measure_amqp(rig, options)
            report.write(OUTPUT)
        if options.held:
            report.messaging.rows += measure_held(rig, options)
            report.messaging.scale += measure_scale(rig)
            report.write(OUTPUT)
    return report
