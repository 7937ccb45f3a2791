"""Read a report's figures back from its HTML."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from tests.support.command import onefold


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        if tag != "meta":
            self.tree.start(tag, dict(attrs))

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def report():
    parser = _Parser()
    parser.feed(onefold("report").stdout_bytes.decode().strip())
    return parser.tree.close()


def text(element):
    return "".join(element.itertext())


def numbers(element):
    return [int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", text(element))]


def section(page, name):
    [found] = [s for s in page.iter("section") if s.findtext("h2/bdi", s.findtext("h2")) == name]
    return found


def cards(element, kind):
    return element.findall(f".//div[@class='card {kind}']")


def totals(page):
    return {text(name): numbers(value)[0] for name, value in page.findall(".//dl/div")}


def rows(element):
    """The first table, as a dict of the filled cells for each row."""

    def value(cell):
        return numbers(cell)[0] if cell.get("class") == "n" else text(cell)

    header, *body = element.find(".//table").iter("tr")
    return [
        {text(name): value(cell) for name, cell in zip(header, row, strict=True) if text(cell)}
        for row in body
    ]


def examples(element, kind):
    return [example for card in cards(element, kind) for example in card.iter("details")]


def summary(example):
    """The title, the remark and the number of records."""
    title, remark, count = example.find("summary")
    return text(title), text(remark), numbers(count)[0]


def identifiers(example):
    return [text(item) for item in example.iter("li")]
