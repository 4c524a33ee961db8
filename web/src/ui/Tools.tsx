import { useEffect, useRef } from "preact/hooks";
import type { Experiment } from "../experiment.ts";
import { Glyph, IconButton } from "./Icon.tsx";

type Props = { experiment: Experiment };

function SoundButtons({ experiment }: Props) {
  const player = useRef<HTMLAudioElement>(null), sound = experiment.sound.value;
  useEffect(() => {
    if (!sound) return;
    const address = player.current!.src = URL.createObjectURL(
      new Blob([sound], { type: "audio/wav" }),
    );
    return () => URL.revokeObjectURL(address);
  }, [sound]);
  const ask = (purpose: "listen" | "whole") => () =>
    experiment.send({ type: "export", suffix: ".wav", purpose });
  return (
    <>
      <button type="button" title="Hear it ring on from this moment" onClick={ask("listen")}>
        Listen
      </button>
      <button type="button" class="spare" title="Download that sound" onClick={ask("whole")}>
        .wav
      </button>
      <audio ref={player} autoplay />
    </>
  );
}

export function Tools({ experiment }: Props) {
  const opened = experiment.opened.value, tool = experiment.tool.value;
  const { can_undo = false, can_redo = false, mappable } = experiment.status.value ?? {};
  const mapped = !!experiment.mapping.value?.map;
  if (!opened) return null;
  return (
    <div class="tools" role="group" aria-label="Tools">
      {experiment.tools.map(({ name, label, help, icon }, k) => (
        <button
          type="button"
          key={name}
          class={icon ? "" : "worded"}
          title={`${label} (${k + 1}): ${help}`}
          aria-label={label}
          aria-pressed={tool === name}
          onClick={() => experiment.take(tool === name ? null : name)}
        >
          {icon ? <Glyph path={icon} /> : label}
        </button>
      ))}
      <IconButton
        icon="stopwatch"
        label="Stopwatch"
        pressed={experiment.stopwatch.value}
        onClick={() => experiment.stopwatch.value = !experiment.stopwatch.value}
      />
      {(mappable || mapped) && (
        <IconButton
          icon="map"
          label="Map"
          pressed={mapped}
          onClick={() => experiment.send({ type: "map", shown: !mapped, map: null })}
        />
      )}
      {opened.audible && <SoundButtons experiment={experiment} />}
      <div class="undo">
        <IconButton
          icon="undo"
          label="Undo"
          hint="Ctrl+Z"
          disabled={!can_undo}
          onClick={() => experiment.send({ type: "undo" })}
        />
        <IconButton
          icon="redo"
          label="Redo"
          hint="Ctrl+Shift+Z"
          disabled={!can_redo}
          onClick={() => experiment.send({ type: "redo" })}
        />
      </div>
    </div>
  );
}
