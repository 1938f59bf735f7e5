"""Reading a page and sending its forms, without a browser."""

import html
import re


def form(answer, button, nth=0):
    """The address and the fields that a browser would send for *button*."""
    forms = re.findall(r'<form method="post" action="([^"]*)"(.*?)</form>', answer.text, re.DOTALL)
    action, body = [each for each in forms if f">{button}<" in each[1]][nth]
    fields = {}
    for name, value in [
        *re.findall(r'<input (?![^>]*checkbox)[^>]*name="(\w+)"[^>]*value="([^"]*)"', body),
        *re.findall(r'<textarea [^>]*name="(\w+)"[^>]*>\n([^<]*)', body),
        *re.findall(r'(?s)<select [^>]*name="(\w+)".*?value="(\w+)" selected', body),
    ]:
        fields.setdefault(name, []).append(re.sub(r"\r\n?|\n", "\r\n", html.unescape(value)))
    return answer.url.join(html.unescape(action)), fields


def press(client, answer, button, nth=0, **typed):
    address, fields = form(answer, button, nth)
    return client.post(address, data=fields | typed)


def texts(answer, pattern):
    """The text of each match of *pattern*, without its tags."""
    found = re.findall(pattern, answer.text, re.DOTALL)
    return [html.unescape(re.sub(r"<[^>]*>", "", each)) for each in found]


def link(answer, part):
    found = (html.unescape(each) for each in re.findall(r'href="([^"]*)"', answer.text))
    return answer.url.join(next(each for each in found if part in each))
