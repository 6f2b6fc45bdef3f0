"""The manual's examples: finding them, running them, and checking those that cannot run against the code."""

import ast
import inspect
import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path

import typer
from typer.testing import CliRunner

import schilda
from schilda.cli import app

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    runs: bool


def examples(page):
    blocks = re.findall(
        r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", page.read_text(encoding="utf-8"), re.MULTILINE
    )
    return [Example(language, code, not excuse) for excuse, language, code in blocks]


def run_page(page, names):
    """Runs the page's Python and shell in order, in the working folder. Python starts from `names`."""
    for example in examples(page):
        if example.language == "python" and example.runs:
            exec(compile(example.code, page.name, "exec"), names)
        elif example.language == "python":
            check_calls(example.code)
        elif example.language == "sh":
            for line in example.code.replace("\\\n", " ").splitlines():
                follow(shlex.split(line, comments=True), runs=example.runs)


def check_calls(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="schilda"), attr=name)):
                keywords = {keyword.arg: None for keyword in node.keywords}
                inspect.signature(getattr(schilda, name)).bind(*node.args, **keywords)


def follow(words, *, runs):
    """Only schilda itself is ever run."""
    match words:
        case ["schilda", *arguments] if runs:
            outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, f"{shlex.join(words)}\n{outcome.output}"
        case ["schilda", *arguments]:
            parse_command(arguments)
        case ["make", target]:
            assert re.search(rf"(?m)^{target}:", (ROOT / "Makefile").read_text(encoding="utf-8")), target
        case ["pip", "install", "-r", path]:
            assert (ROOT / path).is_file(), path
        case ["pip", "install", wanted]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
            assert wanted in [".", *(f".[{extra}]" for extra in project["optional-dependencies"])], wanted
        case ["python", "-m", module, *arguments]:
            path = ROOT / module.replace(".", "/")
            check_script(path / "__main__.py" if path.is_dir() else path.with_suffix(".py"), arguments)
        case ["python" | "Rscript", script, *arguments]:
            check_script(ROOT / script, arguments)
        case _:
            assert words[0] == "export", f"Nothing checks {shlex.join(words)}"


def parse_command(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    command.make_context(command.name, arguments)


def check_script(path, arguments):
    source = path.read_text(encoding="utf-8")
    for flag in (word for word in arguments if word.startswith("--")):
        assert f'"{flag}"' in source or f'"{flag.replace("--no-", "--")}"' in source, (path.name, flag)
