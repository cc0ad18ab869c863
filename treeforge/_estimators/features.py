"""What a model made of its columns: `features_`, and the table of it that a notebook shows."""

from dataclasses import dataclass
from html import escape
from typing import Any

from treeforge._data.schema import NUMBER, Schema
from treeforge._exceptions import quote

_MOST_FEATURES, _MOST_LEVELS = 100, 5


@dataclass(frozen=True)
class FeatureInfo:
    """A column as the model reads it. Its `levels` are split into two sets, or at a threshold if `ordered`."""

    name: str
    kind: str
    levels: list[Any] | None = None
    ordered: bool = False


def list_features(schema: Schema) -> list[FeatureInfo]:
    found = []
    for position, name in enumerate(schema.name_features()):
        feature = schema.encoded.get(position, NUMBER)
        levels: Any = feature.levels
        if levels is not None:
            levels = list(levels) if levels.dtype.kind in "mM" else levels.tolist()
        found.append(
            FeatureInfo(name, "boolean" if position in schema.booleans else feature.kind, levels, feature.ordered)
        )
    return found


def features_as_html(features: list[FeatureInfo]) -> str:
    rows = [(feature.name, feature.kind, _show_levels(feature)) for feature in features[:_MOST_FEATURES]]
    if len(features) > _MOST_FEATURES:
        rows.append((f"... {len(features) - _MOST_FEATURES:,} more", "", ""))

    def as_row(cells: tuple[str, ...], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    table = as_row(("feature", "kind", "levels"), "th") + "".join(as_row(row, "td") for row in rows)
    # The classes keep a notebook from setting text between two dollar signs as mathematics.
    return (
        f'<details open class="tex2jax_ignore mathjax_ignore"><summary>Features ({len(features):,})</summary>'
        f"<table>{table}</table></details>"
    )


def _show_levels(feature: FeatureInfo) -> str:
    if feature.levels is None:
        return ""
    shown = [*map(quote, feature.levels[:_MOST_LEVELS]), *["..."] * (len(feature.levels) > _MOST_LEVELS)]
    return f"{len(feature.levels):,}: {(' < ' if feature.ordered else ', ').join(shown)}"
