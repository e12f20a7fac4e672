"""Write docs/reference.md from the algorithms' own help. Run by `./run docs`."""

import html
from typing import Any

from qgis.core import Qgis, QgsProcessingProvider
from start_qgis import ROOT, start_qgis

INTRODUCTION = """# Algorithm reference

`./run docs` makes this page from the algorithms' own help. Names in bold are required, and those
marked † are under Advanced in the dialog. On the command line, a list of fields is joined by `;`.
"""


def render_reference(provider: QgsProcessingProvider) -> str:
    algorithms = sorted(provider.algorithms(), key=lambda algorithm: (algorithm.group(), algorithm.displayName()))
    lines = [INTRODUCTION]
    group = ""
    for algorithm in algorithms:
        if algorithm.group() != group:
            group = algorithm.group()
            lines.append(f"## {group}\n")
        help_text = (
            algorithm.helpContent()["ALG_DESC"] if hasattr(algorithm, "helpContent") else algorithm.shortHelpString()
        )
        lines += [
            f"### {algorithm.displayName()}\n",
            f"`{algorithm.id()}`\n",
            html.unescape(help_text).replace("\n", "\n\n") + "\n",
        ]
        lines += [
            "| Name | Meaning | Default |",
            "| --- | --- | --- |",
            *map(_format_parameter_row, algorithm.parameterDefinitions()),
        ]
        values = (
            output for output in algorithm.outputDefinitions() if not algorithm.parameterDefinition(output.name())
        )
        lines += [*(f"| `{output.name()}` | Result: {output.description()}. | |" for output in values), ""]
    return "\n".join(lines)


def _format_parameter_row(definition: Any) -> str:
    flags = definition.flags()
    default = definition.defaultValue()
    default = "" if default is None or not isinstance(default, (str, int, float)) else f"`{default}`"
    name = (
        f"`{definition.name()}`"
        if default or flags & Qgis.ProcessingParameterFlag.Optional
        else f"**`{definition.name()}`**"
    )
    mark = " †" if flags & Qgis.ProcessingParameterFlag.Advanced else ""
    return (
        f"| {name}{mark} | {'Output: ' * definition.isDestination()}{definition.description()}. {definition.help()} | "
        f"{default} |"
    )


if __name__ == "__main__":
    with start_qgis() as provider:
        (ROOT / "docs" / "reference.md").write_text(render_reference(provider), encoding="utf-8")
