"""Reads the admin's pages as a person does."""

import html
import re
from uuid import UUID

from django.utils.html import strip_tags

BASE = "/admin/django_jobflow/"


def address(run, page="change"):
    model = "pipeline" if run.kind in ("chain", "batch") else run.kind
    return f"{BASE}{model}/{run.id}/{page}/"


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("<", " <"))).split())


class Page:
    def __init__(self, response):
        assert response.status_code == 200, response
        self.response = response
        self.html = response.content.decode()
        self.text = words(self.html.partition('id="content-start"')[2])

    def find(self, pattern):
        return [html.unescape(found) for found in re.findall(pattern, self.html, re.DOTALL)]

    @property
    def offers(self):
        return self.find(r'id="jf-do-(\w+)"')

    @property
    def boxes(self):
        """The ids in the diagram, in reading order."""
        return [UUID(found) for found in self.find(r'id="jf-box-([\w-]+)"')]

    def box(self, run):
        """What a step's box says."""
        return words(self.find(rf'id="jf-box-{run.id}".*?(<a .*?</a>)')[0])

    @property
    def rows(self):
        return [UUID(found) for found in self.find(r'id="jf-status-([\w-]+)"')]

    def link(self, text):
        pairs = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', self.html, re.DOTALL)
        found = [html.unescape(href) for href, label in pairs if text in words(label)]
        path = self.response.request["PATH_INFO"]
        return found and (path + found[0] if found[0].startswith("?") else found[0])


class Visitor:
    def __init__(self, client):
        self.client = client

    def open(self, where, page="change"):
        """`where` is a run, an address, or the end of one."""
        if not isinstance(where, str):
            where = address(where, page)
        return Page(self.client.get(where if where[0] == "/" else BASE + where, follow=True))

    def post(self, where, **data):
        return Page(self.client.post(BASE + where, data, follow=True))

    def do(self, action, run):
        return Page(self.client.post(address(run, action), follow=True))

    def do_many(self, action, runs, where="job/", **data):
        return self.post(where, action=action, _selected_action=[run.id for run in runs], **data)
