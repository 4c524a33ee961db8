"""A pupil at a session, with no page."""

import itertools
import json
from pathlib import Path

import jostle
from jostle.files.notebooks import Notebook, outline
from jostle.numerics import fits
from jostle.session import protocol
from jostle.session.commands import Connect
from jostle.session.session import Opening, Session


class Pupil:
    def __init__(self, source):
        ticks, self.heard = itertools.count(), {}
        self.now = 0.0
        opening = Opening(
            lambda: (
                jostle.files.open_source(str(source), {})
                if isinstance(source, str | Path)
                else source
            ),
            document=protocol.Document("lesson"),
        )
        self.session = Session(opening, lambda: self.now + 1e-6 * next(ticks))
        self.hear(self.session.handle([Connect()]))

    def hear(self, messages):
        self.files = [
            each[4 + int.from_bytes(each[:4], "little") :]
            for each in messages
            if isinstance(each, bytes)
        ]
        for message in (json.loads(each) for each in messages if isinstance(each, str)):
            if message["type"] == "notice":
                raise jostle.InputError(message["text"])
            self.heard[message["type"]] = message

    def send(self, kind, **rest):
        command = protocol.COMMANDS.validate_python({"type": kind, **rest})
        self.hear(self.session.handle([command]))

    def frame(self):
        self.now += 0.25
        self.send("ready")
        messages, frame = self.session.frame()
        self.hear(messages)
        return json.loads(frame[4 : 4 + int.from_bytes(frame[:4], "little")])

    def step(self, index, resuming=False):
        self.send("lesson", step=index, resuming=resuming)
        return self.heard["opened"]["lesson"]["steps"][index]

    def run(self, **settings):
        """Says whether the goal was met."""
        for name, value in settings.items():
            self.send("set", name=name, value=value)
        self.send("run")
        met = False
        while self.heard["status"]["running"]:
            met |= (self.frame()["reading"] or {}).get("goal") is not None
        return met

    def record(self, *columns):
        self.send("record", columns=columns or self.heard["opened"]["lesson"]["columns"])
        return self.heard["recorded"]["cells"]

    def fit(self, rows, plot, law, of="value"):
        cells = [(row[plot["x"]], row[plot["y"]]) for row in rows]
        points = [(x["value"], y[of], x["error"] or 0, y["error"] or 0) for x, y in cells]
        self.send("fit", id="", law=law, points=points)
        return fits.Line(*self.heard["fitted"]["numbers"])


def notebook(lesson, name="Ada", **work):
    """As a page would send it."""
    blank = {"answers": {}, "committed": {}, "reached": {}, "tables": {}, "step": 0}
    return Notebook(id=name, stamp="1", name=name, outline=outline(lesson), **blank | work)


def table(x, y, points, law="power"):
    cells = [[{"value": each, "error": None, "theory": None} for each in row] for row in points]
    shown = {"logX": False, "logY": False, "revealed": False, "law": law, "x": x, "y": y}
    rows = [dict(zip((x, y), row, strict=True)) for row in cells]
    return {"columns": [{"key": k, "label": k} for k in (x, y)], "rows": rows, **shown}
