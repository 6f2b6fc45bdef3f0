import typer


def doctor() -> None:
    """Check the installation, and say how to mend what is missing.

    \b
    Example:
      schilda doctor
    """
    from schilda.api.doctor import run_checks

    checks = run_checks()
    for check in checks:
        mark = "ok" if check.passed else "MISSING" if check.required else "absent"
        print(f"{mark:<8}{check.name:<16}{check.detail}")
    if not all(check.passed for check in checks if check.required):
        raise typer.Exit(1)
