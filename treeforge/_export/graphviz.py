"""A tree in Graphviz's DOT language."""

import html
import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any

from treeforge._estimators.base_tree import SingleTree
from treeforge._export.boxes import LINE_COLOR, Box, make_boxes


def export_graphviz(
    decision_tree: SingleTree,
    out_file: str | PathLike[str] | IO[str] | None = None,
    *,
    max_depth: int | None = None,
    feature_names: Iterable[Any] | None = None,
    class_names: Iterable[Any] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Sequence[Any] | None = None,
    max_levels: int | None = 5,
    show_missing: bool = True,
) -> str | None:
    """Return a fitted tree in the DOT language, or write it to `out_file`, a path or an open text file.

    Parameters
    ----------
    leaves_parallel : bool
        Put all leaves in the last row.
    rotate : bool
        Draw from left to right.
    special_characters : bool
        Use HTML-like labels, with a bold question and the sign ≤.
    fontname : str
        The font of all text.

    The other arguments are those of `plot_tree`.
    """
    if not re.fullmatch(r"[\w ,.:+-]+", fontname):  # Graphviz copies it into SVG unescaped
        raise ValueError(f"fontname must be the name of a font, not {fontname!r}.")
    boxes = make_boxes(**locals(), at_most="≤" if special_characters else "<=")
    common = f'color="{LINE_COLOR}", fontname="{fontname}"'
    statements = [
        f"rankdir={'LR' if rotate else 'TB'}",
        "ordering=out",
        f'node [shape=box, margin="0.14,0.08", style="filled{", rounded" if rounded else ""}", {common}]',
        f'edge [arrowsize=0.6, fontsize=11, fontcolor="{LINE_COLOR}", {common}]',
    ]
    for box in boxes:
        text = _html_label(box) if special_characters else _plain_label(box)
        statements.append(f'{box.entry.node} [label={text}, fillcolor="{box.fill}", fontcolor="{box.ink}"]')
        if box.entry.parent is not None:
            statements.append(f'{box.entry.parent} -> {box.entry.node} [label=" {box.answer} "]')
    if leaves_parallel:
        statements.append(f"{{rank=same; {'; '.join(str(box.entry.node) for box in boxes if not box.question)}}}")
    source = "digraph Tree {\n" + "".join(f"{statement};\n" for statement in statements) + "}\n"

    if out_file is None:
        return source
    if isinstance(out_file, str | PathLike):
        Path(out_file).write_text(source, encoding="utf-8")
    else:
        out_file.write(source)
    return None


def _plain_label(box: Box) -> str:
    return '"' + r"\n".join(map(_escape, box.question + box.facts)) + '"'


def _html_label(box: Box) -> str:
    lines = [f"<b>{_escape_html(line)}</b>" for line in box.question] + list(map(_escape_html, box.facts))
    return f"<{'<br/>'.join(lines)}>"


# Graphviz expands backslashes (\N is the node's name) and entities (&lt;) in both kinds of label.
def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _escape_html(text: str) -> str:
    return html.escape(text.replace("\\", "\\\\"))
