"""The pieces of PromQL that panels share."""

WINDOW = "$__rate_interval"
WINDOW_SECONDS = "($__rate_interval_ms / 1000)"

# The labels of a metric that the dashboard's variables choose among.
SERVICE = 'service=~"$service"'
OPERATION = f'{SERVICE}, operation=~"$operation"'
DESTINATION = 'destination=~"$destination"'


def series(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join(['job=~"$job"', 'instance=~"$instance"', *matchers]) + "}"


def count(counter: str, window: str = WINDOW, seconds: str = WINDOW_SECONDS) -> str:
    """The events within the window.

    Many series appear with their first event, which increase() therefore misses. So a series that
    is younger than the window counts in full: one that was absent although its bus was scraped, or
    whose bus has started since.
    """
    scraped = f"{series('wsmb_build_info')} offset {window}"
    started = f"time() - {series('process_start_time_seconds')} < {seconds}"
    absent = f"{counter} unless {counter} offset {window}"
    young = f"({absent}) and on (job, instance) ({scraped} or {started})"
    return f"({young} or increase({counter}[{window}]))"


def rate(by: str, metric: str, *matchers: str) -> str:
    return f"sum by ({by}) {count(series(metric, *matchers))} / {WINDOW_SECONDS}"


def recent(by: str, metric: str, *matchers: str) -> str:
    """The events of the last five minutes, for whatever has had any."""
    return f"round(sum by ({by}) {count(series(metric, *matchers), '5m', '300')}) > 0"


def quantile(share: float, by: str, histogram: str, *matchers: str) -> str:
    buckets = f"rate({series(histogram + '_bucket', *matchers)}[{WINDOW}])"
    labels = f"le, {by}" if by else "le"
    # What has had no requests is NaN, and is left out by the comparison.
    return f"histogram_quantile({share}, sum by ({labels}) ({buckets})) >= 0"


def highest(by: str, metric: str, *matchers: str) -> str:
    """Buses that share a store each report all of it, so their gauges are not added up."""
    return f"max by ({by}) ({series(metric, *matchers)})"


def lowest(by: str, metric: str, *matchers: str) -> str:
    return f"min by ({by}) ({series(metric, *matchers)})"


def total(by: str, metric: str, *matchers: str) -> str:
    return f"sum by ({by}) ({series(metric, *matchers)})"
