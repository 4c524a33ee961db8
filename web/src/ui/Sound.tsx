import { useRef } from "preact/hooks";
import { download } from "../download.ts";
import type { Experiment } from "../experiment.ts";

export function SoundButtons({ experiment }: { experiment: Experiment }) {
  const player = useRef<HTMLAudioElement>(null);
  async function listen() {
    const sound = await experiment.sound(), audio = player.current!;
    if (!sound) return;
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(sound);
  }
  async function save() {
    const sound = await experiment.sound();
    if (sound) download(sound, "jostle.wav");
  }
  return (
    <>
      <button type="button" class="apart" title="Hear it ring on from this moment" onClick={listen}>
        Listen
      </button>
      <button type="button" title="Download that sound" onClick={save}>.wav</button>
      <audio ref={player} autoplay />
    </>
  );
}
