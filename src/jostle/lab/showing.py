"""``sim.show()``, and a simulation as a notebook cell's value."""

import base64
import io
import secrets
import sys
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.core.progress import in_notebook
from jostle.core.simulation import AnySimulation
from jostle.files.films import staged
from jostle.render.picture import picture

if TYPE_CHECKING:
    from jostle.lab.launch import Server


@cache
def _background_lab() -> "Server":
    from jostle.lab.launch import own_lab

    lab = own_lab(None)
    threading.Thread(target=lab.run, name="jostle-lab", daemon=True).start()
    return lab


def _in_a_tab(sim: AnySimulation) -> None:
    """A script would end and take the lab with it, so it waits. A prompt goes on."""
    from jostle.lab.launch import open_browser, run_lab

    if not (hasattr(sys, "ps1") or sys.flags.interactive):
        run_lab(sim, None, browse=True)
        return
    lab = _background_lab()
    path = f"shown/{len(lab.site.shown) + 1}"
    lab.site.shown[path] = sim.copy()
    print(f"Showing at {lab.address_of(path)}", flush=True)
    open_browser(lab.address_of(path, once=True))


def _show_still(sim: AnySimulation, mark: str) -> None:
    """An output of its own, since a saved widget shows nothing. The view hides it by `mark`."""
    content = io.BytesIO()
    picture(*staged(sim, {"size": (800, 450)})).save(content, "png")
    png = base64.b64encode(content.getvalue()).decode()
    html = f'<img class="{mark}" alt="The simulation" src="data:image/png;base64,{png}">'
    _output({"text/html": html, "image/png": png, "text/plain": repr(sim)}, raw=True)


def _output(thing: Any, raw: bool = False) -> None:
    sys.modules["IPython"].display.display(thing, raw=raw)


def _live_view(sim: AnySimulation) -> Any:
    need("anywidget", "notebook", "The live view in a notebook")
    from jostle.lab.widget import LiveView

    return LiveView(sim, f"jostle-still-{secrets.token_hex(6)}")


def for_marimo(sim: AnySimulation) -> Any:
    return sys.modules["marimo"].as_html(_live_view(sim))


def show(sim: AnySimulation) -> None:
    if (marimo := sys.modules.get("marimo")) and marimo.running_in_notebook():
        marimo.output.append(for_marimo(sim))
    elif in_notebook():
        _output(view := _live_view(sim))
        _show_still(sim, view.still)
    else:
        _in_a_tab(sim)


def display(sim: AnySimulation) -> None:
    if not in_notebook():
        print(repr(sim))
        return
    try:
        show(sim)
    except InputError as error:
        _show_still(sim, "")
        print(error)
