"""Write the reference pages from docstrings, roxygen comments and the typer app: python -m docs.reference

Types and help screens are left out, since their wording changes with the versions of Python, typer and click.
"""

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer

import schilda
from schilda.cli import app
from schilda.files import replacing

DOCS = Path(__file__).parent
# A roxygen block's texts, by tag. "" is the title and description, and "usage" the function's signature.
Tags = dict[str, list[str]]


def _line(text: str) -> str:
    return " ".join(text.split())


def _code(signature: str) -> str:
    return f"```text\n{textwrap.fill(signature, 100, subsequent_indent='    ', break_on_hyphens=False)}\n```"


def _docstring(documented: Any) -> Iterator[str]:
    for paragraph in inspect.cleandoc(documented.__doc__ or "").split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading in ("Args:", "Attributes:"):
            entries = (entry.split(": ", 1) for entry in re.split(r"\n(?=\S)", textwrap.dedent(body)))
            yield "\n".join(f"- `{name}`: {_line(text)}" for name, text in entries)
        elif heading == "Example:":
            yield f"<!-- not run: the data are only named -->\n```python\n{textwrap.dedent(body)}\n```"
        elif heading == "\b":
            yield f"<!-- not run: the files are only named -->\n```sh\n{_examples(body)}\n```"
        elif paragraph:
            yield _line(paragraph).replace("Returns:", "**Returns:**", 1)


def _examples(section: str) -> str:
    return textwrap.dedent(section.partition("\n")[2])


def _signature(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return _code(f"{name}{inspect.Signature(bare)}")


def _members(name: str, kind: type) -> Iterator[str]:
    for attribute, member in vars(kind).items():
        is_method = inspect.isfunction(member)
        if (is_method or isinstance(member, property)) and member.__doc__ and not attribute.startswith("_"):
            yield f"### {name}.{attribute}"
            if is_method:
                yield _signature(attribute, member)
            yield from _docstring(member)


def python_entries() -> Iterator[tuple[str, list[str]]]:
    names = sorted(set(dir(schilda)) - {"__version__"}, key=lambda name: (name[0].isupper(), name))
    for name in names:
        public = getattr(schilda, name)
        # LLM is the one class that users construct.
        called = inspect.isfunction(public) or public is schilda.LLM
        signature = [_signature(f"schilda.{name}", public)] if called else []
        members = _members(name, public) if inspect.isclass(public) else ()
        yield name, [*signature, *_docstring(public), *members]


def _roxygen_blocks() -> Iterator[Tags]:
    pattern = r"((?:^#'.*\n)+)([\w.]+) <- function(\((?s:.*?)\)) (?:\{|UseMethod)"
    for file in sorted((DOCS.parent / "R").glob("*.R")):
        for comment, name, arguments in re.findall(pattern, file.read_text(encoding="utf-8"), re.MULTILINE):
            text = re.sub(r"\[([\w.:]+\(\))\]", r"`\1`", re.sub(r"(?m)^#' ?", "", comment))
            opening, *tagged = re.split(r"(?m)^@(\w+) ?", text)
            tags: Tags = defaultdict(list, {"": [opening], "usage": [name + _line(arguments)]})
            for tag, content in zip(tagged[::2], tagged[1::2], strict=True):
                tags[tag].append(content.strip())
            tags["rdname"] = tags["rdname"] or [name]
            if tags["export"] and not tags["method"]:
                yield tags


def _prose(text: str, indent: str = "") -> str:
    """One line for each paragraph, and for each item of a list."""
    paragraphs = (re.split(r"\n\s*\* ", paragraph) for paragraph in text.strip().split("\n\n"))
    return "\n\n".join(f"\n{indent}- ".join(map(_line, items)) for items in paragraphs)


def _topic(tags: Tags) -> Iterator[str]:
    title, _, description = "".join(tags[""]).strip().partition("\n\n")
    yield f"{title}."
    yield "\n".join(_code(usage) for usage in tags["usage"]).replace("```\n```text\n", "")
    yield _prose(description)
    arguments = (text.split(maxsplit=1) for text in tags["param"])
    yield "\n".join(f"- `{name}`: {_prose(text, '  ')}" for name, text in arguments)
    yield from (f"Other arguments are as in [`{name}`](#{name})." for name in tags["inheritParams"])
    yield from (f"**Returns:** {_prose(text)}" for text in tags["return"])
    for heading, text in (section.split("\n", 1) for section in tags["section"]):
        yield f"**{heading}** {_prose(text)}"


def r_entries() -> Iterator[tuple[str, list[str]]]:
    topics: dict[str, Tags] = defaultdict(lambda: defaultdict(list))
    for block in _roxygen_blocks():
        for tag, texts in block.items():
            topics[block["rdname"][0]][tag] += texts
    return ((name, list(_topic(topics[name]))) for name in sorted(topics))


def _option(parameter: inspect.Parameter) -> str:
    kind, declared = get_args(parameter.annotation)
    if isinstance(declared, typer.models.ArgumentInfo):
        spelling = declared.metavar or parameter.name.upper()
    else:
        # Within Annotated, typer keeps the first flag in the place of the default.
        flags = [flag for flag in (declared.default, *(declared.param_decls or ())) if isinstance(flag, str)]
        name = parameter.name.replace("_", "-")
        implied = f"--{name} / --no-{name}" if kind is bool else f"--{name}"
        spelling = _line(f"{', '.join(flags) or implied} {declared.metavar or ''}")
    meaning = [declared.help or ""]
    if "list[" in str(kind) and "Repeat" not in meaning[0]:
        meaning.append("Repeatable.")
    if parameter.default is parameter.empty:
        meaning.append("Required.")
    elif parameter.default is not None and parameter.default is not False:
        meaning.append(f"Default: `{parameter.default}`.")
    return f"| `{spelling}` | {_line(' '.join(meaning))} |"


def _command(function: Any, shared: str = "") -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    rows = [
        _option(each) for each in parameters if each.annotation is not typer.Context and each.name != shared
    ]
    return [*_docstring(function), "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""]


def command_entries(group: typer.Typer = app, path: str = "schilda") -> Iterator[tuple[str, list[str]]]:
    if group.registered_callback:
        yield path, _command(group.registered_callback.callback)
    for command in group.registered_commands:
        assert command.callback
        name = command.name or command.callback.__name__.replace("_", "-")
        yield f"{path} {name}", _command(command.callback, shared="quiet")
    for inner in group.registered_groups:
        assert inner.typer_instance
        yield from command_entries(inner.typer_instance, f"{path} {inner.name}")


def _page(title: str, opening: str, entries: Iterator[tuple[str, list[str]]]) -> str:
    sections = dict(entries)
    parts = ["<!-- Written by `make reference`. Edit the source, not this page. -->", f"# {title}", opening]
    parts.append(" ·\n".join(f"[`{name}`](#{name.lower().replace(' ', '-')})" for name in sections))
    for name, paragraphs in sections.items():
        parts += [f"## {name}", *paragraphs]
    return "\n\n".join(filter(None, parts)) + "\n"


def pages() -> dict[Path, str]:
    return {
        DOCS / "reference-python.md": _page(
            "Python reference", "Every public name of `schilda`. `help()` adds the types.", python_entries()
        ),
        DOCS / "reference-r.md": _page(
            "R reference",
            "Every function of `scHilda`. Their help pages add examples. Options in `...` are "
            "[Python's](reference-python.md).",
            r_entries(),
        ),
        DOCS / "reference-command.md": _page(
            "Command reference",
            "Every command takes `--help` and `--quiet`. Defaults that are not shown are "
            "[Python's](reference-python.md).",
            command_entries(),
        ),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
