"""What a page's commands do to its experiment."""

from dataclasses import replace

from jostle.lab import protocol, transfers
from jostle.lab.playback import Playback

Command = protocol.Command | transfers.Received


def obey(playback: Playback, command: Command) -> list[protocol.Message | bytes]:
    """Returns what goes back to the page."""
    presenter = playback.presenter
    match command:
        case protocol.SetValue():
            playback.set(command.name, command.value)
        case protocol.Seek():
            playback.seek(command.time)
        case protocol.Wind():
            playback.seek(playback.sim.time, command.moments)
        case protocol.Pick():
            playback.edit(lambda stage: presenter.pick(stage, command.id, command.adding))
        case protocol.Act():
            playback.edit(lambda stage: presenter.act(stage, command.name))
        case protocol.Edit(name=name, value=value):
            playback.edit(lambda stage: presenter.edit(stage, name, value), f"selection's {name}")
        case protocol.UseTool():
            playback.use(command)
        case protocol.Choose():
            playback.edit(lambda stage: presenter.choose(stage, command.tile))
        case protocol.Steer():
            playback.edit(lambda stage: presenter.steer(stage, command.right, command.up), "steer")
        case protocol.Export():
            return [transfers.exported(playback, command)]
        case transfers.Received():
            transfers.take(playback, command)
        case protocol.Simple(type="script"):
            script, file = transfers.as_python(playback)
            return [script, file] if file else [script]
        case protocol.Simple(type="step"):
            playback.step()
        case protocol.Simple(type="undo" | "redo"):
            playback.undo(back=command.type == "undo")
        case protocol.Simple(type="reset"):
            playback.reset()
        case protocol.Simple(type="defaults"):
            playback.restore_defaults()
    return []


def joined(old: Command, new: Command) -> Command | None:
    """One command that does the work of both: a slider's last position, or a drag's whole path."""
    if isinstance(new, protocol.UseTool) and isinstance(old, protocol.UseTool):
        return (
            replace(new, path=old.path + new.path)
            if not old.done and len(old.path) < 5000
            else None
        )
    if isinstance(new, protocol.SetValue | protocol.Edit) and type(old) is type(new):
        return new if new.name == getattr(old, "name", "") else None
    return new if new.type == old.type and new.type in ("seek", "speed", "steer") else None
