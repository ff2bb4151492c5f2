"""The kinds of panel, and the frame that every dashboard has."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.builders import timeseries as graphs
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import common as option
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from promql import SERVICE, series

Panel = Builder[model.Panel]

SOURCE = option.DataSourceRef(type_val="prometheus", uid="${datasource}")
VARIABLES = {
    "job": "wsmb_build_info",
    "instance": 'wsmb_build_info{job=~"$job"}',
    "service": series("wsmb_messages_in_flight"),
    "operation": series("wsmb_messages_total", SERVICE),
    "destination": series("wsmb_destination_requests_total"),
}
# For the series whose names end in these outcomes and states.
COLOURS = {
    "success|delivered": "green",
    "accepted|pending": "blue",
    "rejected|retry": "yellow",
    "fault|expired": "orange",
    "failed|dead": "red",
    "error|in-doubt": "purple",
}


def query(expression: str, legend: str = "", name: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).ref_id(name).expr(expression).legend_format(legend)


def thresholds(lowest: str, above: Mapping[float, str]) -> dashboard.ThresholdsConfig:
    steps = [model.Threshold(color=lowest)]
    steps += [model.Threshold(value=value, color=colour) for value, colour in above.items()]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def number(
    title: str, about: str, unit: str, expression: str, bad: float | None = None, good: float | None = None
) -> Panel:
    """One figure. It is red from `bad` upwards, or below `good`."""
    if good is not None:
        colours = thresholds("red", {good: "green"})
    else:
        colours = thresholds("text", {}) if bad is None else thresholds("green", {bad: "red"})
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(4)
        .height(4)
        .unit(unit)
        .no_value("-")
        .thresholds(colours)
        .graph_mode(option.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .with_target(query(expression).instant())
    )


def graph(title: str, about: str, unit: str, lines: Mapping[str, str], span: int = 12) -> Panel:
    """`lines` has a query for each legend."""
    legend = common.VizLegendOptions().show_legend(True).placement(option.LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(option.TooltipDisplayMode.MULTI)
    panel = (
        graphs.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(span)
        .height(8)
        .unit(unit)
        .min(0)
        .fill_opacity(8)
        .legend(legend.display_mode(option.LegendDisplayMode.LIST))
        .tooltip(tooltip.sort(option.SortOrder.DESCENDING))
    )
    for name, (label, expression) in zip("ABCD", lines.items(), strict=False):
        panel.with_target(query(expression, label, name).range())
    if any(label in ("{{outcome}}", "{{state}}", "{{result}}") for label in lines):
        for names, colour in COLOURS.items():
            fixed = model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})
            panel.override_by_regexp(f"/^({names})$/", [fixed])
    return panel


def states(
    title: str, about: str, legend: str, expression: str, good: str, bad: str, bad_at: int, span: int = 12
) -> Panel:
    """A bar over time for each series of a gauge that is 0 or 1."""
    names = {
        str(bad_at): model.ValueMappingResult(text=bad, color="red", index=0),
        str(1 - bad_at): model.ValueMappingResult(text=good, color="green", index=1),
    }
    return (
        statetimeline.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(span)
        .height(8)
        .no_value("None")
        # With thresholds as the scheme, the timeline would show those in place of the names.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED))
        .mappings([model.ValueMap(options=names)])
        .legend(common.VizLegendOptions().show_legend(False))
        .with_target(query(expression, legend).range())
    )


def table(
    title: str, about: str, column: str, unit: str, expression: str, span: int = 12, rising: bool = False
) -> Panel:
    """A row for each series, with its labels and its value now."""
    tidy = {"excludeByName": {"Time": True}, "renameByName": {"Value": column}}
    return (
        tables.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(span)
        .height(8)
        .override_by_name(column, [model.DynamicConfigValue("unit", unit)])
        .sort_by([common.TableSortByFieldState().display_name(column).desc(not rising)])
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=tidy))
        .with_target(query(expression).instant().format(PromQueryFormat.TABLE))
    )


def variable(label: str) -> dashboard.QueryVariable:
    choice = (
        dashboard.QueryVariable(label)
        .label(label.title())
        .datasource(SOURCE)
        .query(f"label_values({VARIABLES[label]}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .current(model.VariableOption(text="All", value="$__all"))
    )
    # All jobs are only those of a bus, since other programs export process_* too. All services
    # include none, as for a request to an unknown path.
    return choice if label in ("job", "instance") else choice.all_value(".*")


def board(name: str, about: str, variables: Sequence[str], rows: Mapping[str, Sequence[Panel]]) -> model.Dashboard:
    others = (
        dashboard.DashboardLink("wsmb")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags(["wsmb"])
        .include_vars(True)
        .keep_time(True)
    )
    frame = (
        dashboard.Dashboard(f"wsmb: {name}")
        .uid(f"wsmb-{name}")
        .description(about)
        .tags(["wsmb"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )
    for label in ("job", "instance", *variables):
        frame.with_variable(variable(label))
    for title, panels in rows.items():
        frame.with_row(dashboard.Row(title))
        for panel in panels:
            frame.with_panel(panel)
    built = frame.build()
    for link in built.links or []:
        # The SDK would tuck it away in a menu, though the key is optional.
        link.placement = None  # type: ignore[assignment]
    for position, each in enumerate(built.panels or [], start=1):
        each.id_val = position
    return built
