"""Reading the dashboard's pages, and pressing their buttons, without a browser."""

from bs4 import BeautifulSoup

LONG_WORD = "W" * 250


def soup(client, address):
    return BeautifulSoup(client.get(address).raise_for_status().text, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def read(client, address, selector="main"):
    """What a reader sees there, on one line."""
    return " ".join(map(words, soup(client, address).select(selector)))


def press(client, address, label, within="main", **typed):
    """Send the form that has this button, as a browser would."""
    (form,) = (form for form in soup(client, address).select(f"{within} form") if words(form.button) == label)
    fields = {field["name"]: field.get("value", "") for field in form.select("input")}
    return client.post(form["action"], data=fields | typed)
