from pathlib import Path

from tests.support.builders import funnel, manifest, vertex


def people(*properties, resource=None, **connector):
    """A resource `people`, which reads the files whose names start with that."""
    person = funnel("person", ["account", "email"], "name", *properties)
    resources = {"people": {"pipeline": [vertex("person")], **(resource or {})}}
    return manifest([person], resources, connector=connector)


def rows(start, stop):
    return "".join(f"u{n},p{n}@example.org,P{n}\n" for n in range(start, stop))


def csv(start, stop, header="account,email,name"):
    return f"{header}\n{rows(start, stop)}"


def append(name, text):
    with Path(name).open("a", encoding="utf-8", newline="") as file:
        file.write(text)
